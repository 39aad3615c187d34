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
