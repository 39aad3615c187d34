#!/usr/bin/env bats
# libprec: regions under pcount, real and simulated, and pauses under prec.
# shellcheck disable=SC2154 # run sets stderr

load common

SIMULATE=(--simulate --cache 'D1=32K,8,64' --cache 'LL=1M,16,64')

setup() {
    common_setup
    SHARED=(-I"$PREC_BUILD/include" -L"$PREC_BUILD/lib" "-Wl,-rpath,$PREC_BUILD/lib" -lprec)
    workload regions -O0 "${SHARED[@]}"
}

# count [PCOUNT ARGUMENT...]: leaves the results in counts.json.
count() {
    run -0 pcount --format json -o counts.json "$@"
}

# region NAME [KEY]: its count of the first event, or that key.
region() {
    jq --arg name "$1" ".regions[] | select(.name == \$name) | ${2:-.counts[0]}" counts.json
}

# The workload's unit of work is one page fault, and 1,000 steps of a loop.
real() {
    needs_perf
    METER=(-e page-faults) UNIT=1 SLACK=15
}

simulated() {
    needs valgrind
    METER=("${SIMULATE[@]}" -e branches) UNIT=1002 SLACK=3000
}

# has NAME CALLS UNITS
has() {
    equals "$1 $(region "$1" .calls)" "$1 $2"
    between "$(region "$1")" $(($3 * UNIT)) $(($3 * UNIT + SLACK))
}

nests_repeats_and_overlaps() {
    count "${METER[@]}" ./regions nested
    has outer 1 400
    has inner 3 300
    has recursive 2 200
    has first 1 200
    has overlapping 1 300
}

counts_each_thread_and_process_alone() {
    # Starting a thread counts too, and costs most where the C library has a separate libpthread.
    SLACK=$((SLACK * 8))
    count "${METER[@]}" ./regions threads
    has main 1 200
    has worker 3 300
    count "${METER[@]}" ./regions fork
    has parent 1 100
    has child 1 200
    lacks "$output" Region
}

reports_unbalanced_calls_and_survives_a_crash() {
    count "${METER[@]}" ./regions unbalanced
    has sound 1 100
    equals "$(jq '.regions | length' counts.json)" 1
    contains "$output" '"never begun" was ended 1 time without'
    contains "$output" '"never ended" was begun 1 time without'
    contains "$output" NULL
    ulimit -c 0
    run -134 pcount --format json -o counts.json "${METER[@]}" ./regions crash
    has before 1 100
    contains "$output" '"fatal" was begun'
}

@test "real regions nest, repeat and overlap" { real; nests_repeats_and_overlaps; }
@test "simulated regions nest, repeat and overlap" { simulated; nests_repeats_and_overlaps; }
@test "real regions count each thread and process alone" { real; counts_each_thread_and_process_alone; }
@test "simulated regions count each thread and process alone" { simulated; counts_each_thread_and_process_alone; }
@test "real regions survive unbalanced calls and a crash" { real; reports_unbalanced_calls_and_survives_a_crash; }
@test "simulated regions survive unbalanced calls and a crash" { simulated; reports_unbalanced_calls_and_survives_a_crash; }

@test "a second pass hits the cache over 200 lines, and misses it over 1000" {
    needs valgrind
    count "${SIMULATE[@]}" -e L1-dcache-misses ./regions second-pass 200
    between "$(region 'second pass')" 0 20
    count "${SIMULATE[@]}" -e L1-dcache-misses ./regions second-pass 1000
    between "$(region 'second pass')" 980 1020
}

@test "an empty loop counts its own 30,000 instructions, and the library's stay out" {
    needs valgrind
    [[ $(uname -m) == x86_64 ]] || skip 'the count is that of x86-64'
    count "${SIMULATE[@]}" -e instructions ./regions loop
    between "$(region loop)" 29900 30100
    between "$(region empty)" 0 10
    workload regions -O0 -static "${SHARED[@]}"
    count "${SIMULATE[@]}" -e instructions ./regions loop
    between "$(region loop)" 29900 30100
    count "${SIMULATE[@]}" -e instructions ./regions many-calls 1000
    equals "$(region inner .calls)" 1000
    between "$(region inner)" 0 5000
    between "$(region outer)" 1000 10000
}

@test "an empty loop counts its own instructions on this machine's counters" {
    needs_perf cycles
    [[ $(uname -m) == x86_64 ]] || skip 'the count is that of x86-64'
    count -e instructions:u ./regions loop
    between "$(region loop)" 29900 30100
}

@test "a program that closes every descriptor keeps its own files, and loses only the open region" {
    real
    count "${METER[@]}" ./regions close-all "$ROOT/Makefile"
    has after 1 100
    equals "$(region across)" null
    contains "$output" "closed libprec's descriptors"
}

@test "regions go on after a raw fork, after an exec, and for an ordinary user" {
    real
    if [[ $(uname -m) == x86_64 ]]; then
        count "${METER[@]}" ./regions fork raw
        has child 1 200
    fi
    workload regions -O0 -static "${SHARED[@]}"
    run -0 as_user pcount --format json -o user.json "${METER[@]}" sh -c './regions nested; exec ./regions nested'
    cp user.json counts.json
    has inner 6 600
}

@test "names stay text, long ones are cut, and too many are reported" {
    real
    run -0 pcount "${METER[@]}" ./regions names $'\e[31mred'
    contains "$output" '\x1b[31mred'
    contains "$output" 'no room for 14 calls'
    count "${METER[@]}" ./regions names "$(printf '%0300d' 0)"
    equals "$(jq -r '.regions[0].name' counts.json)" "$(printf '%0256d...' 0)"
    equals "$(jq '.regions | length' counts.json)" 1024
}

@test "outside the tools, and with a stale variable, the calls do nothing" {
    for way in nested threads fork unbalanced; do
        run -0 ./regions $way
        equals "$output" ''
    done
    for stale in '' nonsense 2147483647:1; do
        PREC_CHANNEL_V1=$stale ./regions unbalanced
    done
    needs valgrind
    count "${SIMULATE[@]}" -e instructions env -u PREC_CHANNEL_V1 ./regions many-calls 0
    without=$(jq '.events[0].count' counts.json)
    count "${SIMULATE[@]}" -e instructions env -u PREC_CHANNEL_V1 ./regions many-calls 100000
    equals "$(jq '.regions | length' counts.json)" 0
    between "($(jq '.events[0].count' counts.json) - $without) / 200000" 1 20
}

@test "the library needs libc alone and exports four functions" {
    library=$PREC_BUILD/lib/libprec.so
    contains "$(readelf -d "$library")" '[libprec.so.1]'
    equals "$(readelf -d "$library" | grep NEEDED | grep -cvE 'libc\.so|libpthread\.so|ld-linux')" 0
    equals "$(nm -D --defined-only "$library" | awk '{print $3}' | xargs)" \
        'prec_pause prec_region_begin prec_region_end prec_resume'
    equals "$(nm -g --defined-only "$PREC_BUILD/lib/libprec.a" | awk 'NF == 3 && $3 !~ /^(prec_|__x86|DW)/')" ''
}

@test "the header serves C89 and C++, and the dynamic linker's work is in no region" {
    needs valgrind g++ clang clang++
    cat >use.c <<'END'
#include <prec.h>
int main(void) { prec_resume(); prec_region_begin("a"); prec_region_end("a"); prec_pause(); return 0; }
END
    for compiler in 'gcc -std=c89' 'clang -std=c89' 'g++ -x c++' 'clang++ -x c++'; do
        # shellcheck disable=SC2086 # a compiler is several words
        $compiler -Wall -Wextra -pedantic -Werror -o use use.c "${SHARED[@]}" -Wl,-z,lazy
        count "${SIMULATE[@]}" -e instructions ./use
        between "$(region a)" 0 10
    done
}

# recorded [PREC ARGUMENT...]: which of the four phases of the workload have samples.
recorded() {
    prec "$@" ./regions pauses 2>said
    prep -l --format json 2>/dev/null |
        jq -r '[.rows[].symbol | select(IN("before", "during", "between", "after"))] | sort | join(" ")'
}

obeys_pauses() {
    equals "$(recorded "$@")" 'after before during'
    equals "$(recorded --paused "$@")" 'after during'
    run prec --paused "$@" ./regions loop
    contains "$output" prec_resume
    run prep --info
    contains "$output" 'must call libprec'
}

@test "pauses limit a recording by perf events" { needs_perf; obeys_pauses -e cpu-clock; }
# On a busy machine, ptrace-clock may find no safe moment in a phase.
@test "pauses limit a recording by ptrace" { allow_retries; obeys_pauses -e ptrace-clock; }
@test "pauses limit a simulation" { needs valgrind; obeys_pauses "${SIMULATE[@]}" -e instructions; }
