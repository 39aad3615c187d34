#!/usr/bin/env bats
# Signals and job control: a command behaves the same with each of our tools in front of it.
# shellcheck disable=SC2016 # scripts for sh -c

load common
load recording

setup() {
    common_setup
    TOOLS=('prec -e ptrace-clock' pcount)
    if perf_probe user >/dev/null; then TOOLS+=('prec -e cpu-clock'); fi
}

teardown() {
    touch stop
    common_teardown
}

# for_each_tool FUNCTION [ARGUMENT...]: calls it with a tool's words in $TOOL, and checks the recording.
for_each_tool() {
    local words
    for words in "${TOOLS[@]}"; do
        echo "under $words"
        rm -rf ready heard stop suspended pid prec_data
        read -ra TOOL <<<"$words"
        "$@"
        [[ $words == pcount ]] || equals "$(query .quality.complete)" true
    done
}

at_terminal() { timeout -s KILL 60 python3 "$ROOT/tests/workloads/terminal_job.py" "$@"; }
is_in_state() { [[ $(ps -o state= -p "$2") == "$1" ]]; }
has_heard() { [[ $(<heard) == "$1" ]]; }

# hears_once SIGN SIGNAL...: sends each to the tool, or with the sign - to its process group. The tool takes
# pending signals by rising number, so once the highest has been passed on, any duplicate has been too.
hears_once() {
    start setsid "${TOOL[@]}" ./signal_counter
    local tool=$! signal expected='' status=0
    eventually test -e ready
    for signal in "${@:2}"; do
        # The tool is held, since a duplicate would merge with a signal that the command has not yet taken.
        kill -STOP "$tool"
        kill "-$signal" -- "$1$tool"
        expected+=x
        [[ ! $1 ]] || eventually has_heard "$expected"
        kill -CONT "$tool"
        eventually has_heard "$expected"
    done
    kill -RTMAX "$tool"
    eventually has_heard "${expected}x"
    touch stop
    wait "$tool" || status=$?
    equals "$status" $((40 + $#))
}

@test "a signal to the job reaches the command once, and does not end the tool" {
    workload signal_counter
    for_each_tool hears_once - USR1 USR2 ALRM INT TERM HUP RTMIN
}

@test "a signal to the tool alone is passed on once" {
    workload signal_counter
    for_each_tool hears_once '' USR1 ALRM INT TERM HUP WINCH
}

@test "a signal that the command handles does not end --repeat" {
    prec --repeat 2 sh -c 'trap ": >heard" USR1; rm -f heard; kill -USR1 $PPID; until [ -e heard ]; do :; done'
    equals "$(query '.runs | length')" 2
}

@test "a command that stops itself stops the job, and fg continues it" {
    needs python3
    stops_itself() {
        equals "$(at_terminal - "${TOOL[@]}" sh -c 'kill -TSTP $$; exit 7')" \
            $'stopped by SIGTSTP, prepared False\nstatus 7'
    }
    for_each_tool stops_itself
}

@test "Ctrl-Z lets the command prepare before the job stops" {
    needs python3
    prepares() {
        local script='trap ": >suspended; kill -STOP $$" TSTP; : >ready; until [ -e stop ]; do :; done; exit 7'
        equals "$(at_terminal Z "${TOOL[@]}" sh -c "$script")" $'stopped by SIGSTOP, prepared True\nstatus 7'
    }
    for_each_tool prepares
}

@test "a stopped command goes on when either it or the tool is continued" {
    continues() {
        start "${TOOL[@]}" sh -c 'echo $$ >pid; kill -STOP $$; : >ready; kill -STOP $$; exit 7'
        local tool=$! status=0
        eventually is_in_state T "$tool"
        kill -CONT "$tool"
        eventually test -e ready
        eventually is_in_state T "$(<pid)"
        eventually is_in_state T "$tool"
        kill -CONT "$(<pid)"
        wait "$tool" || status=$?
        equals "$status" 7
    }
    for_each_tool continues
}

@test "Ctrl-C ends a shell loop, unless the command handles it" {
    needs python3
    ends_loop() {
        local loop='for round in 1 2; do "$@"; : >stop; done'
        local busy=': >ready; until [ -e stop ]; do :; done'
        equals "$(at_terminal C bash -c "$loop" - "${TOOL[@]}" sh -c "$busy")" 'status -2'
        rm ready
        equals "$(at_terminal C bash -c "$loop" - "${TOOL[@]}" sh -c "trap 'exit 130' INT; $busy")" 'status 0'
    }
    for_each_tool ends_loop
}
