#!/usr/bin/env bats
# prec --data on real programs. Each page fault is one sample, so every object has a true count.
# shellcheck disable=SC2154 # bats sets $stderr

load common
load recording

FAULTS=(--data -e page-faults:1)

setup() {
    common_setup
    needs_perf
}

# line_of MARK [FILE]: FILE:LINE of the workload's line that ends in that comment.
line_of() {
    local file=${2:-objects.c}
    echo "$file:$(grep -nE "(/\*|//) $1\b" "$ROOT/tests/workloads/$file" | cut -d: -f1)"
}

# touched KIND NAME PAGES [ARGUMENT...]: a block's edges share pages with its neighbours.
touched() {
    between "$(query "[.rows[] | select(.kind == \"$1\" and .name == \"$2\").samples[0]] | add" --by data "${@:4}")" \
        $(($3 - 3)) $(($3 + 10))
}

warnings() { query '.quality.warnings[]' --by data; }

@test "every kind of object is named, with the faults that it had" {
    workload objects
    run -3 --separate-stderr prec "${FAULTS[@]}" ./objects
    equals "$output" "done"
    touched global global 200
    touched heap "$(line_of WRAPPED)" 300
    touched heap "$(line_of TABLE) < $(line_of FIRST)" 400
    touched heap "$(line_of TABLE) < $(line_of SECOND)" 500
    touched heap "$(line_of EARLY)" 110
    touched heap "$(line_of LATE)" 120
    touched heap "$(line_of INHERITED)" 130
    touched anonymous '[anonymous]' 140 -i touch
    touched file "$PWD/mapped.bin" 70
    touched stack '[stack]' 80
    touched stack '[stack of worker]' 60
    equals "$(warnings)" ''
    contains "$(prep --by data)" 'touch(make_table(500), 500);'
    equals "$(query '[.rows[].samples[0]] | add' --by data)" "$(query '.events[0].samples')"
}

@test "data: selects in reports, listings, comparisons and archives, and -d gives offsets" {
    workload objects -no-pie
    # With whole copies of the stack, a busy machine could not keep up with every fault.
    run -3 prec -g --stack-size 1K "${FAULTS[@]}" ./objects
    between "$(query '.events[0].samples' "data:$(line_of TABLE)")" 898 906
    between "$(query '.events[0].samples' "data:$(line_of FIRST),mapped.bin")" 468 474
    equals "$(query '[.rows[].symbol] | join(" ")' --tree data:mapped.bin --focus main | grep -o ' main .*')" ' main read_file touch'
    contains "$(pannotate data:global 2>/dev/null | grep WRITES)" '100.000'
    local page
    page=$(printf '0x%x' $((50 * $(getconf PAGESIZE))))
    equals "$(query ".rows[] | select(.offset == \"$page\") | .samples[0]" --by data -d data:global)" 1
    run -1 prep data:globl
    contains "$output" 'Did you mean data:global?'

    prep --by data >expected
    prep --archive all.archive
    run -3 prec "${FAULTS[@]}" ./objects
    equals "$(query '.total | [.old.samples[0], .new.samples[0]] | @csv' --diff data:mapped.bin)" 70,70
    rm -r objects prec_data
    prep --by data all.archive | diff expected -
}

@test "blocks from new and the containers get the user's line" {
    needs g++
    local level
    for level in -O0 -O2; do
        g++ "$level" -g -o containers "$ROOT/tests/workloads/containers.cc"
        run -0 --separate-stderr prec "${FAULTS[@]}" ./containers
        equals "$output" caught
        touched heap "$(line_of VECTOR containers.cc)" 400
        touched heap "$(line_of UNIQUE containers.cc)" 300
        touched heap "$(line_of LIST containers.cc)" 224
        touched global grid::cells 100 data:cells
    done
}

@test "a static program keeps its globals, and is told why its heap has no names" {
    workload objects -static 2>/dev/null || skip "there is no static C library"
    run -3 prec "${FAULTS[@]}" ./objects
    touched global global 200
    equals "$(query '[.rows[] | select(.kind == "heap")] | length' --by data)" 0
    contains "$(warnings)" 'The heap blocks of objects count as [anonymous]'
}

@test "an attached program has all but its heap named, and is told so" {
    workload objects
    start ./objects go >out
    local program=$!
    eventually test -e ready
    begin_recording "${FAULTS[@]}" -p "$program"
    touch go
    wait "$RECORDER"
    touched global global 200
    touched file "$PWD/mapped.bin" 70
    touched stack '[stack of worker]' 60
    contains "$(warnings)" 'only a command that prec starts'
}

@test "without --data nothing is preloaded or stored, and an event without addresses is refused" {
    lacks "$(prec -e page-faults env 2>/dev/null)" heap.so
    workload objects
    run -3 prec -e page-faults:1 ./objects
    run -1 prep --by data
    contains "$output" 'prec --data'
    run -1 prep data:global
    contains "$output" 'prec --data'
    run -125 prec --data -e cpu-clock touch ran
    contains "$output" '--simulate=fast'
    [[ ! -e ran ]]
}

@test "the library changes no result, and leaves the user's own preloading in place" {
    workload allocating
    ./allocating 100000 >expected
    prec "${FAULTS[@]}" ./allocating 100000 >actual
    diff expected actual
    echo 'int theirs;' | gcc -shared -fPIC -xc -o theirs.so -
    ! ldd "$PREC_BUILD/bin/prec" | grep -q 'lib[at]san' || skip "a sanitizer wants to be loaded first"
    contains "$(LD_PRELOAD=./theirs.so prec "${FAULTS[@]}" printenv LD_PRELOAD)" heap.so:./theirs.so
}

@test "a program that is built with a sanitizer runs as it would" {
    workload objects -fsanitize=address 2>/dev/null || skip "AddressSanitizer is not installed"
    export ASAN_OPTIONS=detect_leaks=0
    ./objects >/dev/null || (($? == 3)) || skip "AddressSanitizer does not run here"
    run -3 --separate-stderr prec --data -e page-faults:100 ./objects
    equals "$output" "done"
}

@test "the program ends as it would if prec is killed, although its log fills up" {
    workload allocating
    touch go
    ./allocating 100000 go >expected 3>&-
    rm go ready
    begin_recording "${FAULTS[@]}" ./allocating 100000 go >actual
    eventually test -e ready
    kill -KILL "$RECORDER"
    touch go
    eventually grep -q end actual
    diff expected actual
}

@test "estimated misses fall on a global and on a heap block as the program spreads them" {
    needs_bursts
    gcc -O2 -g -o chaser "$ROOT/tests/compatibility/v1.1/chaser.c"
    prec --data --simulate=fast -e L1-dcache-misses ./chaser 10000
    [[ $(query '.events[0].weight') != null ]] || skip "no burst could be timed here"
    between "$(query '.rows[] | select(.name == "chaser.c:20").percent[0]' --by data)" 70 80
    between "$(query '.rows[] | select(.name == "table").percent[0]' --by data)" 20 30
}
