#!/usr/bin/env bats
# More samples than one thread can take: from many CPUs, and while the recorder gets too little of its own.

load common
load recording

@test "the samples of 64 CPUs give the same recording whether one thread unwinds them or five" {
    needs_perf user
    case $(uname -m) in x86_64 | aarch64) ;; *) skip "stacks are not unwound on $(uname -m)" ;; esac
    replay 64 8000 gcc -O2 -D_GNU_SOURCE -I"$ROOT" -S -o /dev/null "$ROOT/format/writer.c" >stages.json
    between "$(jq 'select(.name == "serial") | .unwound_ahead' stages.json)" 0 0
    between "$(jq 'select(.name == "spread") | .unwound_ahead' stages.json)" 100 1e9
    for file in serial spread; do
        prep --format folded "$file.prec" >"$file.txt" 2>&1
        prep --format callgrind "$file.prec" 2>&1 | grep -v "$file" >>"$file.txt"
        stat -c %s "$file.prec" >>"$file.txt"
    done
    grep -q ';main;' serial.txt
    cmp serial.txt spread.txt
}

@test "a recorder that falls behind thins its samples, says so, and keeps shares and totals" {
    needs_perf user
    needs python3
    case $(uname -m) in x86_64 | aarch64) ;; *) skip "stacks are not copied on $(uname -m)" ;; esac
    workload stampede
    local ended=0
    # shellcheck disable=SC2094 # the helper only waits for the file to fill
    python3 "$ROOT/tests/workloads/hold_main_thread.py" prec_data/current.prec truth \
        prec -e cpu-clock -F 2000 -g ./stampede 1 1500 >truth 2>prec.log || ended=$?
    ((ended != 77)) || skip "ptrace is forbidden here"
    equals "$ended" 0
    (($(query .quality.lost) < 30)) || skip "this machine is so busy that the rings overflowed"
    contains "$(cat prec.log)" "to keep up"
    contains "$(query .quality.warnings)" "prec fell behind"
    between "$(query '.events[0].samples')" 1000 2400
    between "$(query '.rows[] | select(.symbol == "run") | .total_weight[0] / 1e6' -l)" 1350 1650
    # Without the weights, late would lose most of its share.
    between "$(query '.rows[] | select(.symbol == "early") | .total_percent[0]' -l)" 72 78
}
