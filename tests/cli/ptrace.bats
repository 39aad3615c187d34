#!/usr/bin/env bats
# ptrace-clock: prec as an ordinary user to whom perf_event_open is forbidden.

load common
load recording
load stacks

setup() {
    common_setup
    needs_ptrace
}

forbidden() { as_user without_perf prec "$@"; }

# measured ARGUMENT...: records a command that never sleeps, in order to judge its shares. When it has to wait
# long for a CPU, safe moments are few, and too much of its time goes to [not sampled] for that. A brief
# spell of load has the same effect without showing in the totals, so such a test gets two more tries.
measured() {
    allow_retries
    forbidden "$@"
    ! is_sanitized || skip "it was recorded, but under a sanitizer prec is too slow to find enough safe moments"
    [[ $(query '.runs[0] | .wall_ns > 1.5 * (.user_ns + .system_ns)') == false ]] ||
        skip "the machine is too busy for ptrace-clock to be accurate"
}

@test "with no flag, one notice gives the cause, the loss and the fix, and the hot line is found" {
    allow_retries
    example
    run -0 --separate-stderr forbidden ./matmul
    # shellcheck disable=SC2154 # set by run
    equals "$(grep -c ptrace-clock <<<"$stderr")" 1
    contains "$stderr" seccomp
    contains "$stderr" "kernel frames"
    contains "$stderr" PERFMON
    equals "$(query '.events[0].name')" ptrace-clock
    # Of some 50 samples, the time after the last is in none.
    between "$(share mat_mul)" 75 100
    # With some compilers, the samples land on the inner loop's own step.
    pannotate --source --format json | jq -r '.rows | max_by(.weight[0]).text' | grep -F -e 'c[i][j] +=' -e 'for (int k = 0;'
}

@test "it is used where the call is missing too, and is listed by --check" {
    allow_retries
    workload spin
    as_user without_perf --errno 38 prec ./spin 300
    between "$(share spin)" 70 100
    contains "$(forbidden --check)" ptrace-clock
}

@test "a named event, system-wide sampling and a filter on ptrace are refused, with the cause" {
    run -125 forbidden -e cpu-clock true
    contains "$output" seccomp
    run -125 forbidden -s --duration 1s
    contains "$output" seccomp
    forgo_leak_check
    run -125 as_user without_perf --ptrace prec true
    contains "$output" SYS_PTRACE
    run -125 forbidden -F 20000 true
    contains "$output" --frequency
}

@test "a 60/30/10 split over threads and a child is within 2 points, and a sleeper gets nothing" {
    workload split
    measured ./split 2500
    between "$(share sixty)" 58 62
    between "$(share thirty)" 28 32
    between "$(share ten)" 8 12
    between "$(query '.events[0].weight / 1e6')" 2420 2700
    equals "$(query '[.rows[].name] | [index("worker") != null, index("sleeper")] | @json' --by thread)" '[true,null]'
}

@test "threads that wait for a CPU are not charged for waiting" {
    workload busy_threads
    forbidden ./busy_threads "$((4 * $(nproc)))" 180
    # A thread's time after its last sample, which can be 10 ms, is in none.
    between "$(query ".events[0].weight / 1e6 / (4 * $(nproc))")" 150 225
}

@test "time in the kernel is one row, in its true share" {
    needs_dwarf_walker
    cat >halves.c <<'END'
#include "spin.h"
#include <fcntl.h>
#include <unistd.h>
static char bytes[1 << 22];
NOT_INLINED void compute(void) { SPIN_MS(300); }
int main(void)
{
    const int zero = open("/dev/zero", O_RDONLY);
    while (thread_cpu_ms() < 300)
        if (read(zero, bytes, sizeof bytes) != sizeof bytes)
            return 1;
    compute();
}
END
    gcc -O2 -g -I"$ROOT/tests/workloads" -o halves halves.c
    measured -g ./halves
    between "$(share '[kernel]')" 40 60
    between "$(stack_share '^\[kernel\]$')" 40 60
    between "$(stack_share '^_start;.*;main;compute(;|$)')" 35 60
}

@test "threads are sampled beside one that stays in the kernel, and among many that sleep" {
    workload crowd
    measured ./crowd mixed 400
    between "$(cpu_ms compute)" 200 430
    between "$(cpu_ms compute) + $(cpu_ms '[not sampled]')" 300 460
    between "$(cpu_ms '[kernel]')" 340 460
    forbidden ./crowd sleepers 400
    between "$(cpu_ms compute)" 200 430
}

@test "children that live for half a millisecond get their share, or the time that they lack is named" {
    workload crowd
    measured -g ./crowd children 1500
    local truth seen
    truth=$(<children_percent)
    seen=$(query '[.rows[] | select(.name == "crowd-child").percent[0]] | add' --by process)
    between "$seen" "$truth / 3" "$truth + 12"
    between "$seen" "$truth - 12" 100 2>/dev/null ||
        [[ $(query '.quality.warnings[]') =~ is\ in\ no\ sample.*about:.*crowd-child\ [0-9]{3}\ ms ]]
}

@test "a process that cannot be stopped keeps its share, and the cause is named" {
    needs strace
    spinner spin
    forbidden strace -o /dev/null -e trace=none -e signal=none ./spin 200
    between "$(cpu_ms '[not sampled]')" 120 230
    contains "$(query '.quality.warnings[]')" "The time of spin is under [not sampled]"
    contains "$(query '.quality.warnings[]')" "only one tracer"
}

@test "the rate is that of the kernel's ticks, or a lower one that was asked for" {
    spinner spin
    run -0 forbidden -F 10000 ./spin 1
    contains "$output" "samples at the scheduler's ticks"
    measured -F 25 ./spin 400
    between "$(query '.rows[] | select(.symbol == "spin").samples[0]' -l)" 5 11
}

@test "a child that outlives its parent is followed, and is no zombie afterwards" {
    spinner orphan
    # shellcheck disable=SC2016 # for the inner shell
    forbidden sh -c '(./orphan 200 & echo $! >pid); while [ -e "/proc/$(cat pid)" ]; do sleep 0.05; done'
    between "$(cpu_ms orphan)" 150 220
}

@test "maps stay right across exec, dlopen and dlclose" {
    two_libraries
    spinner third
    measured sh -c './loader 250 ./first.so first ./second.so second ./first.so first >/dev/null; exec ./third 250'
    between "$(share first)" 45 55
    between "$(share second)" 20 30
    between "$(share third)" 20 30
}

@test "99% of python3.11's stacks reach _start" {
    needs_dwarf_walker
    needs /usr/bin/python3.11
    cp "$ROOT/tests/workloads/mixed.py" .
    measured -g --native /usr/bin/python3.11 mixed.py 10
    between "100 * $(stack_share '^_start;') / $(stack_share '^(?!\[(kernel|not sampled)\]$)')" 99 100.001
}

@test "frame pointers are followed, alone and past a big frame" {
    needs_dwarf_walker
    workload stacks -fno-omit-frame-pointer
    local mode
    for mode in fp dwarf; do
        measured --callgraph="$mode" ./stacks big 400
        between "$(stack_share ';main;big_frame;leaf(;|$)|^\[kernel\]$')" 94 100
        between "$(stack_share '^\[cut\]')" 0 3
    done
}

@test "the command's status is passed on" {
    run -3 forbidden sh -c 'exit 3'
    run -134 forbidden sh -c 'ulimit -c 0; kill -ABRT $$'
    run -137 forbidden sh -c 'kill -KILL $$'
    run -133 forbidden sh -c 'ulimit -c 0; kill -TRAP $$'
    run -127 forbidden ./absent
    run -4 forbidden --repeat 2 sh -c 'test -e once && exit 4; touch once'
}

@test "--duration ends the sampling and waits for the command, and --delay skips the start" {
    workload gated
    start without_perf prec --duration 100ms ./gated plain 50 2>prec.log
    eventually grep -q "waiting for ./gated" prec.log
    pass_gate
    touch stop
    wait $!
    equals "$(cpu_ms gated)" 0

    rm ready go "done" stop prec.log
    spinner spin
    without_perf prec --delay 1h ./spin 50
    equals "$(query '.events[0].samples')" 0
    without_perf prec --delay 1ms ./spin 200
    between "$(cpu_ms spin)" 150 210
}

@test "--paused samples only what the program asks for" {
    cat >part.c <<'END'
#include "spin.h"
#include <prec.h>
NOT_INLINED void unwanted(void) { SPIN_MS(100); }
NOT_INLINED void wanted(void) { SPIN_MS(200); }
int main(void) { unwanted(); prec_resume(); wanted(); prec_pause(); unwanted(); }
END
    gcc -O2 -g -pthread -I"$ROOT/tests/workloads" -I"$PREC_BUILD/include" -o part part.c "$PREC_BUILD/lib/libprec.a" ||
        skip "libprec was built with a sanitizer"
    forbidden --paused ./part
    equals "$(cpu_ms unwanted)" 0
    between "$(cpu_ms wanted)" 170 240
}

@test "-p samples a running process" {
    needs_ptrace any
    begin_gated plain 300
    start without_perf prec -p "$GATED" 2>prec.log
    # shellcheck disable=SC2034 # for end_recording
    RECORDER=$!
    eventually test -e prec_data/current.prec
    pass_gate
    end_recording
    between "$(cpu_ms gated)" 250 320
}

@test "-p says when another tracer has the process" {
    needs_ptrace any
    needs strace
    # shellcheck disable=SC2016 # for the inner shell
    start strace -o /dev/null sh -c 'echo $$ >pid; exec sleep 60'
    eventually test -s pid
    STARTED+=("$(<pid)")
    run -125 without_perf prec -p "$(<pid)"
    contains "$output" "already traces it"
}

@test "-p says why another user's process cannot be traced" {
    needs_root
    start sleep 60
    run -125 forbidden -p $!
    contains "$output" "another user"
}

@test "a setuid program keeps its privileges, and is said not to be sampled" {
    needs_root
    [[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "this file system ignores setuid"
    workload spin
    cp "$(command -v id)" .
    chmod u+s spin id
    equals "$(as_user prec -e ptrace-clock ./id -u 2>/dev/null)" 0
    as_user prec -e ptrace-clock ./spin 200
    contains "$(query '.quality.warnings[]')" "it is setuid"
    between "$(cpu_ms '[not sampled]')" 150 220
}
