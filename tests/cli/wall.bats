#!/usr/bin/env bats
# prec --wall on a workload that times itself. Only what a test started is looked at.
# shellcheck disable=SC2016,SC2154 # scripts for sh -c and jq; run sets $stderr

load common
load recording

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    workload waiting -O0
    mv waiting with_frame_pointers
    workload waiting -fomit-frame-pointer
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/* .
}

teardown() {
    common_teardown
    if [[ ${GROUP:-} ]]; then eventually rmdir "$GROUP"; fi
}

needs_attach() {
    local scope
    scope=$(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) || return 0
    ((scope == 0 || (EUID == 0 && scope < 3))) || skip "kernel.yama.ptrace_scope is $scope"
}

TIMED=(sleeps locks reads_pipe polls awaits_child)

# total_ns FUNCTION [PREP ARGUMENT...]: the elapsed time in it and in what it called.
total_ns() { query "[.rows[] | select(.symbol == \"$1\").total_weight[0]] | add // 0" -l --idle "${@:2}"; }
column_of() { awk -v name="$1" '$1 == name { value = $2 } END { print value ? value : 0 }' "$2"; }
true_ns() { column_of "$1" truth; }
weight_ns() { query '.events[0].weight' --idle "$@"; }
has_waited_ms() { between "$(weight_ns "${@:2}")" "$1e6" 1e18 2>/dev/null; }

# matches_truth FRACTION [MISSING_NS]: each function has its true time, within that fraction. A busy machine can take
# time out of a function, but only into rows that say so: [unread waits] if prec was kept off the CPU, and
# [waiting for CPU] if the function was preempted. Its own running time is sampled, and may come out high.
matches_truth() {
    local name truth preemptions unread runnable
    unread=$(total_ns '[unread waits]')
    runnable=$(weight_ns state:runnable)
    between "$unread" 0 "$(weight_ns) / 4"
    query '.rows[] | "\(.symbol) \(.total_weight[0])"' -l --idle >totals
    query '.rows[] | "\(.symbol) \(.total_weight[0])"' -l --idle state:running >running
    for name in "${TIMED[@]}"; do
        read -r _ truth preemptions < <(grep "^$name " truth)
        between "$(column_of "$name" totals)" \
            "$truth * (1 - $1) - $unread - ${2:-0} - $((preemptions ? runnable : 0))" \
            "$truth * (1 + $1) + $(column_of "$name" running) + $((preemptions ? runnable : 0))" ||
            fail "in $name" || return
    done
}

# Each timed function ends in the right state, no waiting stack is wrong, and 99% of the waiting has a whole one.
has_true_stacks() {
    local name state states=(sleep lock pipe poll child)
    prep --format folded --idle 2>/dev/null >stacks
    for state in "${!states[@]}"; do
        name=${TIMED[state]}
        grep -q "^_start;.*;main;take_turns;$name;.*\[${states[state]}\] " stacks || fail "no $name in: $(<stacks)" || return
    done
    grep -E '\[(sleep|lock|pipe|poll|child)\] ' stacks >waits
    equals "$(grep -vE '^(_start;.*;main;take_turns;|[^;]*;[^;]*;help;|\[cut\];)' waits)" ''
    between "$(awk '{ all += $NF } /^\[cut\]/ { cut += $NF } END { print cut / all }' waits)" 0 0.01
}

@test "functions that sleep, lock, read, poll and wait for a child get their time, beside 2,000 short waits" {
    needs_perf
    prec --wall ./waiting turns 50 4 500 >truth
    equals "$(query '[.events[].name] | join(",")')" wall-clock
    matches_truth 0.02
    has_true_stacks
    between "$(total_ns '[short waits]')" 5e7 "$(true_ns main)"
    contains "$(prep --by wait 2>/dev/null)" "[short waits]"
}

@test "so they do for an ordinary user, and with frame pointers" {
    as_user perf_probe user || skip "an ordinary user may not use perf events here"
    as_user prec --wall ./with_frame_pointers turns 80 2 50 >truth
    matches_truth 0.02
    has_true_stacks
}

@test "so they do where perf events are forbidden" {
    forgo_leak_check
    as_user without_perf prec --wall ./with_frame_pointers turns 100 3 50 >truth 2>log
    contains "$(<log)" ptrace-clock
    matches_truth 0.08 "$(total_ns '[short waits]')"
    has_true_stacks
}

@test "a thread's states add up to its lifetime" {
    needs_perf
    prec --wall ./waiting pool 20 5 >truth
    local lifetime
    lifetime=$(query '.rows[0].wall_ns' --by process)
    between "$lifetime" "$(true_ns main)" "$(query '.runs[0].wall_ns')"
    between "$(query '[.rows[].weight[0]] | add' --by state)" "$lifetime - 2000" "$lifetime + 2000"
    between "$(weight_ns state:running)" 95e6 "$lifetime - 200e6"
    between "$(weight_ns state:sleep)" 170e6 "$lifetime - 100e6"
}

@test "a lock is named with its holder, a socket by its peer, and a file by its path" {
    needs_perf
    prec --wall ./waiting objects 300 >truth
    run -0 prep --by wait --idle
    [[ $output =~ lock\ +ledger_lock.*helper ]]
    [[ $output =~ network\ +tcp\ 127.0.0.1:$(head -1 truth) ]]
    [[ $output =~ lock\ +$(pwd -P)/held ]]
    [[ $output =~ child\ +thread\ [0-9]+\ \(helper\) ]]
    [[ $output =~ pipe\ +pipe:\[ ]]
}

deadlock_is_named() {
    start ./waiting deadlock 0
    local target=$!
    eventually test -e ready
    eventually sh -c '! grep -q "^State:.R" /proc/"$0"/task/*/status' "$target"
    prec --wall "$@" -p "$target" --duration 500ms
    run -0 prep --by wait
    [[ $(grep accounts_lock <<<"$output") == *waiting*$target* ]]
    [[ $(grep audit_lock <<<"$output") == *auditor* ]]
    contains "$(prep --format folded)" ";main;transfer;"
    between "$(weight_ns state:lock)" 900e6 "2 * $(query '.runs[0].wall_ns') + 1e9"
}

@test "attaching to a deadlocked program names both locks and their holders" {
    needs_perf
    needs_attach
    deadlock_is_named
}

@test "so it does under ptrace-clock" {
    needs_attach
    forgo_leak_check
    deadlock_is_named -e ptrace-clock
}

@test "a holder in a container is named by the id that we know it by" {
    needs_perf
    needs_namespaces
    start unshare -pf --kill-child ./waiting deadlock 0
    local parent=$!
    eventually test -e ready
    prec --wall -p "$parent" --children --duration 500ms
    local inner
    inner=$(query ".rows[] | select(.parent_pid == $parent).pid" --by process --idle)
    [[ $(prep --by wait --idle 2>/dev/null | grep accounts_lock) == *"${inner:?}"* ]]
}

@test "a hang can be read while it goes on, and after the recorder was killed" {
    needs_perf
    start prec --wall sh -c 'echo $$ >pid; exec ./waiting deadlock 0' 2>prec.log
    local recorder=$!
    eventually test -e ready
    STARTED+=("$(<pid)")
    eventually has_waited_ms 1000 state:lock
    kill -KILL "$recorder"
    run -0 prep --by wait time:-200ms..
    contains "$output" accounts_lock
    contains "$output" audit_lock
}

@test "200 sleepers do not drown one slow thread, and are shown apart" {
    needs_perf
    needs_attach
    start ./waiting pool 10 100000 200
    local target=$!
    eventually test -e ready
    prec --wall -p "$target" --duration 1s
    between "$(query '.rows[] | select(.symbol == "work_beside_pool").total_percent[0]' -l)" 40 100
    between "$(query '.rows[] | select(.symbol == "awaits_work").total_percent[0]' -l --idle)" 40 100
    run -0 prep --tree
    [[ $output =~ 200\ .*threads.*queue_filled ]]
    between "$(stat -c %s prec_data/current.prec)" 1 30000
}

@test "a blocked thread is never interrupted, and its stack is read past 64K" {
    needs_perf
    prec --wall ./waiting touchy 5 40 >truth
    between "$(weight_ns state:poll)" 50e6 "$(true_ns main)"
    prec --wall ./waiting deep 200 150 >truth
    equals "$(prep --format folded | grep '\[sleep\]' | grep '^_start' | tr ';' '\n' | grep -cx descends)" 151
}

@test "the line that waited is marked" {
    needs_perf
    prec --wall ./waiting deep 200 1 >truth
    run -0 --separate-stderr pannotate --source --total --format json
    contains "$(jq -r '[.rows[] | select(.percent[0] > 25).text] | join("\n")' <<<"$output")" 'CHECK(nanosleep('
}

@test "a process that may not be read keeps its time, and the report says why it has no stack" {
    as_user perf_probe user || skip "an ordinary user may not use perf events here"
    as_user prec --wall ./waiting secretive 300 >truth
    between "$(total_ns '[unread waits]')" 200e6 "$(true_ns main)"
    contains "$(prep 2>&1)" "may not read their process"
}

@test "--delay and --duration cut a wait at both ends" {
    needs_perf
    needs_attach
    start ./waiting deep 1000000 1
    prec --wall -p "$!" --delay 200ms --duration 300ms
    local length
    length=$(query '.runs[0].wall_ns')
    between "$(weight_ns)" "$length / 2" "$length + 100e6"
}

@test "system-wide, a thread that was asleep before is seen, and a bystander's arguments are not kept" {
    needs_perf system
    needs_root
    start ./waiting deadlock 0 1 0 bystander-secret
    local target=$!
    eventually test -e ready
    start prec --wall -s -F 49 sh -c 'echo $$ >pid; exec ./waiting deep 1000000 1 0 own-argument' 2>prec.log
    local recorder=$!
    eventually test -s pid
    STARTED+=("$(<pid)")
    eventually has_waited_ms 100 state:sleep "tgid:$(<pid)"
    kill "$(<pid)"
    wait "$recorder" || equals $? 143
    contains "$(prep --by wait --idle "tgid:$target")" accounts_lock
    equals "$(query '.rows[0] | "\(.pid) \(.parent_pid) \(.command // "")."' --by process --idle "tgid:$target")" "$target $BASHPID ."
    equals "$(query '.rows[0].command' --by process --idle "tgid:$(<pid)")" "./waiting deep 1000000 1 0 own-argument"
}

@test "--cgroup records the waits of that group alone" {
    needs_root
    needs_perf system
    local mount
    mount=$(findmnt -nfo TARGET -t cgroup2) || skip "cgroup v2 is not mounted"
    mkdir "$mount/prec-wall-$$" || skip "no cgroup can be made here"
    GROUP=$mount/prec-wall-$$
    start sh -c 'echo $$ >"$0/cgroup.procs"; exec ./waiting pool 10 100000' "$GROUP"
    local target=$!
    eventually test -e ready
    prec --wall --cgroup "$GROUP" --duration 500ms
    equals "$(query '[.rows[].pid] | join(",")' --by process --idle)" "$target"
    between "$(total_ns sleeps)" 20e6 "$(query '.runs[0].wall_ns')"
}

@test "--children takes the descendants that exist, and without it prec says that there are some" {
    needs_perf
    needs_attach
    start sh -c 'sh -c "./waiting deadlock 0 & echo \$! >pid; wait" & wait'
    local parent=$!
    eventually test -e ready -a -s pid
    STARTED+=("$(<pid)")
    run -0 prec -p "$parent" --duration 100ms
    contains "$output" "has 2 child processes already"
    contains "$output" "If its children do the work, add --children"
    run -0 prec --wall -p "$parent" --children --duration 300ms
    lacks "$output" "--children"
    equals "$(query '.rows | length' --by process --idle)" 3
    contains "$(prep --by wait --idle)" accounts_lock
}

@test "--children leaves out a descendant that may not be inspected, and says so" {
    needs_attach
    as_user perf_probe user || skip "an ordinary user may not use perf events here"
    start as_user sh -c 'echo $$ >root; ./waiting secretive 100000 & echo $! >pid; wait'
    eventually test -e ready -a -s pid
    STARTED+=("$(<pid)")
    run -0 as_user prec -p "$(<root)" --children --duration 100ms
    contains "$output" "1 child process that you may not inspect"
}

@test "time between prec_pause and prec_resume is cut out of every thread's wait" {
    needs_perf
    cat >paused.c <<'END'
#include <prec.h>
#include <pthread.h>
#include <unistd.h>
static void *bystander(void *unused) { pause(); return unused; }
static void unrecorded(void) { usleep(100000); }
static void recorded(void) { usleep(100000); }
int main(void) {
    pthread_create(&(pthread_t){0}, 0, bystander, 0);
    for (int i = 0; i < 2; i++) { unrecorded(); prec_resume(); recorded(); prec_pause(); }
    unrecorded();
}
END
    gcc -g -pthread -I"$ROOT/recorder/libprec" -o paused paused.c "$ROOT"/recorder/libprec/*.c -I"$ROOT" -D_GNU_SOURCE
    prec --wall --paused ./paused
    local recorded
    recorded=$(total_ns recorded)
    between "$recorded" 100e6 "$(query '.runs[0].wall_ns') - 300e6"
    between "$(total_ns bystander)" "$recorded * 0.9" "$(query '.runs[0].wall_ns') - 300e6"
    between "$(total_ns unrecorded)" 0 20e6
}

@test "each process has its command line, its parent and its lifetime" {
    needs_perf
    spinner spin
    prec sh -c 'echo $$ >pid; ./spin 150 "a b.c"; ./spin 300; true'
    query '.rows[] | select(.command // "" | startswith("./spin")) | "\(.command),\(.parent_pid),\(.wall_ns)"' --by process >rows
    equals "$(cut -d, -f1,2 rows | sort)" "./spin 150 'a b.c',$(<pid)"$'\n'"./spin 300,$(<pid)"
    between "$(grep 150 rows | grep -F b.c | cut -d, -f3)" 150e6 "$(query '.runs[0].wall_ns') - 300e6"
}

@test "a plain prec of a command that mostly waited names --wall" {
    needs_perf
    spinner spin
    run -0 prec sh -c './spin 100; sleep 0.4'
    contains "$output" "mostly waited"
    contains "$output" "--wall"
    run -0 prec sleep 0.2
    contains "$output" "--wall"
}

@test "options that --wall cannot honour are refused with the reason" {
    run -125 prec --wall -e cycles true
    contains "$output" "wall-clock alone"
    run -125 prec --wall --cpu 0 true
    contains "$output" "on no CPU"
    run -125 prec -e wall-clock --callgraph=fp true
    contains "$output" "frame pointer"
    run -125 prec --children true
    contains "$output" "--children is for --pid"
}
