# What the tests of Python share. They run $PYTHON, which `make test-python` sets to each version in turn.
# shellcheck shell=bash

PYTHON=${PYTHON:-/usr/bin/python3}

setup() {
    common_setup
    [[ -x $PYTHON ]] || skip "$PYTHON is not installed"
    "$PYTHON" -c 'import sys; sys.exit(not (3, 9) <= sys.version_info < (3, 15) or sys.maxsize < 2 ** 32)' ||
        skip "prec does not read this version of Python"
    cp "$ROOT"/tests/workloads/python/*.py .
}

# read_stacks [PREP ARGUMENT...]: keeps the recording's folded stacks for the two helpers below.
# shellcheck disable=SC2120 # the tests pass arguments
read_stacks() {
    prep --format folded --inline none "$@" >stacks
    [[ -s stacks ]]
}

# weight PATTERN: of the stacks that match.
weight() { PATTERN=$1 awk '$0 ~ ENVIRON["PATTERN"] { sum += $NF } END { print sum + 0 }' stacks; }

has_stack() {
    grep -qE "$1" stacks || fail "no stack matches $1; the heaviest are: $(sort -k2,2nr stacks | head -n 20)"
}

# After a recording of split.py. The bound on unread frames leaves room for a busy machine and an old kernel.
is_split_60_30_10() {
    local all
    read_stacks
    all=$(weight ';work;')
    between "100 * $(weight ';work;(.*;)?sixty[; ]') / $all" 58 62
    between "100 * $(weight ';work;(.*;)?thirty[; ]') / $all" 28 32
    between "100 * $(weight ';work;(.*;)?ten[; ]') / $all" 8 12
    between "100 * $(weight ';work;(.*;)?sleeper[; ]') / $all" 0 2
    between "100 * $all / $(weight .)" 50 100
}
