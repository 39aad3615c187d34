#!/usr/bin/env bats
# prec --wall on aarch64. The guest's clock follows its instructions, so the host's load changes nothing.
# shellcheck disable=SC2154 # outcome sets $out and $err

load guest

setup_file() {
    cross_build waiting "$ROOT/tests/workloads/waiting.c" -fomit-frame-pointer
    cross_build waiting_O0 "$ROOT/tests/workloads/waiting.c" -O0
    arm-linux-gnueabihf-gcc --sysroot="$("$ROOT/tests/vm/fetch" armhf)" -O2 -pthread -D_GNU_SOURCE \
        -o "$JOB/bin/waiting_32" "$ROOT/tests/workloads/waiting.c"
    boot_with wall_job.sh -cpu cortex-a53,pmu=off -smp 1 -icount shift=1,sleep=off
}

# ms_through PATTERN: the time of the folded stacks that match.
ms_through() { awk -v pattern="$1" '/;/ && $0 ~ pattern { sum += $NF } END { print sum + 0 }' <<<"$out"; }

# Each function has its true time on whole stacks, within that fraction, and mostly in the right state.
matches_truth() {
    local pair name truth
    for pair in sleeps:sleep locks:lock reads_pipe:pipe polls:poll awaits_child:child; do
        name=${pair%:*}
        truth=$(awk -v name="$name" '$1 == name { print $2 / 1e6 }' <<<"$out")
        between "$(ms_through "^_start;.*;main;take_turns;${name}[; ]")" "$truth * (1 - $1)" "$truth * (1 + $1)" &&
            between "$(ms_through ";$name;.*[[]${pair#*:}[]]")" "$truth * 0.8" "$truth * (1 + $1)" ||
            fail "in $name: $out" || return
    done
}

@test "each waiting function gets its time within 2%, as root and with no frame pointers" {
    outcome root
    matches_truth 0.02
}

@test "so it does as an ordinary user and with frame pointers" {
    outcome user
    lacks "$err" ptrace-clock
    matches_truth 0.02
}

@test "so it does under ptrace-clock" {
    outcome polled
    contains "$err" ptrace-clock
    matches_truth 0.02
}

@test "a deadlock's locks are named with their holders" {
    outcome deadlock
    [[ $(grep accounts_lock <<<"$out") == *waiting* ]]
    [[ $(grep audit_lock <<<"$out") == *auditor* ]]
}

@test "a 32-bit program's waits keep their length, and no kind is guessed" {
    outcome narrow
    between "$(ms_through '[[]other')" 490 510
    contains "$err" "32-bit programs"
}

@test "under Yama, an orphan of the command still has its stacks" {
    outcome orphan
    between "$(ms_through ';main;descends;descends;sleeps;.*[[]sleep[]]')" 980 1020
}
