#!/usr/bin/env bats
# prec --compare, on real programs.
# shellcheck disable=SC2016,SC2154 # scripts for sh -c; run sets stderr

load common
load recording

@test "after a warm-up the commands alternate in a balanced order, and a verdict follows" {
    run --separate-stderr -0 prec --compare --repeat 4 'printf A' "printf 'B'"
    equals "$output" ABABBABAAB
    contains "$stderr" "pair 1 of 4"
    contains "$stderr" "Old: prec_data/previous.prec, 4 paired runs of printf A"
    contains "$stderr" "New: prec_data/current.prec, 4 paired runs of printf B"
    contains "$stderr" "Wall time per run: "
    contains "$stderr" "recorded 4 pairs of runs"
    equals "$(query .noise --diff)" pairs
}

@test "without --repeat it chooses an even number of pairs" {
    prec --compare 'sleep 0.1' 'sleep 0.1' -d elsewhere 2>log
    contains "$(<log)" "Old: elsewhere/previous.prec"
    local pairs
    pairs=$(query .new_runs --diff --session-dir elsewhere)
    between "$pairs" 6 100
    equals $((pairs % 2)) 0
}

@test "the function that does less work is named, and the gate sees the opposite change" {
    needs_perf
    workload compared
    run -0 prec -g --stack-size 2K -F 2000 --compare './compared 60 20' './compared 10 20' --repeat 10
    contains "$output" "The change lies in parse, called from main"
    run -0 prep --diff --fail-over 5 --strict
    run -3 prep --diff session:current session:previous --fail-over 5
}

@test "peak memory is the command's own" {
    needs python3
    prec --compare --repeat 2 true 'python3 -c "b = b\"x\" * (200 << 20)"' 2>log
    grep -E '^Peak memory: (at most )?[0-9.]+MiB -> 2[0-9][0-9]\.[0-9]MiB' log
}

@test "no shell sees the words" {
    run --separate-stderr -0 prec --compare --repeat 1 'printf [%s] $HOME "a b" > out;' true
    equals "$output" '[$HOME][a b][>][out;][$HOME][a b][>][out;]'
    contains "$stderr" 'no shell runs the old command, so its $ is passed on as it is'
    [[ ! -e "out;" && ! -e out ]]
}

@test "every run reads a file on stdin from its start" {
    echo text >input
    run --separate-stderr -0 prec --compare --repeat 2 cat cat <input
    equals "${lines[*]}" "text text text text text text"
}

@test "a crash ends the comparison, is left out, and fails the gate" {
    echo 'echo >>count; [ "$(wc -l <count)" -lt 4 ] || kill -KILL $$' >flaky
    run -137 prec --compare --repeat 10 true 'sh flaky'
    contains "$output" "stopped after 3 pairs"
    contains "$output" "2 paired runs (1 left out)"
    run -1 prep --diff --fail-over 5
    contains "$output" "run 3 of prec_data/current.prec crashed or was killed (signal 9"
}

@test "a run that prec was told to stop is left out, even if it exits well" {
    echo 'echo >>count; [ "$(wc -l <count)" -lt 4 ] && exit
        trap "exit 0" TERM; touch ready; while :; do sleep 0.05; done' >patient
    start prec --compare --repeat 10 true 'sh patient' 2>log
    local recorder=$! status=0
    eventually test -e ready
    kill -TERM "$recorder"
    wait "$recorder" || status=$?
    equals "$status" 143
    contains "$(<log)" "run 3 of prec_data/current.prec was interrupted"
    equals "$(query '[.noise, .new_runs] | @csv' --diff)" '"pairs",2'
}

@test "commands that exit differently are recorded, and fail the gate" {
    run -1 prec --compare --repeat 2 true false
    contains "$output" "the old command exited with status 0 and the new one with 1"
    run -1 prep --diff --fail-over 5
    contains "$output" "the new one with 1"
}

@test "a wrong call or a missing command leaves the recordings untouched" {
    prec true
    prec true
    local before
    before=$(find prec_data -type f -exec cksum {} + | sort)
    contains "$before" previous.prec
    refused() {
        run -125 prec --compare "${@:2}"
        contains "$output" "$1"
    }
    refused "two commands, each in quotes" true
    refused "two commands, each in quotes" ./old input ./new input
    refused "the new command into words: a ' is not closed" true "echo 'a"
    refused "the old command into words: it is empty" '' true
    refused "leave out --append" --append true true
    refused "leave out --duration" --duration 1s true true
    refused "in place of --name" --name base true true
    run -127 prec --compare true ./missing
    contains "$output" "cannot run ./missing"
    equals "$(find prec_data -type f -exec cksum {} + | sort)" "$before"
}

@test "a simulation takes one pair and no warm-up" {
    needs valgrind
    workload compared
    run -0 prec --simulate -e instructions --compare './compared 1 1' './compared 2 1'
    lacks "$output" warming
    contains "$output" "recorded 1 pair of runs"
    run -3 prep --diff --fail-over 5
}
