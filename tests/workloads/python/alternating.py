"""alternating.py ROUNDS: two functions take turns every few microseconds, each calling a C function of its own.

A sample with one's frame above the other's C function is wrong. Prints how long the rounds took, in seconds."""
import sys
import time
import zlib

DATA = bytes(range(256)) * 16


def with_crc() -> None:
    zlib.crc32(DATA)


def with_adler() -> None:
    zlib.adler32(DATA)


def main(rounds: int) -> None:
    start = time.perf_counter()
    for _ in range(rounds):
        with_crc()
        with_adler()
    print(time.perf_counter() - start)


main(int(sys.argv[1]))
