"""terminal_job.py KEY COMMAND...: runs the command as a shell runs a foreground job on a terminal. Once the
file ready exists, presses Ctrl-KEY, unless KEY is -. Each time the job stops, prints the signal and whether
the file suspended was there by then, continues the job as fg does, and makes the file stop. Last, prints
the job's exit status, which is negative after a signal."""

import os
import pty
import signal
import sys
import time
from pathlib import Path


def be_shell(report: int) -> None:
    job = os.fork()
    if job == 0:
        os.setpgid(0, 0)
        signal.signal(signal.SIGTTOU, signal.SIG_IGN)
        os.tcsetpgrp(0, os.getpid())
        for number in (signal.SIGTTOU, signal.SIGTSTP, signal.SIGINT):
            signal.signal(number, signal.SIG_DFL)
        os.execvp(sys.argv[2], sys.argv[2:])
    while os.WIFSTOPPED(status := os.waitpid(job, os.WUNTRACED)[1]):
        cause = signal.Signals(os.WSTOPSIG(status)).name
        os.write(report, f"stopped by {cause}, prepared {Path('suspended').exists()}\n".encode())
        os.killpg(job, signal.SIGCONT)
        Path("stop").touch()
    os.write(report, f"status {os.waitstatus_to_exitcode(status)}\n".encode())


def main() -> None:
    report = os.dup(1)
    shell, terminal = pty.fork()
    if shell == 0:
        be_shell(report)
        return
    if sys.argv[1] != "-":
        while not Path("ready").exists():
            time.sleep(0.02)
        os.write(terminal, bytes([ord(sys.argv[1]) - ord("@")]))
    os.waitpid(shell, 0)


if __name__ == "__main__":
    main()
