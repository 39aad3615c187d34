# What every command-line test shares. `load common`, and each test starts in an empty folder with the
# tools on its PATH.
# shellcheck shell=bash

bats_require_minimum_version 1.5.0

ROOT=$(cd "$BATS_TEST_DIRNAME/../.." && pwd)
PREC_BUILD=${PREC_BUILD:-$ROOT/build}
PATH=$PREC_BUILD/bin:$PREC_BUILD/tools:$PATH
export ROOT PREC_BUILD PATH
unset DEBUGINFOD_URLS PREC_CACHE_SIZE
# The tests of one run share a cache of names, which is not the user's.
export PREC_CACHE_DIR=$BATS_RUN_TMPDIR/names

# This ends a test that hangs. It is no measure of speed, so it is far above what any test takes.
: "${BATS_TEST_TIMEOUT:=300}"

is_sanitized() { [[ ${PREC_SANITIZED:-} ]]; }

# Gives this test two more tries if it fails.
# shellcheck disable=SC2034 # bats reads it
allow_retries() { BATS_TEST_RETRIES=2; }

# A sanitizer slows prec enough to upset a tolerance now and then. What it finds goes to a log, which a retry keeps.
if is_sanitized; then allow_retries; fi

# Sets $STOLEN_MS to the time that a VM's host has taken from its CPUs since boot.
read_stolen_time() {
    local ticks
    read -r _ _ _ _ _ _ _ _ ticks _ </proc/stat
    STOLEN_MS=$((10 * ticks))
}

# A host can stop a CPU for a tenth of a second. The kernel may count that as the running thread's CPU time, but
# takes no samples in it, and no useful tolerance covers that. It is no excuse for a hang.
retry_if_stalled() {
    local before=$STOLEN_MS
    read_stolen_time
    [[ -z $BATS_TEST_COMPLETED && -z ${BATS_TIMED_OUT:-} ]] && ((STOLEN_MS - before >= 30)) || return 0
    echo "# '$BATS_TEST_DESCRIPTION' failed while the host took $((STOLEN_MS - before)) ms" >&3
    allow_retries
}

# A file with a setup or teardown of its own calls these from it.
common_setup() {
    cd "$BATS_TEST_TMPDIR" || return
    STARTED=()
    read_stolen_time
}

common_teardown() {
    local pid
    for pid in "${STARTED[@]}"; do
        kill -KILL "$pid" 2>/dev/null || true
    done
    retry_if_stalled
}

setup() { common_setup; }
teardown() { common_teardown; }

# start COMMAND...: runs it in the background until the test ends, with its id in $!.
start() {
    "$@" 3>&- &
    STARTED+=("$!")
}

# workload NAME [FLAG...]: builds tests/workloads/NAME.c as ./NAME.
workload() {
    gcc -O2 -g -pthread -D_GNU_SOURCE -o "$1" "$ROOT/tests/workloads/$1.c" "${@:2}" -Wl,--as-needed -ldl
}

# example [FLAG...]: builds the matrix example as ./matmul from a copy, ./matmul.c.
example() {
    cp "$ROOT/examples/matmul.c" .
    gcc -O2 -g -o matmul matmul.c "$@"
}

fail() {
    echo "$*" >&2
    return 1
}

# contains TEXT PART, lacks TEXT PART, equals ACTUAL EXPECTED, between VALUE LOW HIGH
contains() { [[ $1 == *"$2"* ]] || fail "'$2' is not in: $1"; }
lacks() { [[ $1 != *"$2"* ]] || fail "'$2' should not be in: $1"; }
equals() { [[ $1 == "$2" ]] || fail "expected '$2', got '$1'"; }
between() {
    jq -en "$1 | numbers | . >= $2 and . <= $3" >/dev/null || fail "'$1' is not between $2 and $3"
}

# share FUNCTION [PREP ARGUMENT...]: its percentage in prep -l, for the first event.
share() {
    prep -l --format json "${@:2}" 2>/dev/null |
        jq --arg name "$1" '[.rows[] | select(.symbol == $name) | .percent[0]] | add // 0'
}

# eventually COMMAND...: waits up to 20 seconds for it to succeed.
eventually() {
    local deadline=$((SECONDS + 20))
    until "$@"; do
        ((SECONDS < deadline)) || fail "timed out waiting for: $*" || return
        sleep 0.05
    done
}

needs() {
    local program
    for program; do
        command -v "$program" >/dev/null || skip "$program is not installed"
    done
}

# A spell of load can leave a short workload with too few bursts, so such a test gets two more tries.
needs_bursts() {
    [[ -x $PREC_BUILD/libexec/prec/replay ]] || skip "the replay helper needs x86-64 and Zydis 4"
    allow_retries
}

needs_symbolizer() {
    needs llvm-symbolizer
    llvm-symbolizer --output-style=JSON </dev/null 2>/dev/null || skip "llvm-symbolizer is too old to write JSON"
}

# LeakSanitizer needs ptrace, and minds what glibc keeps on purpose.
forgo_leak_check() { export ASAN_OPTIONS=${ASAN_OPTIONS:-}:detect_leaks=0; }

needs_root() { ((EUID == 0)) || skip "it needs root"; }

# needs_perf [user|kernel|system|cycles]: asks the kernel itself, so that a fault of ours skips nothing.
needs_perf() {
    local reason
    reason=$(perf_probe "${1:-user}") || skip "$reason"
}

# Lets an ordinary user reach this test's folder, and puts the tools where that user can run them.
open_to_user() {
    ((EUID == 0)) || return 0
    local folder=$BATS_TEST_TMPDIR
    chmod a+rwx "$folder"
    while [[ $folder != "$BATS_RUN_TMPDIR" && $folder != / ]]; do
        folder=$(dirname "$folder")
        chmod a+x "$folder"
    done
    [[ -d $BATS_RUN_TMPDIR/bin ]] || {
        mkdir -m 755 "$BATS_RUN_TMPDIR/bin"
        [[ ! -d $PREC_BUILD/libexec ]] || (umask 022 && cp -r "$PREC_BUILD/libexec" "$BATS_RUN_TMPDIR")
        install -m 755 "$PREC_BUILD"/bin/* "$PREC_BUILD"/tools/* "$BATS_RUN_TMPDIR/bin"
    }
}

# as_user COMMAND...: as nobody when the tests run as root, and otherwise as whoever runs them.
as_user() {
    if ((EUID == 0)); then
        open_to_user
        PATH=$BATS_RUN_TMPDIR/bin:$PATH HOME=$BATS_TEST_TMPDIR \
            setpriv --reuid=65534 --regid=65534 --clear-groups "$@"
    else
        "$@"
    fi
}
