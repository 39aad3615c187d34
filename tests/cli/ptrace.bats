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

# same_output COMMAND...: with and without prec.
same_output() {
    local plain
    plain=$(timeout -s KILL 30 "$@")
    equals "$(as_user timeout -s KILL 30 without_perf prec -F 4000 "$@" 2>/dev/null)" "$plain"
}

needs_x86_64() { [[ $(uname -m) == x86_64 ]] || skip "short transfers are made good only on x86-64"; }

is_untraced() { grep -qx 'TracerPid:.0' "/proc/$1/status"; }

@test "with no flag, one notice gives the cause, the loss and the fix, and the hot line is found" {
    example
    run -0 --separate-stderr forbidden ./matmul
    # shellcheck disable=SC2154 # set by run
    equals "$(grep -c ptrace-clock <<<"$stderr")" 1
    contains "$stderr" seccomp
    contains "$stderr" "kernel frames"
    contains "$stderr" PERFMON
    equals "$(query '.events[0].name')" ptrace-clock
    between "$(share mat_mul)" 90 100
    contains "$(pannotate --source --format json | jq -r '.rows | max_by(.weight[0]).text')" 'c[i][j] +='
}

@test "it is used where the call is missing too, and is listed by --check" {
    workload spin
    as_user without_perf --errno 38 prec ./spin 100
    between "$(share spin)" 90 100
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
    forbidden ./split 1500
    between "$(share sixty)" 58 62
    between "$(share thirty)" 28 32
    between "$(share ten)" 8 12
    between "$(query '.events[0].weight / 1e6')" 1450 1700
    equals "$(query '[.rows[].name] | [index("worker") != null, index("sleeper")] | @json' --by thread)" '[true,null]'
}

@test "threads that wait for a CPU are not charged for waiting" {
    workload busy_threads
    forbidden ./busy_threads "$((4 * $(nproc)))" 60
    between "$(query ".events[0].weight / 1e6 / (4 * $(nproc))")" 50 75
}

@test "time in the kernel goes to the call that entered it" {
    needs_dwarf_walker
    workload stacks
    forbidden -g ./stacks kernel 300
    mostly '^_start;.*;main;enter_kernel(;|$)'
    between "$(query '.events[0].weight / 1e6')" 280 360
    between "$(stack_share 'getppid$')" 50 100
}

@test "maps stay right across exec, dlopen and dlclose" {
    two_libraries
    spinner third
    forbidden sh -c './loader 100 ./first.so first ./second.so second ./first.so first >/dev/null; exec ./third 100'
    between "$(share first)" 45 55
    between "$(share second)" 20 30
    between "$(share third)" 20 30
}

@test "99% of python3.11's stacks reach _start" {
    needs_dwarf_walker
    needs /usr/bin/python3.11
    cp "$ROOT/tests/workloads/mixed.py" .
    forbidden -g /usr/bin/python3.11 mixed.py 10
    between "$(stack_share '^_start;')" 99 100
}

@test "frame pointers are followed, alone and past a big frame" {
    needs_dwarf_walker
    workload stacks -fno-omit-frame-pointer
    local mode
    for mode in fp dwarf; do
        forbidden --callgraph="$mode" ./stacks big 200
        mostly ';main;big_frame;leaf(;|$)'
        between "$(stack_share '^\[cut\]')" 0 3
    done
}

@test "a parallel make and a shell pipeline give the same output" {
    # shellcheck disable=SC2016 # make's variables
    printf 'all: a.s b.s c.s d.s e.s f.s\n\t@cat $^ | cksum; rm $^\n%%.s:\n\t@echo "int $*(int n) { return n * 3; }" | gcc -O2 -S -xc -o $@ -\n' >Makefile
    same_output env -u MAKEFLAGS -u MAKELEVEL make -s -j4
    contains "$(query '[.rows[].name] | join(" ")' --by process)" cc1
    same_output sh -c 'seq 300000 | sort -r | gzip | gzip -d | tail -n 200000 | cksum; yes | head -1'
}

@test "timers, signals and epoll see no spurious EINTR, and timeouts keep their length" {
    needs_dwarf_walker
    workload touchy
    same_output ./touchy epoll
    same_output ./touchy ignored
}

@test "reads and writes are not cut short" {
    needs_x86_64
    workload touchy
    same_output ./touchy devices
    same_output ./touchy pipe
    same_output ./touchy socket
}

@test "a child can be stopped and continued, and a thread can exec" {
    workload touchy
    same_output ./touchy stop
    same_output ./touchy exec
}

@test "the command's status is passed on" {
    run -3 forbidden sh -c 'exit 3'
    run -134 forbidden sh -c 'ulimit -c 0; kill -ABRT $$'
    run -137 forbidden sh -c 'kill -KILL $$'
    run -133 forbidden sh -c 'ulimit -c 0; kill -TRAP $$'
    run -127 forbidden ./absent
    run -4 forbidden --repeat 2 sh -c 'test -e once && exit 4; touch once'
}

@test "the command keeps its signal dispositions and mask, and hears a signal once" {
    same_output grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status
    workload signal_counter
    start without_perf prec ./signal_counter
    eventually test -e ready
    kill -TERM $!
    eventually test -s heard
    touch stop
    local status=0
    wait $! || status=$?
    equals "$status" 41
}

@test "after kill -9 of prec the command runs on" {
    start without_perf prec sh -c 'echo $$ >pid; until [ -e stop ]; do :; done; touch finished' 2>/dev/null
    eventually test -s pid
    STARTED+=("$(<pid)")
    eventually test -e prec_data/current.prec
    kill -KILL $!
    eventually is_untraced "$(<pid)"
    touch stop
    eventually test -e finished
}

@test "--duration lets go of the command, and --delay skips its start" {
    spinner early
    spinner late
    run -5 forbidden --duration 200ms sh -c './early 400; grep TracerPid /proc/self/status; exit 5'
    contains "$output" $'TracerPid:\t0'
    between "$(cpu_ms early)" 1 260
    forbidden --delay 1500ms sh -c './early 50; sleep 1.6; ./late 100'
    equals "$(cpu_ms early)" 0
    between "$(cpu_ms late)" 85 110
}

@test "letting go in the middle of a transfer loses and repeats no byte" {
    needs_x86_64
    needs python3
    local copy='import sys; block = bytes(range(251)) * 9999
for _ in range(200): sys.stdout.buffer.write(block)'
    equals "$(without_perf prec --duration 150ms python3 -c "$copy" | cksum)" "$(python3 -c "$copy" | cksum)"
}

# writer.py [retry]: one large write. The ignored signal wakes it, so that prec has a transfer to finish.
make_writer() {
    needs_x86_64
    needs python3
    cat >writer.py <<'END'
import os, signal, sys
signal.signal(signal.SIGALRM, signal.SIG_IGN)
signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
data = bytes(range(251)) * 9999
written = os.write(1, data)
open("returned", "w").close()
if sys.argv[1:]:
    os.write(1, data[written:])
END
}

@test "a transfer that is under way is finished before letting go" {
    make_writer
    local traced
    traced=$(without_perf prec --duration 500ms python3 writer.py 2>errors | { sleep 0.9 && cksum; })
    equals "$traced" "$(python3 writer.py | cksum)"
    equals "$(grep -c "short count" errors)" 0
}

@test "a transfer that stalls is cut short at the right count, and that is said" {
    make_writer
    local traced
    traced=$(without_perf prec --duration 1s python3 writer.py retry 2>errors | { eventually test -e returned && cksum; })
    equals "$traced" "$(python3 writer.py | cksum)"
    contains "$(<errors)" "short count"
}

@test "--paused samples only what the program asks for" {
    cat >part.c <<'END'
#include "spin.h"
#include <prec.h>
NOT_INLINED void unwanted(void) { SPIN_MS(100); }
NOT_INLINED void wanted(void) { SPIN_MS(200); }
int main(void) { unwanted(); prec_resume(); wanted(); prec_pause(); unwanted(); }
END
    gcc -O2 -g -I"$ROOT/tests/workloads" -I"$PREC_BUILD/include" -o part part.c "$PREC_BUILD/lib/libprec.a" ||
        skip "libprec was built with a sanitizer"
    forbidden --paused ./part
    equals "$(cpu_ms unwanted)" 0
    between "$(cpu_ms wanted)" 170 240
}

@test "-p samples a running process, leaves it running, and says when another tracer has it" {
    needs_ptrace any
    begin_gated plain 200
    start without_perf prec -p "$GATED" 2>prec.log
    # shellcheck disable=SC2034 # for end_recording
    RECORDER=$!
    eventually test -e prec_data/current.prec
    run -125 without_perf prec -d other -p "$GATED"
    contains "$output" "already traces it"
    pass_gate
    end_recording
    between "$(cpu_ms gated)" 180 220
    eventually is_untraced "$GATED"
}

@test "-p says why another user's process cannot be traced" {
    needs_root
    start sleep 60
    run -125 forbidden -p $!
    contains "$output" "another user"
}

@test "a setuid program is said to have lost its privileges" {
    needs_root
    workload spin
    chmod u+s spin
    as_user prec -e ptrace-clock ./spin 50
    contains "$(prep 2>&1)" "without its setuid"
}
