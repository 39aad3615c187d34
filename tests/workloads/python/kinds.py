"""kinds.py FUNCTION...: runs each of those functions. Each reaches spin in a way of its own."""
import asyncio
import os
import subprocess
import sys
import threading
import time
from typing import Iterator


def spin() -> int:
    end = time.thread_time() + 0.1
    while time.thread_time() < end:
        for number in range(2000): number *= number  # noqa: E701 (the hot line)
    return 0


class Shape:
    def __init__(self) -> None:
        def inner() -> None:
            spin()
        inner()


def method() -> None:
    Shape()


def numbers() -> Iterator[int]:
    yield spin()


def generator() -> None:
    for _ in numbers():
        pass


async def step() -> None:
    await asyncio.sleep(0)
    spin()


async def task() -> None:
    await step()


def coroutine() -> None:
    asyncio.run(task())


def größe(number: int) -> int:
    return spin()


def callback() -> None:
    sorted([1], key=größe)


def recursion(depth: int = 500) -> int:
    return recursion(depth - 1) if depth else spin()


def in_thread() -> None:
    spin()


def thread() -> None:
    threading.Thread(target=in_thread).start()


def forked() -> None:
    if not os.fork():
        spin()
        spin()
        os._exit(0)
    os.wait()


def in_subprocess() -> None:
    spin()
    spin()


def subprocessed() -> None:
    subprocess.run([sys.executable, __file__, "in_subprocess"], check=True)


def forever() -> None:
    open("started", "w").close()
    while True:
        spin()


def nap() -> None:
    time.sleep(0.3)


def napping_child() -> None:
    if not os.fork():
        time.sleep(0.3)
        os._exit(0)
    os.wait()


def contention() -> None:
    thread()
    thread()
    spin()


time.sleep(0.2)  # Even a slow recorder has recognized the interpreter by then.
for name in sys.argv[1:]:
    globals()[name]()
