#!/usr/bin/env bats
# pcount, on the software events that every machine has. tests/vm has the hardware ones.
# shellcheck disable=SC2154 # bats sets $stderr

load common
load sysfs

# count OPTION... COMMAND...: leaves the JSON in counts.json.
count() { pcount --format json -o counts.json "$@"; }
field() { jq -c "$1" counts.json; }
has_counters() { readlink "/proc/$1"/fd/* | grep -q perf_event; }

@test "page faults are exact, across children, and agree with perf stat" {
    needs_perf
    workload faults
    count -e page-faults:u sh -c './faults 1000; ./faults 1000'
    local fewer
    fewer=$(field '.events[0].count')
    count -e page-faults:u sh -c './faults 6000; ./faults 6000'
    between "$(field ".events[0].count - $fewer")" 9985 10015

    perf stat -x, -o perf.csv -e page-faults:u sh -c './faults 6000; ./faults 6000' || skip "perf does not run here"
    between "$(field ".events[0].count - $(awk -F, '/page-faults/ { print $1 }' perf.csv)")" -15 15
}

@test "CPU time is that of all threads and children" {
    workload split
    count -e task-clock ./split 200
    between "$(field '.events[0].count / 1e6')" 195 300
    equals "$(field '.events[0] | [.name, .unit, .simulated, .rate_unit]')" '["task-clock","ns",false,"CPUs"]'
    equals "$(field '[.version, .regions]')" '[1,[]]'
}

@test "the command keeps stdout and its exit status" {
    run -3 --separate-stderr pcount sh -c 'echo hello; exit 3'
    equals "$output" hello
    contains "$stderr" page-faults
    contains "$stderr" 's elapsed'
    # shellcheck disable=SC2016 # for the inner shell
    run -143 pcount sh -c 'kill $$'
    run -127 env PATH=/usr/bin "$PREC_BUILD/bin/pcount" no-such-command
    contains "$output" 'command not found'
    touch plain
    run -126 pcount ./plain
}

@test "JSON on stderr parses, with its warnings inside" {
    pcount --format json -e page-faults,node-prefetch-misses true 2>counts.json
    equals "$(field '.events | length')" 2
    equals "$(field '(.warnings | length > 0) == (.events[1].count == null)')" true
}

@test "an absent event is absent in every format, and the way out is named" {
    needs_no_pmu
    run -0 pcount -e PAPI_L1_DCM,cycles,page-faults true
    [[ $output =~ PAPI_L1_DCM\ +absent ]]
    contains "$output" 'no hardware counters'
    contains "$output" 'Try: pcount --simulate -e L1-dcache-misses true'
    count -e cycles true
    equals "$(field '.events[0] | [.count, (.absent | type)]')" '[null,"string"]'
    contains "$(pcount -o - --format csv -e cycles true)" 'cycles,,events,absent,'
    equals "$(pcount -o - -b -e cycles true)" 'cycles,absent,0.00'
    run -125 pcount -e cycles -p $$
    contains "$output" 'nothing can be counted'
}

@test "where perf_event_open is forbidden, the command's rusage stands in" {
    workload faults
    without_perf pcount --format json -o counts.json -e page-faults,cpu-migrations ./faults 5000
    between "$(field '.events[0].count')" 5000 5600
    equals "$(field '[.events[0].from_rusage, .events[1].count]')" '[true,null]'
    contains "$(field .warnings)" seccomp
}

@test "an ordinary user is told what was counted in user mode only" {
    needs_perf
    (($(cat /proc/sys/kernel/perf_event_paranoid) == 2)) || skip "perf_event_paranoid is not 2"
    run -0 as_user pcount -e page-faults,context-switches,cpu-migrations sleep 0.01
    [[ $output =~ page-faults.*\(user\ mode\ only\) ]]
    [[ $output =~ context-switches\ +[1-9].*\(from\ rusage\) ]]
    [[ $output =~ cpu-migrations\ +absent ]]
    contains "$output" 'perf_event_paranoid=1'
    run -125 as_user pcount -s --duration 10ms
    contains "$output" 'perf_event_paranoid=0'
}

@test "--repeat gives the mean and the deviation, and stops at a failure" {
    workload faults
    echo 0 >pages
    # shellcheck disable=SC2016 # for the inner shell
    count --repeat 3 -e page-faults sh -c 'read -r n <pages; echo $((n + 2000)) >pages; exec ./faults $((n + 1))'
    equals "$(field '.runs | length')" 3
    between "$(field '.events[0].count - ([.runs[].counts[0]] | add / 3)')" -0.5 0.5
    between "$(field '.events[0].stddev')" 1970 2030
    contains "$(pcount -o - --repeat 2 true)" '+-'
    run -1 pcount --repeat 3 false
    contains "$output" 'stopped after run 1 of 3'
}

@test "intervals add up to the total" {
    needs_perf
    workload spin
    count -i 30 -e task-clock ./spin 150
    between "$(field '.intervals | length')" 2 1000
    equals "$(field '[.intervals[].counts[0]] | add')" "$(field '.events[0].count')"
    equals "$(field '.intervals[1].start_ns')" "$(field '.intervals[0].end_ns')"
}

@test "after N intervals counting stops, and the command is waited for" {
    needs_perf
    # shellcheck disable=SC2016 # for the inner shell
    run -4 pcount -o out -b -i 10ms:2 -e task-clock sh -c \
        'until [ "$(grep -c ^timestamp, out)" -ge 2 ]; do sleep 0.02; done; sleep 0.05; exit 4'
    equals "$(grep -c '^timestamp,' out)" 2
    equals "$(grep -c '^task-clock,[0-9]*,100.00$' out)" 2
}

@test "-p counts every thread, -r only those named, and -t keeps them apart" {
    needs_perf
    workload split
    start ./split 600000
    local pid=$! sleeper
    eventually sh -c "grep -q worker /proc/$pid/task/*/comm"
    STARTED+=("$(pgrep -P "$pid")")
    eventually grep -q sleeper /proc/"$pid"/task/*/comm
    count -t -p "$pid" --duration 500ms -e task-clock
    equals "$(field '[.threads[].name] | sort')" '["sleeper","split","worker"]'
    equals "$(field '[.threads[].counts[0]] | add')" "$(field '.events[0].count')"
    between "$(field '.threads[] | select(.name == "worker").counts[0]')" 1 1e10
    sleeper=$(field '.threads[] | select(.name == "sleeper").tid')
    count -r "$sleeper" --duration 50ms -e task-clock
    equals "$(field '.events[0].count')" 0
}

@test "-p ends with the process, or at a signal" {
    needs_perf
    start sleep 60
    local target=$!
    start pcount -p "$target" -e task-clock >ended 2>began
    local counter=$!
    eventually has_counters "$counter"
    kill "$target"
    wait "$counter"
    contains "$(cat ended)" 'Counts for pid'

    start sleep 60
    start pcount -p $! -e task-clock >out 2>err
    counter=$!
    eventually grep -q Ctrl-C err
    kill -TERM "$counter"
    wait "$counter"
    contains "$(cat out)" task-clock
}

@test "-s counts every CPU, and -C some" {
    needs_perf system
    count -s -c --duration 50ms -e cpu-clock
    equals "$(field '.cpus | length')" "$(getconf _NPROCESSORS_ONLN)"
    between "$(field '[.cpus[].counts[0]] | min')" 45e6 1e10
    run -0 pcount -o - -C 0 -c -b -e cpu-clock true
    [[ $output =~ ^0,cpu-clock,[0-9]+,100.00$ ]]
}

@test "a device's scale and unit come from sysfs" {
    needs_perf system
    workload faults
    made_up_pmu meter 1 events/pages=config=2 events/pages.scale=0.5 events/pages.unit=pairs
    count -e meter/pages/ ./faults 100
    equals "$(field '.events[0] | [.amount * 2 == .count, .amount_unit]')" '[true,"pairs"]'
}

@test "regions get a table, with their names kept as text" {
    needs_perf
    workload regions -O0 -I"$PREC_BUILD/include" "$PREC_BUILD/lib/libprec.a"
    count --repeat 2 -e page-faults:u ./regions nested
    equals "$(field '.regions[] | select(.name == "inner") | .calls')" 3
    between "$(field '.regions[] | select(.name == "inner") | .counts[0]')" 300 305
    contains "$(pcount -o - -e page-faults ./regions nested)" 'Region inner, 3 calls:'
    contains "$(pcount -o - -e page-faults ./regions names $'=a,"b\e')" 'Region =a,"b\x1b, 1 call:'
    contains "$(pcount -o - --format csv -e page-faults ./regions names '=a,"b')" ",region,,\"'=a,\"\"b\",1,"
}

@test "wrong calls name the cause" {
    refused() {
        run -125 pcount "${@:2}"
        contains "$output" "$1"
    }
    refused 'give a command'
    refused 'Did you mean page-faults?' -e pagefaults true
    refused 'have no COUNT' -e cycles:100000 true
    refused 'for sampling' -e ptrace-clock true
    refused 'one mode' -e task-clock:u true
    refused 'always be 0' -e cs:u true
    refused 'needs -p or -r' -t true
    refused 'needs -s or -C' -c true
    refused 'go alone' -p $$ true
    refused 'no running process' -p 99999999
    refused 'no running thread' -r 99999999
    refused 'at least' -i 0 true
    refused 'needs a command' --repeat 2 -s
    refused 'needs --simulate' --cache D1=32K,8,64 true
    refused 'start to end' --simulate -s
    refused 'cannot write' -o missing/file true
    refused 'No space left' -o /dev/full true
}
