"""split.py THREADS ROUNDS: in each round a thread gives 60, 30 and 10% of some 150 ms of CPU to three functions, then
sleeps. The rounds differ in length, so that they cannot fall in step with the samples."""
import sys
import threading
import time


def spin(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for number in range(500):
            number *= number


def sixty(seconds: float) -> None:
    spin(0.6 * seconds)


def thirty(seconds: float) -> None:
    spin(0.3 * seconds)


def ten(seconds: float) -> None:
    spin(0.1 * seconds)


def sleeper() -> None:
    time.sleep(0.03)


def work(rounds: int) -> None:
    for number in range(rounds):
        seconds = 0.1 + number * 0.0618 % 0.1
        sixty(seconds)
        thirty(seconds)
        ten(seconds)
        sleeper()


def main(thread_count: int, rounds: int) -> None:
    others = [threading.Thread(target=work, args=(rounds,)) for _ in range(thread_count - 1)]
    for thread in others:
        thread.start()
    work(rounds)
    for thread in others:
        thread.join()


main(int(sys.argv[1]), int(sys.argv[2]))
