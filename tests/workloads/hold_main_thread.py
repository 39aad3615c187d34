"""hold_main_thread.py FROM UNTIL COMMAND...: runs the command, and stops its main thread alone from when the file FROM
exists until the file UNTIL is not empty. Exits with 77 if it may not."""

import ctypes
import os
import subprocess
import sys
import time

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207


def ptrace(request: int, pid: int) -> bool:
    words = (ctypes.c_long(word) for word in (request, pid, 0, 0))
    return bool(ctypes.CDLL(None).ptrace(*words) == 0)


def main(first: str, last: str, *command: str) -> int:
    child = subprocess.Popen(command)
    while not os.path.exists(first) and child.poll() is None:
        time.sleep(0.005)
    if not ptrace(PTRACE_SEIZE, child.pid) or not ptrace(PTRACE_INTERRUPT, child.pid):
        child.wait()
        return 77
    os.waitpid(child.pid, 0)
    while not os.path.getsize(last):
        time.sleep(0.02)
    ptrace(PTRACE_DETACH, child.pid)
    return child.wait()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
