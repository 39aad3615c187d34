#!/usr/bin/env bats
# What is tried once, and not with each version.

load ../cli/common
load ../cli/python

@test "numpy: Python calls C, which calls BLAS, in one stack" {
    needs_perf
    "$PYTHON" -c 'import numpy' || skip "numpy is not installed"
    cat >product.py <<'END'
import time, numpy
def multiply(matrix):
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        matrix @ matrix
multiply(numpy.ones((300, 300)))
END
    OPENBLAS_NUM_THREADS=1 prec -g "$PYTHON" product.py
    read_stacks
    has_stack '^_start;.*<module>;(.*;)?multiply;.+;(cblas_)?dgemm'
}

@test "a greenlet's frames are on its own call of the loop" {
    needs_perf
    "$PYTHON" -c 'import greenlet' || skip "greenlet is not installed"
    cat >green.py <<'END'
import greenlet, kinds
def green():
    kinds.spin()
sorted([1, 2, 3], key=lambda _: greenlet.greenlet(green).switch() or 0)
END
    prec -g "$PYTHON" green.py
    read_stacks
    has_stack 'greenlet.*;_PyEval_EvalFrameDefault;green;(.*;)?spin'
    equals "$(weight ';green;.*greenlet')" 0
}

@test "a free-threaded build gets native stacks and one notice" {
    needs_perf
    [[ -x ${FREE_THREADED_PYTHON:-} ]] || skip "no free-threaded build could be installed"
    prec -g "$FREE_THREADED_PYTHON" kinds.py method subprocessed
    equals "$(prep 2>&1 | grep -c 'have no Python frames: prec does not read free-threaded builds')" 1
    read_stacks
    has_stack '^_start;.*_PyEval_EvalFrameDefault'
    equals "$(weight ';spin[; ]|python frames')" 0
}
