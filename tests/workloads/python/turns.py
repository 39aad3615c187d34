"""turns.py: for each line of input, works for some tens of milliseconds and prints how long that took, in seconds."""
import json
import os
import re
import sys
import time

RECORDS = [{"name": f"item {number}", "values": list(range(number % 20))} for number in range(2000)]


def fibonacci(number: int) -> int:
    return number if number < 2 else fibonacci(number - 1) + fibonacci(number - 2)


def main() -> None:
    # The CPUs of a virtual machine differ in speed, so copies that are compared must share one.
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    for _ in sys.stdin:
        start = time.perf_counter()
        fibonacci(26)
        text = json.dumps(json.loads(json.dumps(RECORDS)))
        re.findall(r"\w+ \d+", text)
        print(time.perf_counter() - start, flush=True)


main()
