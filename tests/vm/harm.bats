#!/usr/bin/env bats
# On aarch64 too, a command's results are the same under ptrace-clock as without it.
# shellcheck disable=SC2154 # outcome sets $out and $err

load guest

setup_file() {
    local program
    for program in many_calls ordeal touchy crowd; do
        cross_build "$program" "$ROOT/tests/workloads/$program.c"
    done
    boot_with harm_job.sh -cpu cortex-a53,pmu=off -smp 2
}

# same_output MODE PART: touchy's output holds that part, and is the same with prec.
same_output() {
    outcome "$1_plain"
    contains "$out" "$2"
    local plain=$out
    outcome "$1"
    contains "$err" ptrace-clock
    equals "$out" "$plain"
}

@test "many kinds of system call, under random signals and with prec killed at random, give the same results" {
    outcome ordeal
    [[ $out =~ ^0\ differences,\ [1-9][0-9]*\ kills ]] || fail "$out"
}

@test "one call transfers 60 MiB, and timeouts end while children keep exiting" {
    same_output huge 'sendfile: 62914560'
    same_output timeouts 'sigtimedwait timed out: 1'
}

@test "no debugger is seen, and restart_syscall is not needed" {
    same_output debugger '0 debuggers'
    same_output sandbox '0 failures'
}

@test "a thread is sampled beside one that stays in the kernel" {
    outcome mixed
    # How many safe moments there are depends on how promptly the host runs the emulator.
    between "$(samples_in compute)" 1 1000
    between "$(percent_in compute) + $(percent_in '[not sampled]')" 30 70
    between "$(percent_in '[kernel]')" 30 70
}
