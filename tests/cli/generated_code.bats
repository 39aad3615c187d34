#!/usr/bin/env bats
# Code that no file backs: jitdump, copies of a binary's own text, and the flags for runtimes.
# shellcheck disable=SC2016 # scripts for sh -c

load common
load names
load stacks

setup() {
    common_setup
    needs_perf
}

teardown() {
    touch stop
    common_teardown
}

@test "jitdump: names follow code that is replaced or moved, with lines, instructions and callers" {
    needs_dwarf_walker
    workload dumping_jit
    seq 30 | sed 's/^/statement /' >script.txt
    record -g ./dumping_jit 150 flushed
    rm jit-*.dump
    between "$(share first)" 27 39
    between "$(share second)" 59 72
    equals "$(prep --lines --format json | jq -r '.rows[] | select(.percent[0] > 20) | "\(.symbol) \(.line)"' | xargs)" \
        "second 21 first 11"
    between "$(stack_share ';main;run;first$')" 20 39
    equals "$(stack_share ';main;(first|second)')" 0
    prep --archive saved.tar >/dev/null
    local input
    for input in prec_data/current.prec saved.tar; do
        run -0 --separate-stderr pannotate -a -i first "$input"
        [[ $output =~ dec\ +%rax|subs[[:space:]]+x0 ]] || fail "the loop is not in: $output"
    done
    contains "$(pannotate -s -i second)" "statement 21"
}

@test "jitdump: records that reach the file late never give a sample the wrong name" {
    needs_dwarf_walker
    workload dumping_jit
    record ./dumping_jit 500 buffered
    between "$(share first)" 20 35
    between "$(share second)" 52 68
}

@test "jitdump: where it breaks off, as .NET's does, the perf map takes over" {
    needs_dwarf_walker
    workload dumping_jit
    prec -e cpu-clock:u ./dumping_jit 100 broken >map_path 2>/dev/null
    rm "$(cat map_path)"
    between "$(share first)" 33 53
    between "$(share mapped)" 33 53
}

has_enough_samples() { [[ $(prep -l --format json 2>/dev/null | jq '.events[0].samples >= 100') == true ]]; }

# expect_copy_named PREC ARGUMENT...: records until ./mover has been seen at work, however busy the machine is.
expect_copy_named() {
    rm -rf stop prec_data
    start prec -e cpu-clock:u -g "$@" >/dev/null 2>&1
    local recorder=$!
    eventually has_enough_samples
    touch stop
    wait "$recorder"
    equals "$(prep -l --format json | jq -r '.rows[0] | "\(.image) \(.symbol)"')" "mover travel"
    between "$(stack_share '^_start;.*;main;travel$')" 80 100
}

@test "code that a program has copied from itself keeps its names and callers" {
    needs_dwarf_walker
    needs_ptrace
    workload mover
    expect_copy_named ./mover function stop
    expect_copy_named ./mover text stop
}

@test "so does text that was replaced by a copy before prec attached" {
    needs_dwarf_walker
    needs_ptrace any
    workload mover
    start ./mover in-place stop >said
    local mover=$!
    eventually test -s said
    contains "$(grep ' r.x' "/proc/$mover/maps")" libc
    lacks "$(grep ' r.x' "/proc/$mover/maps")" /mover
    expect_copy_named -p "$mover"
}

@test "--runtime-flags adds to the environment, and without it nothing changes" {
    export NODE_OPTIONS=--no-warnings DOTNET_PerfMapEnabled=3
    unset JAVA_TOOL_OPTIONS
    local show='echo "$NODE_OPTIONS|${JAVA_TOOL_OPTIONS-unset}|$DOTNET_PerfMapEnabled"'
    equals "$(prec sh -c "$show" 2>/dev/null)" '--no-warnings|unset|3'
    run -0 --separate-stderr prec --runtime-flags sh -c "$show"
    [[ $output == '--perf-basic-prof '*' --no-warnings|'*-XX:+DumpPerfMapAtExit*'|3' ]] || fail "$output"
    unset DOTNET_PerfMapEnabled
    equals "$(prec --runtime-flags printenv DOTNET_PerfMapEnabled 2>/dev/null)" 1
}

@test "the notice on unnamed generated code gives the flags of its runtime" {
    needs_dwarf_walker
    workload dumping_jit
    # A dump under another name is not read.
    sed -i 's/jit-%d/log-%d/' dumping_jit
    local pair
    for pair in java:-XX:+DumpPerfMapAtExit node:--perf-basic-prof dotnet:DOTNET_PerfMapEnabled=1 other:/tmp/perf-PID.map; do
        cp dumping_jit "${pair%%:*}"
        record "./${pair%%:*}" 15 flushed
        contains "$(warnings)" "${pair#*:}"
        contains "$(warnings)" --runtime-flags
    done
}
