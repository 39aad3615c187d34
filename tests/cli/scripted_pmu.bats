#!/usr/bin/env bats
# The whole of prec and pcount on a made-up kernel, whose PMU behaves as physical ones do. The program that it
# plays is known exactly, so every report has a true answer. tests/pmu/script.h explains the scripts.
# shellcheck disable=SC2154 # bats sets $stderr

load common
load sysfs
load recording

CYCLES=1 MISSES=4 BRANCHES=5

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    printf 'int %s(int x) { return x + %d; }\n' first 1 second 2 third 3 >program.c
    echo 'int counter = 1; char table[4096];' >>program.c
    gcc -g -shared -fPIC -o program program.c
}

setup() {
    common_setup
    made_up_x86 0000
    made_up_pmu cpu 4
    online 0-1
}

online() { echo "$1" >sys/devices/system/cpu/online; }

# script LINE...: a run's at= may be first, second or third, the program's functions.
script() {
    local address name
    SCRIPTED_PMU=$(printf '%s\n' 'kernel release=6.16.0' "program path=$BATS_FILE_TMPDIR/program" "$@")
    while read -r address _ name; do
        SCRIPTED_PMU=${SCRIPTED_PMU//at=$name /at=0x$address }
    done < <(nm --defined-only "$BATS_FILE_TMPDIR/program")
    export SCRIPTED_PMU
}

# record [OPTION...] and count [OPTION...] leave what the tool said in $output.
record() { run -0 scripted_prec "$@" head -c 1; }
count() {
    scripted_pcount -o counts.json --format json "$@" head -c 1
    output=$(cat counts.json)
}

weight() { query "[.rows[] | select(.symbol == \"$1\").weight[${2:-0}]] | add // 0" -l; }
# The real command only waits, which is no news here.
warnings() { query '[.quality.warnings[] | select(contains("the command used only") | not)] | tojson' -l; }

# 60%, 30% and 10% of 3 billion cycles a second, for 201.4 ms.
SPLIT=('program rounds=20' 'run at=first us=6042 cycles=3000 instructions=6000 references=30 misses=3'
    'run at=second us=3021 cycles=3000 instructions=1500 references=30 misses=15'
    'run at=third us=1007 cycles=3000 instructions=3000 references=30 misses=3')

hybrid() {
    rm -r sys/bus/event_source/devices/cpu
    made_up_pmu cpu_core 4 cpus=0
    made_up_pmu cpu_atom 10 cpus=1
}

@test "on an honest PMU the shares and the total are the program's, with no warning" {
    script "${SPLIT[@]}"
    record
    between "$(share first)" 59 61
    between "$(share second)" 29 31
    between "$(share third)" 9 11
    between "$(query '.events[0].weight')" 603e6 605e6
    equals "$(query '.events[0].name')" cycles
    equals "$(warnings)" '[]'
}

@test "cycles are sampled at the asked rate from the first sample on, by the stated speed or a measured one" {
    script 'kernel release=6.1.0' 'pmu next_period=1' 'run at=first us=1000 cycles=3000' 'run at=second us=9000 cycles=3000'
    record -F 10000
    equals "$(query '.events[0] | [.samples, .weight / .samples] | @csv')" 99,300001
    between "$(share first)" 9 11

    mkdir -p sys/devices/system/cpu/cpu0/cpufreq
    echo 5000000 >sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq
    record -F 10000
    equals "$(query '.events[0] | .weight / .samples')" 500001
}

@test "where a sample reports the next period, start-up code gets the weight that an honest kernel gives it" {
    local runs=('run at=first us=100 instructions=3000' 'run at=second us=900 instructions=3000')
    weights() { echo "$(weight first) $(weight second)"; }
    script "${runs[@]}"
    record -e instructions
    local truth
    truth=$(weights)
    between "$(weight first)" 150000 300000

    script 'kernel release=6.15.9-arch1' 'pmu next_period=1' "${runs[@]}"
    record -e instructions
    equals "$(weights)" "$truth"

    # The same PMU under a release that is trusted shows what the correction is worth.
    script 'pmu next_period=1' "${runs[@]}"
    record -e instructions
    between "$(weight first)" 330000 1e9
}

@test "events that take turns at the counters are scaled, and the report says so" {
    script 'pmu counters=2' "${SPLIT[@]}" 'program rounds=60'
    record -e cycles,instructions:500003,cache-misses:503
    between "$(query '.events[0].weight') / 1812.6e6" 0.97 1.03
    between "$(query '.events[1].weight') / 2628.3e6" 0.97 1.03
    between "$(query '.events[2].weight') / 3.988e6" 0.97 1.03
    between "$(share first)" 57 63
    [[ $(warnings) =~ instructions\ had\ a\ hardware\ counter\ for\ only\ 6[67]%.*nmi_watchdog ]]
}

@test "an event that never gets a counter is told from one that never happens" {
    script 'pmu counters=0' "${SPLIT[@]}"
    record
    contains "$(warnings)" 'cycles never got a hardware counter'
}

@test "time on other CPUs is not mistaken for a missing counter" {
    script 'run at=first us=100000 cycles=3000' 'run at=second us=100000 cpu=1 cycles=3000'
    record --cpu 1
    between "$(weight second)" 299e6 300e6
    equals "$(weight first)" 0
    equals "$(warnings)" '[]'
}

@test "a sample that skids into the kernel goes to the user code that entered it" {
    script 'pmu skid=5' "${SPLIT[@]}"
    for stacks in '' --callgraph=fp; do
        record -e cycles:u -F 4000 $stacks
        equals "$(query '[.rows[].image] | unique | @csv' -l)" '"program"'
        between "$(share first)" 59 61
    done
}

@test "one with no user address gets a row that says what it is, and no advice to record as root" {
    script 'pmu skid=5 bare_skid=1' "${SPLIT[@]}"
    record -e cycles:u
    between "$(share '[skid]')" 19 21
    contains "$(warnings)" skid
    lacks "$(warnings)" root
}

@test "throttling is reported" {
    script 'kernel limit=2000' "${SPLIT[@]}"
    record -e cycles:100003
    contains "$(warnings)" 'the kernel throttled sampling'
}

@test "a limit that the kernel lowers between the runs of --repeat is followed" {
    script 'kernel later_limit=2000' "${SPLIT[@]}"
    record -e instructions,cycles --repeat 2
    contains "$output" 'sampling at 2000 Hz instead of 3989'
    between "$(query '.events[1].samples' run:1)" 800 805
    between "$(query '.events[1].samples' run:2)" 400 405
}

@test "both core types are sampled, and neither is taken for multiplexed" {
    hybrid
    script 'core type=4 cpu=0' 'core type=10 cpu=1' 'program rounds=10' \
        'run at=first us=10000 cycles=3000' 'run at=second us=10000 cpu=1 cycles=1000'
    record
    between "$(weight first)" 299e6 301e6
    between "$(weight second)" 99e6 101e6
    equals "$(warnings)" '[]'
}

@test "a ratio is taken over the cores that have both of its events" {
    hybrid
    script 'core type=4 cpu=0' "core type=10 cpu=1 lacks=$MISSES" 'program rounds=10' \
        'run at=first us=10000 references=100 misses=20' 'run at=first us=10000 cpu=1 references=300 misses=90'
    count -e cache-references,cache-misses
    equals "$(jq -c '[.events[].count, .events[1].rate]' <<<"$output")" '[40000000,2000000,20]'
    record -e cache-references:10000,cache-misses:10000
    equals "$(query '.rows[0] | .weight + [.cache_miss_percent] | @csv' -l)" 40000000,2000000,20
}

@test "only an event that is tied to an instruction is called precise" {
    script 'pmu precise=3' "${SPLIT[@]}"
    lands_late() {
        record -e "$1"
        pannotate --source -d "$BATS_FILE_TMPDIR" >listing
        contains "$(cat listing)" 'int first'
        grep -c 'land late' listing || true
    }
    equals "$(lands_late instructions:1000003)" 0
    equals "$(lands_late cache-misses:1009)" 1
    record -e cache-misses:1009:pp
    contains "$output" 'cache-misses is not tied to an instruction'
}

@test "an ordinary user's prec -g fits the locked memory of 16, 64 and 192 CPUs, and a smaller limit is named" {
    script 'kernel lock_kb=8192' 'run at=first us=1000 cycles=3000'
    for last in 15 63 191; do
        online "0-$last"
        record -g
        contains "$output" 'Next: prep'
        lacks "$output" 'smaller rings'
    done
    script 'kernel lock_kb=64' 'run at=first us=1000 cycles=3000'
    record -g
    contains "$output" 'using smaller rings (256'
}

@test "a generic event that the kernel does not know is opened by its name in sysfs" {
    rm -r sys/bus/event_source/devices/cpu
    made_up_pmu armv8_pmuv3_0 8 cpus=0-1 format/event=config:0-15 events/br_retired=event=0x0021
    script "pmu unknown=$BRANCHES" 'run at=first us=100000 branches=500'
    record -e branches:100000
    equals "$(weight first)" 50000000
    count -e branches
    equals "$(jq '.events[0].count' <<<"$output")" 50000000

    script "pmu unknown=$CYCLES" 'run at=first us=1000 cycles=3000'
    run -125 scripted_prec -e cycles head -c 1
    contains "$output" 'this CPU does not offer it'
}

@test "time in a virtual machine is counted by pcount, and prec says that it left it out" {
    script 'run at=first us=100000 cycles=3000' 'run at=second us=100000 guest=1 cycles=3000'
    record
    equals "$(weight second)" 0
    contains "$(warnings)" 'Virtual machines ran'
    count -e cycles
    equals "$(jq '.events[0].count' <<<"$output")" 600000000
}

@test "children that live for less than a period get their share, of a clock and of any fixed period" {
    script 'run at=first us=500 times=1500 child=1 cycles=3000 misses=10' 'run at=second us=750000 cycles=3000 misses=10'
    for event in cpu-clock cycles cycles:3000017 cache-misses:10007; do
        record -e "$event" -F 997
        # Each child still loses what it counted after its last dense sample.
        between "$(share first)" 42 51
        between "$(query '.events[0].samples')" 1290 1500
    done
}

@test "--data gives a precise memory event's objects, with latency and level" {
    local table counter
    table=0x$(nm "$BATS_FILE_TMPDIR/program" | awk '$3 == "table" { print $1 }')
    counter=0x$(nm "$BATS_FILE_TMPDIR/program" | awk '$3 == "counter" { print $1 }')
    # The sources are loads that hit in RAM and in L2.
    script 'pmu precise=2' 'program rounds=20' "run at=first us=3000 misses=10 data=$((table + 64)) latency=300 source=0x1042" \
        "run at=second us=1000 misses=10 data=$counter latency=14 source=0x442"
    local stacks
    for stacks in '' -g; do
        record --data -e cache-misses:1000:pp $stacks
        equals "$(query '[.rows[] | [.name, .offset, .weight[0], .level, .latency_cycles]] | tojson' --by data -d)" \
            '[["table","0x40",600000,"RAM",300],["counter","0x0",200000,"L2",14]]'
    done
    run -125 scripted_prec --data -e cycles:pp head -c 1
    contains "$output" 'those of cycles'
}
