#!/usr/bin/env bats
# Where prec writes, what it leaves alone, and what it does when it cannot write.
# shellcheck disable=SC2016,SC2153 # scripts for sh -c; variables that recording.bash sets

load common
load recording

teardown() {
    touch go stop
    common_teardown
}

@test "a wrong call names its cause, exits with 125 and writes nothing" {
    refused() {
        run -125 prec "${@:2}"
        contains "$output" "$1"
    }
    refused "no command to profile"
    refused "Did you mean --duration?" --duraton 1s true
    refused "from 1M" --ring-size 1K true
    refused "from 1K to 64K" -g --stack-size 1M true
    refused "--stack-size is for" --stack-size 8K true
    refused "not one of dwarf, fp" --callgraph=lbr true
    refused "no running process" -p 4194305
    refused "cannot be combined with a command" -p $$ true
    refused "is not online" --cpu 60000 true
    refused "cgroup" --cgroup /no/such/group
    refused "no slash" --name a/b true
    refused "leave out --name" -o a.prec --name b true
    refused "--cache needs --simulate" --cache D1=32768,8,64 true
    refused "leave out -g" --simulate -g true
    refused "--paused needs a command" --paused -p $$
    equals "$(ls)" ""
}

@test "current becomes previous, with its images; --name, -o and -d rotate nothing" {
    spinner first
    spinner second
    prec ./first 60
    prec ./second 60
    run -0 prec --name base ./first 60
    contains "$output" "Next: prep -l session:base"
    run -0 prec -o "my file.prec" ./first 60
    contains "$output" "Next: prep -l 'my file.prec'"
    prec -d deep/folder ./first 60
    rm first second
    between "$(share second)" 50 100
    local recording
    for recording in session:previous session:base "my file.prec" deep/folder/current.prec; do
        between "$(share first "$recording")" 50 100
    done
    prec true
    prec true
    equals "$(ls -A prec_data)" "$(printf '%s\n' base.prec base.prec.images current.prec previous.prec)"
}

@test "a failed start leaves the recordings untouched" {
    spinner spin
    prec ./spin 20
    prec ./spin 20
    local before
    before=$(find prec_data -type f -exec cksum {} + | sort)
    contains "$before" prec_data/previous.prec
    run -127 prec no-such-command
    contains "$output" "command not found"
    run -127 prec spin
    contains "$output" "Did you mean ./spin?"
    run -127 prec --append ./missing
    touch plain
    run -126 prec ./plain
    contains "$output" "not executable"
    run -125 prec -e no-such-event ./spin
    run -125 prec -k spin ./spin
    contains "$output" "not the running kernel"
    equals "$(find prec_data -type f -exec cksum {} + | sort)" "$before"
}

@test "two recorders cannot write one file" {
    workload gated
    begin_recording ./gated plain 1
    run -125 prec touch ran
    contains "$output" "another prec is recording"
    run -125 prec --append touch ran
    [[ ! -e ran ]]
    touch go stop
    wait "$RECORDER"
    equals "$(find prec_data -maxdepth 1 -type f)" prec_data/current.prec
}

@test "what is not a regular file is not replaced, and a foreign file not appended to" {
    mkfifo pipe
    run -125 prec -o pipe true
    contains "$output" "not a regular file"
    [[ -p pipe ]]
    seq 1000 >notes
    run -125 prec --append -o notes true
    equals "$(cat notes)" "$(seq 1000)"
}

@test "a read-only folder is named, with the remedy, before the command runs" {
    mkdir -m 555 locked
    run -125 as_user sh -c 'cd locked && prec touch ../ran'
    contains "$output" "Permission denied. Record elsewhere"
    [[ ! -e ran ]]
}

@test "when the file cannot grow, prec says so, keeps what it wrote and lets the command finish" {
    needs_perf
    workload gated
    start bash -c 'ulimit -f 3; exec prec -F 20000 -e cpu-clock --images-size 0 ./gated plain 600' 2>prec.log
    local recorder=$! status=0
    pass_gate
    eventually grep -q "File too large.*the command runs on" prec.log
    kill -0 "$recorder"
    touch stop
    wait "$recorder" || status=$?
    equals "$status" 125
    equals "$(query .quality.complete)" false
}

@test "a CPU that comes online meanwhile is said to be missing, unless it was not asked for" {
    needs_namespaces
    needs_perf
    spinner spin
    # The list of online CPUs is a file of ours, seen only in a private mount namespace.
    with_cpus() {
        echo 0 >online
        unshare -m sh -c 'mount --bind online /sys/devices/system/cpu/online && exec "$@"' - \
            prec "${@:2}" sh -c "taskset -c 0 ./spin 50; echo $1 >online"
        prep >report 2>&1 && grep -q spin report && grep -c "came online" report
    }
    equals "$(with_cpus 0-1)" 1
    equals "$(with_cpus 0)" 0
    equals "$(with_cpus 0-1 --cpu 0)" 0
}

@test "a full disk is said, and the command finishes" {
    needs_namespaces
    needs_perf
    spinner spin
    mkdir small
    run -125 unshare -m sh -c 'mount -t tmpfs -o size=64k none small &&
        prec -d small -F 20000 -e cpu-clock sh -c "cat /dev/zero >small/filler; ./spin 1000; touch finished"
        status=$?; cp small/current.prec .; exit $status'
    contains "$output" "No space left on device"
    [[ -e finished ]]
    equals "$(query .quality.complete current.prec)" false
}

@test "a wrapped ring holds the newest samples, named, within its size, and only their images" {
    needs_perf
    spinner early
    spinner late
    workload scatter -fno-omit-frame-pointer
    begin_recording -e page-faults:1:u,cpu-clock --callgraph=fp --ring-size 1M \
        sh -c './early 50; nice ./scatter; until [ -e go ]; do ./late 20; done'
    has_wrapped() { [[ $(query .quality.wrapped) == true ]]; }
    # A build with a sanitizer takes its time.
    eventually has_wrapped || eventually has_wrapped || eventually has_wrapped
    touch stop
    eventually has_samples late 20 event:cpu-clock
    touch go
    wait "$RECORDER"
    between "$(stat -c %s prec_data/current.prec)" 800000 1048576
    equals "$(find prec_data/current.prec.images -type f ! -name "*.src" | wc -l)" 2
    rm early late scatter
    has_samples late 20 event:cpu-clock
    equals "$(cpu_ms early event:cpu-clock)" 0
}

@test "--images-size bounds the copies, and a copy that does not fit is said" {
    spinner spin
    prec --images-size 0 ./spin 50
    [[ ! -e prec_data/current.prec.images ]]
    prec --images-size 1K ./spin 50
    contains "$(query '.quality.warnings[]')" "does not fit in --images-size"
}

@test "under sudo the user owns the files, and sees kernel names" {
    needs_root
    needs_perf kernel
    spinner spin
    SUDO_UID=65534 SUDO_GID=65534 prec sh -c './spin 20; dd if=/dev/zero of=/dev/null bs=1M count=2000'
    equals "$(find prec_data ! -user 65534)" ""
    equals "$(find prec_data -type f ! -perm 600)" ""
    as_user prep -l --format json >report
    equals "$(jq -r '.rows[0] | .image, .symbol != "[unknown]"' report)" "$(printf 'vmlinux\ntrue')"
}

@test "root writes through no link that another user planted" {
    needs_root
    spinner spin
    mkdir precious
    echo kept >precious/abc
    as_user ln -s precious prec_data
    run -125 prec ./spin 20
    contains "$output" "prec_data is a link that user 65534 made"
    rm prec_data
    as_user mkdir prec_data
    as_user ln -s ../precious/abc prec_data/current.prec
    run -125 prec ./spin 20
    run -125 prec --append ./spin 20
    rm prec_data/current.prec
    ln precious/abc prec_data/current.prec
    run -125 prec --append ./spin 20
    contains "$output" "hard links"
    as_user ln -s ../precious prec_data/current.prec.images
    as_user ln -s ../precious prec_data/previous.prec.images
    prec ./spin 50
    prec ./spin 50
    equals "$(ls precious; cat precious/abc)" "$(printf 'abc\nkept')"
}

@test "links of one's own are followed" {
    mkdir elsewhere
    ln -s elsewhere prec_data
    prec true
    [[ -f elsewhere/current.prec ]]
    ln -s elsewhere/real.prec link.prec
    prec -o link.prec true
    [[ -L link.prec && -f elsewhere/real.prec ]]
}
