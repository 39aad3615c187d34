#!/usr/bin/env python3
"""browse_keys.py [SAMPLES]: how long prep --browse takes to answer each key, on recordings of that many samples (by
default a million). The target is 50 ms. A key is timed from when it is written to the terminal until its result
has been drawn. On a large recording the browser first answers "working..."; that time is given too.
Needs `make test-programs`."""

import fcntl
import os
import random
import select
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from measuring import ROOT, print_heading, print_row, run

TARGET_MS = 50
ROUNDS = 3
FUNCTIONS = 5000
FUNCTIONS_IN_FILE = 25
LINES_EACH = 20
QUIET_SECONDS = 0.05
FIRST_ANSWER = "slowest first answer to any key"

# Each key must change the screen. Those without a name only lead to the next.
TOUR = [
    ("down", "j"), ("end", "G"), ("home", "g"), ("", "/function_12"), ("search", "\n"), ("", "g"),
    ("source", "\n"), ("next hot line", "\t"), ("instructions", "\n"), ("back", "b"), ("", "b"),
    ("callers and callees", "c"), ("", "b"), ("tree", "t"), ("tree of callers", "u"), ("hot lines", "L"),
    ("functions", "l"), ("focus", "f"), ("back, to all samples", "b"), ("ignore", "i"), ("", "b"),
    ("own code", "o"), ("", "b"), ("threads", "T"), ("one thread", "\n"), ("all samples", "a"),
    ("", "e"), ("", "j"), ("one event", "\n"), ("warnings", "w"), ("help", "?"),
]


def write_stacks(path: Path, samples: int, stacks: int) -> None:
    """A program whose stacks are random walks, 8 to 24 calls deep, that mostly take each function's first calls."""
    chance = random.Random(16)
    sources = [path.with_name(f"source_{index}.c") for index in range(FUNCTIONS // FUNCTIONS_IN_FILE)]
    for source in sources:
        source.write_text("".join(f"line_{line}();\n" for line in range(FUNCTIONS_IN_FILE * LINES_EACH + 1)))
    calls = [chance.sample(range(FUNCTIONS), LINES_EACH) for _ in range(FUNCTIONS)]
    sites = [f"function_{index}@@{sources[index // FUNCTIONS_IN_FILE]}:{index % FUNCTIONS_IN_FILE * LINES_EACH + 1}+"
             for index in range(FUNCTIONS)]
    lines = ["step 10"]
    for index in range(stacks):
        function, frames = 0, []
        for _ in range(chance.randint(8, 24)):
            site = min(int(chance.expovariate(2.2)), LINES_EACH - 1)
            frames.append(f"{sites[function]}{site}")
            function = calls[function][site]
        leaf = f"{sites[function]}{chance.randrange(LINES_EACH)}"
        if index % 4 == 0:
            leaf += f";/usr/lib/libc.so.6`library_{chance.randrange(50)}"
        if index % (stacks // 8 + 1) == 0:
            lines.append(f"thread 10 {10 + index} worker /opt/app")
        lines.append(f"sample {samples // stacks} {';'.join(frames)};{leaf}")
    subprocess.run(["synthesize", str(path)], input="\n".join(lines).encode(), check=True)


def drain(terminal: int) -> tuple[float, float]:
    """Reads a whole answer, and returns when its first and its last bytes came."""
    arrivals: list[float] = []
    output = b""
    while True:
        is_due = not arrivals or output.rfind(b"working") > output.rfind(b"quit")
        if not select.select([terminal], [], [], 120 if is_due else QUIET_SECONDS)[0]:
            if is_due:
                raise SystemExit("the browser did not answer")
            return arrivals[0], arrivals[-1]
        arrivals.append(time.perf_counter())
        output += os.read(terminal, 1 << 16)


def tour(recording: Path, keys: list[tuple[str, str]]) -> dict[str, float]:
    terminal, other_end = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, 120, 0, 0))
    browser = subprocess.Popen(["prep", "--browse", str(recording)], stdin=other_end, stdout=other_end,
                               stderr=subprocess.DEVNULL, env={**os.environ, "TERM": "xterm"})
    try:
        drain(terminal)
        times = {FIRST_ANSWER: 0.0}
        for name, key in keys:
            start = time.perf_counter()
            os.write(terminal, key.encode())
            first, last = drain(terminal)
            times[name] = 1000 * (last - start)
            times[FIRST_ANSWER] = max(times[FIRST_ANSWER], 1000 * (first - start))
        times.pop("", None)
        return times
    finally:
        browser.terminate()
        browser.wait()
        os.close(terminal)
        os.close(other_end)


def main() -> None:
    samples = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    build = Path(os.environ.get("PREC_BUILD", ROOT / "build"))
    os.environ["PATH"] = f"{build}/bin:{build}/tools:{os.environ['PATH']}"
    columns = {}
    with tempfile.TemporaryDirectory() as folder:
        for stacks in (samples // 50, samples // 5):
            path = Path(folder, f"{stacks}.prec")
            write_stacks(path, samples, stacks)
            columns[f"{stacks:,} random stacks"] = [tour(path, TOUR) for _ in range(ROUNDS)]
        path = Path(folder, "server.prec")
        run(["generate", str(path), str(samples)])
        flat_tour = TOUR[:3] + TOUR[TOUR.index(("hot lines", "L")):]
        columns["10,000 threads, no stacks"] = [tour(path, flat_tour) for _ in range(ROUNDS)]
    print(f"Milliseconds for each key on {samples:,} samples, median of {ROUNDS}. The target is {TARGET_MS}.")
    print_heading("Key", *columns)
    for name in [name for name, _ in TOUR if name] + [FIRST_ANSWER]:
        medians = [statistics.median(times[name] for times in rounds) if name in rounds[0] else None
                   for rounds in columns.values()]
        print_row(name, *("" if ms is None else f"{ms:.0f}{' (over)' * (ms > TARGET_MS)}" for ms in medians))


if __name__ == "__main__":
    main()
