#!/usr/bin/env bats
# Files that a release wrote give the same report in every later one. The samples are of x86-64 code.

load common

# same_report VERSION FILE REPORT
same_report() {
    [[ $(uname -m) == x86_64 ]] || needs x86_64-linux-gnu-objdump
    "$ROOT/tests/compatibility/reports" "$2" >actual
    # Release 1.0 wrote the smallest shares with an exponent. They are now decimals of the same width.
    awk '{
        while (match($0, /[0-9]\.[0-9]e-0[0-9]/))
            $0 = substr($0, 1, RSTART - 1) sprintf("%7.4f", substr($0, RSTART, RLENGTH)) substr($0, RSTART + RLENGTH)
        print
    }' "$ROOT/tests/compatibility/$1/$3" | diff - actual
}

@test "version 1: a sampled recording with stacks, two events and two runs" {
    cp -r "$ROOT"/tests/compatibility/v1/{sampled.prec*,matmul.c} .
    same_report v1 sampled.prec sampled.report
}

@test "version 1: a simulated recording" {
    cp -r "$ROOT"/tests/compatibility/v1/{simulated.prec*,matmul.c} .
    same_report v1 simulated.prec simulated.report
}

@test "version 1: an archive, with nothing beside it" {
    cp "$ROOT/tests/compatibility/v1/sampled.archive" .
    same_report v1 sampled.archive sampled.report
}

@test "version 1: a recording can be appended to" {
    cp -r "$ROOT"/tests/compatibility/v1/sampled.prec* .
    workload spin
    prec --append -o sampled.prec ./spin 50
    equals "$(prep --format json sampled.prec | jq -c '[(.runs | length), .quality.complete]')" '[3,true]'
}

# same_additions FILE REPORT
same_additions() {
    "$ROOT/tests/compatibility/v1.1/reports" "$1" | diff "$ROOT/tests/compatibility/v1.1/$2" -
}

@test "version 1.1: a recording of elapsed time" {
    cp -r "$ROOT"/tests/compatibility/v1.1/waits.prec* .
    same_additions waits.prec waits.report
}

@test "version 1.1: its archive, with nothing beside it" {
    cp "$ROOT/tests/compatibility/v1.1/waits.archive" .
    same_additions waits.archive waits.report
}

@test "version 1.1: script frames and a process" {
    cp "$ROOT/tests/compatibility/v1.1/script.prec" .
    same_additions script.prec script.report
}

@test "version 1.1: estimates and the data that they fall on" {
    cp -r "$ROOT"/tests/compatibility/v1.1/estimates.prec* .
    same_additions estimates.prec estimates.report
    mkdir apart && cd apart
    cp "$ROOT/tests/compatibility/v1.1/estimates.archive" .
    same_additions estimates.archive estimates.report
}
