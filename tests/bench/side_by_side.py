"""side_by_side.py [PART...]: prec beside perf on the same workloads, as Markdown tables.

The parts are sizes, reports, slowdown, recorder, scale and large; the default is all. BENCH_ROUNDS sets the number of
alternating runs of whatever takes seconds; what takes less is always run nine times. The tools come from PATH. Debian
13's perf and the large program come from tests/bench/fetch.
"""

import functools
import os
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional, Sequence

from measuring import ROOT, alternate, alternate_times, print_heading, print_row, report, run, spread

ROUNDS = int(os.environ.get("BENCH_ROUNDS", "3"))
FLAT_HZ, STACK_HZ = 3989, 997
PYTHON_SECONDS = 3.5
MAIN_LOOP = "_PyEval_EvalFrameDefault"
CPUS = len(os.sched_getaffinity(0))
USER_ENVIRONMENT = dict(os.environ)


def fetch(part: str) -> Optional[Path]:
    fetched = subprocess.run([ROOT / "tests/bench/fetch", part], env=USER_ENVIRONMENT, stdout=subprocess.PIPE,
                             text=True)
    if fetched.returncode:
        print(f"\nskipped: Debian's {part} packages could not be fetched")
    return None if fetched.returncode else Path(fetched.stdout.strip())


@dataclass
class Perf:
    name: str
    command: list[str]

    def record(self, hz: int, *options: str) -> list[str]:
        return [*self.command, "record", "--no-bpf-event", "-e", "cpu-clock", "-F", str(hz), *options]

    def read(self, view: str, recording: str, *options: str) -> list[str]:
        return [*self.command, view, "--stdio", "-i", f"{recording}-{self.name}.data", *options]


@functools.lru_cache
def perfs() -> list[Perf]:
    """Debian 13's, under its own C library, and then the host's. Both run the host's addr2line and objdump."""
    commands = [["perf"]] if shutil.which("perf") else []
    if folder := fetch("perf"):
        loader = next(folder.glob("usr/lib/*-linux-gnu*/ld-linux*"))
        commands.insert(0, [str(loader), "--library-path", str(loader.parent), str(folder / "usr/bin/perf")])
    if not commands:
        raise SystemExit("perf is not installed, and there is nothing to compare with")
    by_version = {run([*command, "--version"]).output.split()[-1]: command for command in commands}
    return [Perf(f"perf {version}", command) for version, command in by_version.items()]


def prec(hz: int, *options: str) -> list[str]:
    """perf shows Python's native frames only, so prec is asked for the same."""
    return ["prec", "--native", "-e", "cpu-clock", "-F", str(hz), *options]


def forget() -> None:
    shutil.rmtree(os.environ["PREC_CACHE_DIR"], ignore_errors=True)


def python_workload() -> list[str]:
    command = ["/usr/bin/python3", str(ROOT / "tests/workloads/mixed.py")]
    return [*command, str(round(20 * PYTHON_SECONDS / run([*command, "20"]).seconds))]


def workloads() -> dict[str, list[str]]:
    """The compiler's work is some of our own sources: one after another, and under a parallel make."""
    sources = sorted(path.relative_to(ROOT) for path in ROOT.glob("format/*.c"))
    build = Path.cwd() / "build"
    run(["gcc", "-O2", "-g", "-pthread", "-o", "busy_threads", str(ROOT / "tests/workloads/busy_threads.c")])
    return {
        "Python": python_workload(),
        "cc1": ["gcc", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}", "-S", *(str(ROOT / source) for source in sources)],
        "64 threads": ["./busy_threads", "64", str(3000 * CPUS // 64)],
        "make -j": ["make", "-sB", f"-j{CPUS + 1}", "-C", str(ROOT), f"BUILD={build}",
                    *(str(build / "obj" / source.with_suffix(".o")) for source in sources)],
    }


def ratios(theirs: Sequence[Sequence[float]], ours: Sequence[float]) -> str:
    """Against each perf in turn."""
    median = statistics.median
    return ", ".join(f"{median(values) / median(ours):.1f}x" if values else "-" for values in theirs)


def perf_bytes_per_sample(perf: Perf, command: Sequence[str]) -> float:
    run(command)
    return os.path.getsize("perf.data") / run([*perf.command, "script", "-G", "-F", "tid"]).output.count("\n")


def prec_bytes_per_sample(command: Sequence[str]) -> float:
    run(command)
    return os.path.getsize("prec_data/current.prec") / int(report()["events"][0]["samples"])


def sizes() -> None:
    print_heading("Bytes a sample", *(f"{perf.name} -z" for perf in perfs()), "prec", "Ratios")
    for name, workload in workloads().items():
        for kind, hz in (("flat", FLAT_HZ), ("stacks", STACK_HZ)):
            their_options = ["--call-graph", "dwarf"] if kind == "stacks" else []
            our_options = ["-g"] if kind == "stacks" else []
            measures = [functools.partial(perf_bytes_per_sample, perf, perf.record(hz, "-z", *their_options, *workload))
                        for perf in perfs()]
            *theirs, ours = alternate(ROUNDS if name == "Python" else 1, *measures,
                                      functools.partial(prec_bytes_per_sample, prec(hz, *our_options, *workload)))
            print_row(f"{name}, {kind}", *map(spread, theirs), spread(ours), ratios(theirs, ours))


def compare_times(title: str, theirs: Callable[[Perf], list[str]], ours: Sequence[str],
                  before_first: Callable[[], None] = forget) -> None:
    """prec runs twice in each round: with an empty cache, and with what that run left. perf keeps its own cache."""
    def time_perf(perf: Perf) -> Optional[float]:
        try:
            return run(theirs(perf)).seconds
        except SystemExit:
            return None

    def time_first() -> float:
        before_first()
        return run(ours).seconds

    *their_times, first, after = alternate_times(ROUNDS, *(functools.partial(time_perf, perf) for perf in perfs()),
                                                 time_first, lambda: run(ours).seconds)
    print_row(title, *(spread(times, " s") if times else "failed" for times in their_times), spread(first, " s"),
              ratios(their_times, first), spread(after, " s"), ratios(their_times, after))


def learn_from_other_recordings(workload: Sequence[str]) -> Callable[[], None]:
    """Returns what puts the cache back as it is after the lines of two earlier recordings were reported."""
    forget()
    for _ in range(2):
        run(prec(FLAT_HZ, "-o", "earlier.prec", *workload))
        run(["prep", "--lines", "earlier.prec"])
    shutil.copytree(os.environ["PREC_CACHE_DIR"], "learned")

    def restore() -> None:
        forget()
        shutil.copytree("learned", os.environ["PREC_CACHE_DIR"])
    return restore


def reports() -> None:
    workload = python_workload()
    for perf in perfs():
        run(perf.record(FLAT_HZ, "-o", f"flat-{perf.name}.data", *workload))
        run(perf.record(STACK_HZ, "-o", f"stacks-{perf.name}.data", "--call-graph", "dwarf", *workload))
    run(prec(FLAT_HZ, "-o", "flat.prec", *workload))
    run(prec(STACK_HZ, "-g", "-o", "stacks.prec", *workload))
    print_heading("Time (Python)", *(perf.name for perf in perfs()), "prec, first time", "Ratios", "prec, after",
                  "Ratios")
    compare_times("Recording `true`", lambda perf: perf.record(FLAT_HZ, "true"), prec(FLAT_HZ, "true"))
    compare_times("Functions", lambda perf: perf.read("report", "flat"), ["prep", "-l", "--inline=none", "flat.prec"])
    compare_times("Functions, with inlined ones for prec alone", lambda perf: perf.read("report", "flat"),
                  ["prep", "-l", "flat.prec"])
    compare_times("The same, for a third recording of one program", lambda perf: perf.read("report", "flat"),
                  ["prep", "-l", "flat.prec"], learn_from_other_recordings(workload))
    compare_times("Lines", lambda perf: perf.read("report", "flat", "-s", "srcline"), ["prep", "--lines", "flat.prec"])
    compare_times("Call graph with inlines", lambda perf: perf.read("report", "stacks"), ["prep", "-c", "stacks.prec"])
    compare_times("Source and assembly of the main loop", lambda perf: perf.read("annotate", "flat", MAIN_LOOP),
                  ["pannotate", "-s", "-a", "--inline=none", "-i", MAIN_LOOP, "flat.prec"])


def slowdown() -> None:
    """The program is timed by a shell under the profiler, so neither tool's start or end is in the figure."""
    timed = ["bash", "-c", 'start=$EPOCHREALTIME; "$@" >/dev/null; echo "$start $EPOCHREALTIME"', "-",
             *python_workload()]

    def seconds(profiler: list[str]) -> Callable[[], float]:
        def measure() -> float:
            start, end = run([*profiler, *timed]).output.replace(",", ".").split()
            return float(end) - float(start)
        return measure

    flat = [*(perf.record(FLAT_HZ) for perf in perfs()), prec(FLAT_HZ)]
    stacks = [*(perf.record(STACK_HZ, "--call-graph", "dwarf,32768") for perf in perfs()), prec(STACK_HZ, "-g")]
    plain, *profiled = alternate(ROUNDS, seconds([]), *(seconds(profiler) for profiler in flat + stacks))
    added = [spread([100 * (taken / base - 1) for taken, base in zip(column, plain)], "%") for column in profiled]
    print_heading("Slowdown (Python)", *(perf.name for perf in perfs()), "prec")
    print_row(f"Flat, {FLAT_HZ} Hz", *added[:len(flat)])
    print_row(f"32 KiB stacks, {STACK_HZ} Hz", *added[len(flat):])


def perf_lost(perf: Perf, workload: Sequence[str]) -> str:
    run(perf.record(20000, *workload))
    header = run([*perf.command, "report", "--stdio", "-s", "comm"]).output
    return header.split("Total Lost Samples:")[1].split()[0]


def recorder() -> None:
    """Copies of the workload keep every CPU busy. The recorder's CPU time includes its start and end."""
    print_heading("Recorder, every CPU busy", "Samples", "CPU us a sample", "Peak MiB", "Lost",
                  *(f"Lost by {perf.name}" for perf in perfs()))
    for name, workload in workloads().items():
        if name in ("Python", "cc1"):
            workload = ["sh", "-c", '"$@" & ' * CPUS + "wait", "-", *workload]
        for kind, profiler in (("flat, 20 kHz", prec(20000)), (f"stacks, {FLAT_HZ} Hz", prec(FLAT_HZ, "-g"))):
            cost, recorded = run(profiler + workload, watch=True), report()
            samples, command = recorded["events"][0]["samples"], recorded["runs"][0]
            own_us = 1e6 * cost.cpu_seconds - (command["user_ns"] + command["system_ns"]) / 1e3
            print_row(f"{name}, {kind}", f"{samples:,}", f"{own_us / samples:.2f}", f"{cost.peak_mib:.0f}",
                      str(recorded["quality"]["lost"]),
                      *("" if "-g" in profiler else perf_lost(perf, workload) for perf in perfs()))


def time_and_memory(command: Sequence[str], before: Callable[[], None] = lambda: None,
                    on_terminal: bool = False) -> tuple[list[float], str]:
    costs = []
    for _ in range(ROUNDS):
        before()
        costs.append(run(command, watch=True, on_terminal=on_terminal))
    return [cost.seconds for cost in costs], f"{max(cost.peak_mib for cost in costs):.0f}"


def scale() -> None:
    print_heading("`prep -l`, generated samples", "File MiB", "Time", "Million samples a second", "Peak MiB")
    for samples in (10**6, 10**7, 10**8):
        run(["generate", "large.prec", str(samples)])
        seconds, peak = time_and_memory(["prep", "-l", "large.prec"])
        print_row(f"{samples:,}", f"{os.path.getsize('large.prec') / 2**20:.0f}", spread(seconds, " s"),
                  f"{samples / statistics.median(seconds) / 1e6:.1f}", peak)
    run(["generate", "large.prec", "1065000", "16"])  # a few of these stacks repeat
    print_heading("A million distinct stacks of 9 to 24 frames", "Time", "Peak MiB")
    for view, on_terminal in (("-l", False), ("--tree", False), ("--tree", True)):
        seconds, peak = time_and_memory(["prep", view, "large.prec"], on_terminal=on_terminal)
        print_row(f"`prep {view}`{', folded for a terminal' * on_terminal}", spread(seconds, " s"), peak)


def dwarf_bytes(program: Path, root: Path) -> int:
    """The size of its debug sections once they are inflated, which their headers give."""
    build_id = run(["readelf", "-n", str(program)]).output.split("Build ID:")[1].split()[0]
    path = root / "usr/lib/debug/.build-id" / build_id[:2] / f"{build_id[2:]}.debug"
    total = 0
    with path.open("rb") as file:
        for line in run(["readelf", "-SW", str(path)]).output.splitlines():
            if "] .debug_" in line:
                _, _, _, offset, size, _, flags, *_ = line.split("]")[1].split()
                file.seek(int(offset, 16))
                total += struct.unpack("=8xQ", file.read(16))[0] if "C" in flags else int(size, 16)
    return total


def large() -> None:
    """Ceph's storage daemon formats a store in a file, and two of its tools then check it. None uses the network."""
    root = fetch("ceph")
    if not root:
        return
    libraries = next(root.glob("usr/lib/*-linux-gnu*"))
    search = ":".join(map(str, [libraries, libraries / "ceph", root / "lib" / libraries.name, root / "usr/lib"]))
    Path("ceph.conf").write_text(f'[global]\nadmin socket = ""\nlog file = ""\nplugin dir = {libraries}/ceph\n'
                                 "fsid = 11111111-1111-1111-1111-111111111111\nbluestore block size = 1G\n")
    steps = {"ceph-osd": "--no-mon-config -i 0 --mkfs --osd-data store",
             "ceph-objectstore-tool": "--no-mon-config --data-path store --op list",
             "ceph-bluestore-tool": "fsck --path store"}
    print_heading("`prep --lines`", "DWARF, inflated", "First time", "Peak MiB", "After")
    for programs in (list(steps)[:1], list(steps)):
        shutil.rmtree("store", ignore_errors=True)
        os.mkdir("store")
        script = " && ".join(f"{root}/usr/bin/{program} {steps[program]}" for program in programs)
        run(prec(20000, "--images-size", "0", "-o", "ceph.prec", "env", f"LD_LIBRARY_PATH={search}",
                 "CEPH_CONF=ceph.conf", "sh", "-c", script))
        command = ["prep", "--lines", "--root", str(root), "ceph.prec"]
        first, peak = time_and_memory(command, forget)
        after, _ = time_and_memory(command)
        named = {row["image"] for row in report(*command[1:])["rows"] if row["line"]}
        if not all(any(image.endswith(program) for image in named) for program in programs):
            raise SystemExit(f"prep found lines only in {named}")
        size = sum(dwarf_bytes(root / "usr/bin" / program, root) for program in programs)
        print_row(", ".join(programs), f"{size / 1e6:,.0f} MB", spread(first, " s"), peak, spread(after, " s"))


def main() -> None:
    parts = {part.__name__: part for part in (sizes, reports, slowdown, recorder, scale, large)}
    if not set(sys.argv[1:]) <= set(parts):
        raise SystemExit(__doc__)
    print(f"Linux {os.uname().release}, {CPUS} CPUs, uid {os.getuid()}")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["HOME"] = folder  # for perf's cache of binaries
        os.environ["PREC_CACHE_DIR"] = f"{folder}/names"
        for name in ("DEBUGINFOD_URLS", "PREC_CACHE_SIZE"):
            os.environ.pop(name, None)
        for name in sys.argv[1:] or parts:
            parts[name]()


if __name__ == "__main__":
    main()
