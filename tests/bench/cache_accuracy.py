"""Compares prec --simulate=fast with valgrind's full simulation, and measures its slowdown.

Usage: cache_accuracy.py [--bursts N] [PROGRAM...]

The reference is cachegrind, by source line. cachegrind cannot tell apart the code of a program that has no line
tables, so there it is callgrind (prec --simulate), which has the same cache model, by instruction. References take
some 25 minutes, and are kept in ${XDG_CACHE_HOME:-~/.cache}/prec/cache-accuracy. Delete that folder after a change
to a program.
"""

import argparse
import os
import random
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Optional

from measuring import ROOT, print_heading, print_row, report, run, spread

FOLDER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "prec" / "cache-accuracy"
CACHES = {"I1": "32768,8,64", "D1": "32768,8,64", "LL": "8388608,16,64"}
CACHE_OPTIONS = [f"--cache={level}={geometry}" for level, geometry in CACHES.items()]
EVENTS = ["L1-dcache-misses", "cache-misses"]
TIMED_RUNS = 3

# valgrind pretends to be another CPU, with no AVX-512. The C library must take the same paths without it.
ENVIRONMENT = {
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512F,-AVX512VL,-AVX512BW,-AVX512DQ,-AVX512CD"
    ":glibc.cpu.x86_rep_movsb_threshold=0x2000:glibc.cpu.x86_non_temporal_threshold=0x200000",
    "PYTHONHASHSEED": "0",
    "PERL_HASH_SEED": "0",
    "LC_ALL": "C",
}

PYTHON = """
counts = {}
for turn in range(3):
    words = [str(i * 7919 % 400009) for i in range(400000)]
    for word in words:
        counts[word] = counts.get(word, 0) + 1
    words.sort()
"""
PERL = "for $turn (1..3) { $h{$_ * 7919 % 400009} .= 'x' for 1..400000; $n += length for values %h }"
AWK = "{ pairs[$1 $2]++; pairs[$2 $3]++ }"
SQL = """
create table t(a integer primary key, b text);
with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)
insert into t select i * 7919 % 1000003, printf('%020d', i * 104729 % 1000003) from n;
create index by_b on t(b);
select count(*) from t x join t y on x.b = y.b;
"""


@dataclass
class Program:
    command: list[str]
    has_lines: bool
    is_held_out: bool = False  # no constant of the method was chosen by looking at it


PROGRAMS = {
    "matrix": Program(["./matrix"], True),
    "matrix-rows": Program(["./matrix-rows"], True),
    "list": Program(["./misses", "list", "100"], True),
    "table": Program(["./misses", "table", "100"], True),
    "phases": Program(["./misses", "phases", "100"], True),
    "python": Program(["/usr/bin/python3", "-c", PYTHON], True),
    "sort": Program(["sort", "--parallel=1", "-S", "200M", "-o", "/dev/null", "words"], False),
    "xz": Program(["xz", "-T1", "-6", "-c", "few-words"], False),
    "sqlite": Program(["sqlite3", ":memory:", SQL], False),
    "search": Program(["./misses", "search", "80"], True),
    "perl": Program(["perl", "-e", PERL], False),
    "bzip2": Program(["bzip2", "-c", "words"], False),
    "awk": Program(["awk", AWK, "words"], False),
    "awk-pipe": Program(["sh", "-c", 'cat words | awk "$0"', AWK], False),
    "gzip": Program(["gzip", "-c", "words"], False, True),
    "jq": Program(["jq", "-Rn", '[inputs | split(" ")[]] | unique | length', "few-words"], False, True),
    "zstd": Program(["zstd", "--single-thread", "--no-asyncio", "-12", "-c", "words"], False, True),
}

Counts = dict[str, dict[str, int]]  # by event, then by line or instruction


def prepare() -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    os.chdir(FOLDER)
    os.environ.update(ENVIRONMENT)
    matrix, misses = str(ROOT / "examples/matmul.c"), str(ROOT / "tests/workloads/misses.c")
    builds = {"matrix": [matrix, "-DN=768"], "matrix-rows": [matrix, "-DN=1024", "-DROW_ORDER"], "misses": [misses]}
    for name, arguments in builds.items():
        if not Path(name).exists():
            run(["cc", "-O2", "-g", "-pthread", "-o", name, *arguments])
    if not Path("words").exists():
        chance = random.Random(1)
        words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(50000)]
        lines = [" ".join(words[int(50000 * chance.random() ** 3)] for _ in range(3)) + "\n" for _ in range(800000)]
        Path("few-words").write_text("".join(lines[:150000]))
        Path("words").write_text("".join(lines))


def run_cachegrind(name: str, program: Program) -> Counts:
    geometry = [f"--{level}={text}" for level, text in CACHES.items()]
    output = Path(f"{name}.cachegrind")
    if not output.exists():
        run(["valgrind", "--tool=cachegrind", "--cache-sim=yes", *geometry, "--cachegrind-out-file=partial",
             *program.command])
        Path("partial").rename(output)
    first: Counter[str] = Counter()
    last: Counter[str] = Counter()
    columns, file = [], ""
    for line in output.read_text().splitlines():
        if line.startswith("events:"):
            columns = ["line", *line.split()[1:]]
        elif line.startswith("fl="):
            file = Path(line[3:]).name
        elif line[:1].isdigit() and columns:
            row = Counter(dict(zip(columns, map(int, line.split()))))
            place = f"{file}:{row['line']}" if row["line"] else "no line"
            first[place] += row["D1mr"] + row["D1mw"]
            last[place] += row["DLmr"] + row["DLmw"]
    return {EVENTS[0]: dict(first), EVENTS[1]: dict(last)}


def read_recording(path: str, program: Program) -> Counts:
    """Leaves out an event that has no number."""
    found = report("--lines" if program.has_lines else "-d", "--inline", "all", "--limit", "1000000", path)
    counts: Counts = {}
    for index, event in enumerate(found["events"]):
        if event["weight"]:
            sums = counts[event["name"]] = Counter()
            for row in found["rows"]:
                sums[place_of(row, program)] += row["weight"][index] or 0
    return counts


def place_of(row: Any, program: Program) -> str:
    if not program.has_lines:
        return f"{row['image']}+{row['offset']}"
    return f"{Path(row['file']).name}:{row['line']}" if row["line"] else "no line"


def reference_of(name: str, program: Program) -> Counts:
    if program.has_lines:
        return run_cachegrind(name, program)
    output = Path(f"{name}.exact.prec")
    if not output.exists():
        run(["prec", "--simulate", *CACHE_OPTIONS, "-e", ",".join(EVENTS), "-o", "partial.prec", *program.command])
        Path("partial.prec").rename(output)
    return read_recording(str(output), program)


def take_bursts(name: str, program: Program, least_bursts: int) -> tuple[int, int, list[float]]:
    """Adds runs to NAME.prec until it has enough bursts. Gives the numbers of both, and the first runs' slowdowns."""
    Path(f"{name}.prec").unlink(missing_ok=True)
    bursts, run_count = 0, 0
    slowdowns: list[float] = []
    while bursts < least_bursts:
        profiled = run(["sh", "-c", '"$@" 2>&1 >/dev/null', "sh", "prec", "--simulate=fast", *CACHE_OPTIONS,
                        "-e", ",".join(EVENTS), "-a", "-o", f"{name}.prec", *program.command])
        closing = re.search(r"^prec: ([1-9][\d,]*) bursts?,", profiled.output, re.MULTILINE)
        if not closing:
            raise SystemExit(f"no burst was taken of {name}:\n{profiled.output}")
        bursts += int(closing[1].replace(",", ""))
        run_count += 1
        if run_count <= TIMED_RUNS:
            slowdowns.append(profiled.seconds / run(program.command).seconds)
    return bursts, run_count, slowdowns


def compare(estimate: Optional[dict[str, int]], reference: dict[str, int], run_count: int) -> list[str]:
    """The overlap, which is the sum over all places of the smaller of the two shares; and the ratio of the totals."""
    if not estimate:
        return ["no number", ""]
    ours, theirs = sum(estimate.values()), sum(reference.values())
    overlap = sum(min(count / ours, reference.get(place, 0) / theirs) for place, count in estimate.items())
    return [f"{100 * overlap:.0f}%", f"{ours / run_count / theirs:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--bursts", type=int, default=300, help="the least for each program")
    parser.add_argument("programs", nargs="*", help=" ".join(PROGRAMS))
    arguments = parser.parse_args()
    prepare()
    print_heading("Program", "Held out", "Bursts", "Slowdown", "L1 overlap", "L1 total", "LL overlap", "LL total")
    for name in arguments.programs or PROGRAMS:
        program = PROGRAMS[name]
        reference = reference_of(name, program)
        bursts, run_count, slowdowns = take_bursts(name, program, arguments.bursts)
        estimate = read_recording(f"{name}.prec", program)
        cells = [cell for event in EVENTS for cell in compare(estimate.get(event), reference[event], run_count)]
        print_row(name, "yes" if program.is_held_out else "", str(bursts), spread(slowdowns, "x"), *cells)


if __name__ == "__main__":
    main()
