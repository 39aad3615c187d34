#!/usr/bin/env bats
# prec and pcount --simulate=fast, on programs whose misses are known. A busy machine gives few bursts, so the
# tolerances are wide: tests/bench/cache_accuracy.py measures the accuracy.
# shellcheck disable=SC2154 # bats sets $stderr

load common
load recording
load stacks

FAST=(--simulate=fast '--cache=D1=32K,8,64' '--cache=LL=8M,16,64')

setup() {
    common_setup
    [[ $BATS_TEST_DESCRIPTION != *refused* ]] || return 0
    needs_bursts
    needs_ptrace
    needs_perf
}

# children_of PID NAME
children_of() { pgrep -P "$1" -x "$2"; }

# find_worker PID [EARLIER]: sets $worker to the replay helper's worker under this prec, once it is confined and is
# not that earlier one, and $worker_status to what /proc says of it.
find_worker() {
    local helper
    helper=$(children_of "$1" replay) && worker=$(children_of "$helper" replay) && [[ $worker != "${2:-}" ]] &&
        worker_status=$(cat "/proc/$worker/status") && grep -q '^Seccomp:.2' <<<"$worker_status"
}

is_paused() { grep -q '^State:.t' "/proc/$1/status"; }
is_gone() { ! grep -qs '^State:.[^Z]' "/proc/$1/status"; }

@test "the matrix example misses at its inner line, its last level gets no number, and --diff sees the fix" {
    example -DN=1000
    run -0 --separate-stderr prec "${FAST[@]}" --name before ./matmul
    equals "$output" "$(./matmul)"
    [[ $stderr =~ pauses?\ of\ .*\ at\ most.*no\ number\ for\ cache-misses.*--simulate\ counts ]]
    equals "$(query '.rows[0].text | ltrimstr("                ")' --lines session:before)" 'c[i][j] += a[i][k] * b[k][j];'
    between "$(query '.rows[0].percent[0]' --lines session:before)" 90 100
    between "$(query '.events[0].weight / 500000000' session:before)" 0.4 2
    contains "$(prep session:before 2>/dev/null)" 'D1 32 KiB, 8-way'

    example -DN=1000 -DROW_ORDER
    # One long pause and its rest can leave most of so short a run without a burst. In one run of four, that is allowed.
    prec "${FAST[@]}" --repeat 4 ./matmul
    run -0 --separate-stderr prep --diff session:before session:current event:L1-dcache-misses
    [[ $output =~ less\ +mat_mul ]] || fail "$output"
}

@test "stacks follow the calls within a burst, in each thread of a child, for an ordinary user" {
    workload misses
    (($(cat /proc/sys/kernel/perf_event_paranoid) <= 2)) || skip "perf_event_open is forbidden to ordinary users"
    as_user prec "${FAST[@]}" -g -e L1-dcache-misses sh -c './misses threads 120; true'
    prep --format folded >stacks
    under() { awk -v name=";callers;$1;sweep " 'index($0, name) { sum += $NF } END { print sum + 0 }' stacks; }
    between "$(under thrice) / ($(under thrice) + $(under once))" 0.65 0.85
    equals "$(query '[.rows[] | select(.percent[0] > 10)] | length' --by thread)" 2
    equals "$(query .quality.cut_stacks -l)" 0
    between "$(query '[.rows[] | select(.weight[0] > 0)] | length' --by time=10ms)" 2 1000
}

@test "pcount gives estimates with intervals, and last-level misses of data that does not fit" {
    workload misses
    pcount --simulate=fast --cache LL=1M,16,64 --format json -o counts.json ./misses list 75
    of() { jq ".events[] | select(.name == \"$1\") | $2" counts.json; }
    between "$(of cache-misses .count) / $(of L1-dcache-misses .count)" 0.7 1
    # Every step of the walk misses, and building the list takes four misses for each of its nodes.
    between "$(of L1-dcache-misses .count) / (75 * 100000 + 4 * 524288)" 0.4 1.6
    equals "$(of L1-dcache-misses '.estimated and .low <= .count and .count <= .high')" true
}

@test "code that calls the kernel all the time gets no number" {
    workload misses
    run -0 --separate-stderr pcount "${FAST[@]}" -e L1-dcache-misses ./misses calls 10
    [[ $stderr =~ L1-dcache-misses\ +no\ number.*calls\ the\ kernel\ too\ often.*--simulate ]] || fail "$stderr"
}

@test "a burst goes on where malloc grows the heap" {
    workload misses
    pcount "${FAST[@]}" -e L1-dcache-misses --format json -o counts.json ./misses grow 100
    between "$(jq '.events[0].count' counts.json) / (100 * 2000 * 64)" 0.3 2.5
}

@test "a burst goes on through reads of a file, and takes no byte from the program" {
    needs perl
    workload misses
    head -c 16M /dev/urandom >input
    truncate -s 256M input
    local expected
    expected=$(./misses filter 0 <input)
    equals "$(pcount "${FAST[@]}" -e L1-dcache-misses --format json -o pipe.json ./misses filter 0 < <(cat input))" "$expected"
    equals "$(jq '.events[0].count' pipe.json)" null
    equals "$(pcount "${FAST[@]}" -e L1-dcache-misses --format json -o file.json ./misses filter 0 <input)" "$expected"
    perl -e 'exit(syscall(438, syscall(434, 0 + $$, 0), 1, 0) < 0)' || skip "pidfd_getfd is absent or forbidden here"
    between "$(jq '.events[0].count' file.json) / (65536 * 16384)" 0.3 2.5
}

@test "-p warns, the worker has no privileges, and its death costs only a burst" {
    needs_ptrace any
    workload misses
    start ./misses callers 1000000
    begin_recording "${FAST[@]}" -p $!
    eventually find_worker "$RECORDER"
    grep -q '^CapPrm:.0*$' <<<"$worker_status"
    run -1 grep -q '^Uid:.0' <<<"$worker_status"
    kill -KILL "$worker"
    eventually find_worker "$RECORDER" "$worker"
    has_number() { between "$(share sweep)" 90 100 2>/dev/null; }
    eventually has_number
    end_recording
    contains "$(cat prec.log)" 'A live service will answer late'
}

@test "prec killed during a pause leaves the program running and no helper" {
    workload misses
    start prec "${FAST[@]}" ./misses callers 30 >out
    tool=$!
    eventually children_of "$tool" misses
    program=$(children_of "$tool" misses)
    eventually find_worker "$tool"
    eventually is_paused "$program"
    kill -KILL "$tool"
    eventually is_gone "$worker"
    eventually is_gone "$program"
    equals "$(cat out)" "$(./misses callers 30)"
}

@test "many kinds of system call, under random signals and with prec killed at random, give the same results" {
    workload many_calls
    workload ordeal
    run -0 --separate-stderr ./ordeal "${ORDEAL_SEED:-0}" "${ORDEAL_SEEDS:-2}" 400 prec --simulate=fast -g
    [[ $output =~ ^0\ differences ]] || fail "$output"
}

@test "the exits of a paused thread's children interrupt no other thread" {
    [[ -e /proc/$$/task/$$/children ]] || skip "this kernel does not list a thread's children"
    workload busy_parent
    equals "$(prec --simulate=fast ./busy_parent 2>/dev/null)" '0 interruptions'
}

@test "without perf_event_open it gives the cause and the fix" {
    run -125 without_perf prec --simulate=fast touch ran
    [[ $output =~ hardware\ breakpoints.*seccomp.*--simulate\ needs\ none ]] || fail "$output"
    [[ ! -e ran && ! -e prec_data ]]
}

@test "what it cannot do is refused, with what to do instead" {
    refused() {
        run -125 "${@:2}"
        contains "$output" "$1"
    }
    refused 'and not instructions. For that, use --simulate' prec --simulate=fast -e instructions true
    refused 'not -s' prec --simulate=fast -s
    refused 'leave out -F' prec --simulate=fast -F 100 true
    refused 'prep --diff' prec --simulate=fast --compare true true
    refused 'no real time' prec --simulate=fast --wall true
    refused 'exact' prec --simulate=quick true
    refused 'record with prec' pcount --simulate=fast -i 100 true
    mkdir bin
    cp "$PREC_BUILD/bin/prec" bin
    refused "$([[ $(uname -m) == x86_64 ]] && echo 'Zydis 4' || uname -m)" bin/prec --simulate=fast true
}
