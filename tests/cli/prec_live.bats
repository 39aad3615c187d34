#!/usr/bin/env bats
# prec on what is running already: -p, -s and --cgroup. Only what a test started is looked at.
# shellcheck disable=SC2016 # scripts for sh -c

load common
load recording

setup() {
    common_setup
    needs_perf
}

teardown() {
    touch go stop
    common_teardown
    if [[ ${GROUP:-} ]]; then eventually rmdir "$GROUP"; fi
}

@test "attaching follows the target to its end, and names a binary that was deleted before" {
    begin_gated plain 200
    rm gated
    begin_recording -p "$GATED"
    pass_gate
    touch stop
    wait "$RECORDER"
    wait "$GATED"
    between "$(cpu_ms gated)" 190 215
    equals "$(query .quality.complete)" true
}

@test "Ctrl-C ends an attach and leaves the target running, also one whose first thread has exited" {
    begin_gated leaderless 100
    begin_recording -p "$GATED"
    pass_gate
    end_recording
    between "$(cpu_ms gated)" 90 115
    touch stop
    wait "$GATED"
}

@test "several processes are attached to at once, and their new children followed" {
    spinner one
    spinner two
    local script='until [ -e go ]; do sleep 0.01; done; "$0" 100; true'
    start sh -c "$script" ./one
    start sh -c "$script" ./two
    begin_recording -p "${STARTED[0]},${STARTED[1]},${STARTED[0]}"
    touch go
    wait "$RECORDER"
    between "$(cpu_ms one)" 90 115
    between "$(cpu_ms two)" 90 115
}

@test "500 threads that come and go are each counted once, with few descriptors at first" {
    (($(ulimit -Hn) > 4000 * $(nproc))) || skip "the hard limit on descriptors is low"
    workload churn
    start nice ./churn 500 3
    local target=$!
    eventually test -e ready
    ulimit -Sn 64
    begin_recording -e cpu-clock -p "$target"
    touch go
    wait "$RECORDER"
    # A short thread loses the last part of a period on each CPU.
    between "$(cpu_ms counted)" 1275 1650
}

@test "too few descriptors are named" {
    workload churn
    start ./churn 200 1
    local target=$!
    eventually test -e ready
    run -125 bash -c "ulimit -n 64; prec -p $target"
    contains "$output" "ulimit"
    [[ ! -e prec_data/current.prec ]]
}

@test "system-wide, a workload started beforehand and one started meanwhile get their CPU time within 5%" {
    needs_perf system
    spinner meanwhile
    begin_gated plain 600
    begin_recording -s -F 3989
    start ./meanwhile 600
    local second=$!
    pass_gate
    wait "$second"
    end_recording
    rm gated meanwhile
    between "$(cpu_ms gated "tgid:$GATED")" 570 630
    between "$(cpu_ms meanwhile "tgid:$second")" 570 630
}

@test "system-wide, a container's program has its own names after it has gone" {
    needs_namespaces
    needs_perf system
    spinner outer
    mkdir place
    cp outer place/contained
    begin_gated plain 200 unshare -mpf --kill-child sh -c \
        'mount -t tmpfs none place && mv "$0" place/contained && exec place/contained "$@"'
    begin_recording -s
    pass_gate
    touch stop
    wait "$GATED"
    end_recording
    between "$(cpu_ms gated comm:contained)" 170 230
}

@test "with a command, a system-wide recording lasts as long as it and passes on its status" {
    needs_perf system
    spinner spin
    run -3 prec -s sh -c './spin 100 & echo $! >pid; wait; exit 3'
    between "$(cpu_ms spin "tgid:$(cat pid)")" 80 120
}

@test "--cgroup samples that group alone, with its name and its stacks" {
    needs_root
    needs_perf system
    local mount
    mount=$(findmnt -nfo TARGET -t cgroup2) || skip "cgroup v2 is not mounted"
    mkdir "$mount/prec-test-$$" || skip "no cgroup can be made here"
    GROUP=$mount/prec-test-$$
    spinner outside
    begin_gated plain 200 sh -c 'echo $$ >"$0/cgroup.procs"; exec "$@"' "$GROUP"
    begin_recording -g --cgroup "/prec-test-$$"
    ./outside 100
    pass_gate
    end_recording
    between "$(cpu_ms gated)" 170 230
    equals "$(cpu_ms outside)" 0
    equals "$(query '.rows[].name' --by cgroup)" "/prec-test-$$"
    contains "$(prep --format folded)" "main;pass_gates;gated"
}

@test "a terminal shows a status line" {
    needs script
    begin_gated plain 1
    start env TERM=xterm script -qefc "prec -p $GATED" screen >/dev/null
    local terminal=$!
    eventually grep -qs "samples.*Ctrl-C stops" screen
    touch go stop
    wait "$terminal"
}

@test "--duration ends the recording, and leaves the target running" {
    begin_gated plain 1
    prec -p "$GATED" --duration 200ms
    equals "$(query .quality.complete)" true
    between "$(query '.runs[0].wall_ns')" 200e6 1e12
    kill -0 "$GATED"
}

@test "without the right to sample system-wide, prec says what is needed" {
    if as_user perf_probe system; then skip "every user may here"; fi
    run -125 as_user prec -s --duration 1s
    contains "$output" sudo
}
