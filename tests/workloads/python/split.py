"""split.py THREADS ROUNDS: in each round a thread uses 12, 6 and 2 ms of CPU in three functions, then sleeps."""
import sys
import threading
import time


def spin(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for number in range(500):
            number *= number


def sixty() -> None:
    spin(0.012)


def thirty() -> None:
    spin(0.006)


def ten() -> None:
    spin(0.002)


def sleeper() -> None:
    time.sleep(0.01)


def work(rounds: int) -> None:
    for _ in range(rounds):
        sixty()
        thirty()
        ten()
        sleeper()


def main(thread_count: int, rounds: int) -> None:
    others = [threading.Thread(target=work, args=(rounds,)) for _ in range(thread_count - 1)]
    for thread in others:
        thread.start()
    work(rounds)
    for thread in others:
        thread.join()


main(int(sys.argv[1]), int(sys.argv[2]))
