"""Runs commands, and gives their cost as medians with spread."""

import contextlib
import json
import os
import statistics
import subprocess
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Optional, Sequence

ROOT = Path(__file__).resolve().parents[2]
BRIEF_SECONDS, BRIEF_ROUNDS = 1, 9


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float  # with its children
    peak_mib: float  # of the process alone, where it was watched
    output: str


def watch_memory(pid: int, peak_kib: list[int], done: threading.Event) -> None:
    while not done.wait(0.02):
        try:
            lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        except OSError:
            return
        peak_kib.extend(int(line.split()[1]) for line in lines if line.startswith("VmHWM"))


def drained_terminal() -> int:
    """A terminal to write to, for the caller to close. What it is sent is dropped."""
    far_end, terminal = os.openpty()

    def drain() -> None:
        with contextlib.suppress(OSError), open(far_end, "rb", buffering=0) as screen:
            while screen.read(65536):
                pass
    threading.Thread(target=drain).start()
    return terminal


def run(command: Sequence[str], watch: bool = False, on_terminal: bool = False) -> Cost:
    """Fails if the command does. The output goes to a file, so that reading it costs the command nothing."""
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        terminal = drained_terminal() if on_terminal else None
        start = time.perf_counter()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=terminal or output, stderr=errors)
        if terminal:
            os.close(terminal)
        peak_kib, done = [0], threading.Event()
        if watch:
            threading.Thread(target=watch_memory, args=(process.pid, peak_kib, done)).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        done.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{' '.join(command)} failed:\n{errors.read().decode(errors='replace')}")
        text = output.read().decode(errors="replace")
        return Cost(seconds, usage.ru_utime + usage.ru_stime, max(peak_kib) / 1024, text)


def report(*arguments: str) -> Any:
    return json.loads(run(["prep", "--format", "json", *arguments]).output)


def alternate(rounds: int, *measures: Callable[[], float]) -> list[list[float]]:
    """Takes the measures in turn, so that a change in the machine's speed falls on all alike."""
    results = [[measure() for measure in measures] for _ in range(rounds)]
    return [list(column) for column in zip(*results)]


def alternate_times(rounds: int, *measures: Callable[[], Optional[float]]) -> list[list[float]]:
    """As alternate, but a brief measure is taken more often. One that fails gives None, and is left with no times."""
    results: list[list[float]] = [[] for _ in measures]
    for done in range(max(rounds, BRIEF_ROUNDS)):
        for measure, times in zip(measures, results):
            if done == 0 or (times and (done < rounds or min(times) < BRIEF_SECONDS)):
                seconds = measure()
                times[:] = [] if seconds is None else [*times, seconds]
    return results


def spread(values: Sequence[float], unit: str = "") -> str:
    if len(values) == 1:
        return f"{values[0]:.3g}{unit}"
    return f"{statistics.median(values):.3g}{unit} ({min(values):.3g} to {max(values):.3g})"


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|" + "---|" * len(titles))
