#!/usr/bin/env bats
# prec on a command: what it measures, and how it starts and stops.
# shellcheck disable=SC2016,SC2153,SC2154 # scripts for sh -c; variables that bats and recording.bash set

load common
load recording

setup() {
    common_setup
    needs_perf
}

# A command that outlives a test ends by these.
teardown() {
    touch go stop
    common_teardown
}

@test "the example: one closing line, and 97% in mat_mul" {
    example
    run -0 --separate-stderr prec ./matmul
    equals "$output" "$(./matmul)"
    [[ ${stderr_lines[-1]} =~ ^prec:\ [0-9,]+\ samples,\ .*\ in\ prec_data/current.prec.\ Next:\ prep\ -l$ ]] ||
        fail "$stderr"
    between "$(share mat_mul ./matmul)" 97 100
    equals "$(stat -c %a prec_data/current.prec)" 600
}

@test "a 60/30/10 split over threads and a child is within 1.5 points" {
    workload split
    prec ./split 1500
    between "$(share sixty ./split)" 58.5 61.5
    between "$(share thirty ./split)" 28.5 31.5
    between "$(share ten ./split)" 8.5 11.5
    equals "$(share sleeper)" 0
    between "$(query '.rows[] | select(.name | contains("worker")) | .percent[0]' --by thread)" 42 48
}

@test "a fixed period samples every Nth page fault, beside a second event" {
    prec -e page-faults:10,cpu-clock dd if=/dev/zero of=/dev/null bs=16M count=1 conv=swab
    equals "$(query '.events[0] | .samples > 0 and .weight == 10 * .samples')" true
    equals "$(query '.events[1].name')" cpu-clock
}

@test "an ordinary user needs no flag, and is told of unsampled kernel time" {
    as_user perf_probe user || skip "perf_event_open is forbidden to an ordinary user"
    spinner spin
    as_user prec ./spin 100
    between "$(share spin)" 90 100
    if as_user perf_probe kernel; then return; fi
    as_user prec dd if=/dev/zero of=/dev/null bs=1M count=4000
    contains "$(query '.quality.warnings[]')" kernel
}

@test "the command's status is passed on, and the file finished" {
    run -3 prec sh -c 'exit 3'
    equals "$(query .quality.complete)" true
    run -134 prec sh -c 'ulimit -c 0; kill -ABRT $$'
    equals "$(query .quality.complete)" true
}

@test "the command gets its own signal mask, limits, stdin and descriptors" {
    local show='grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -Sn; ls /proc/self/fd; cat'
    ulimit -Sn 77
    trap '' CHLD
    equals "$(echo input | prec bash -c "$show" 7</dev/null 2>/dev/null)" "$(echo input | bash -c "$show" 7</dev/null)"
}

@test "with stdin, stdout and stderr closed, no message lands in the recording" {
    prec sh -c 'test ! -e /proc/self/fd/2' <&- >&- 2>&-
    equals "$(query '.quality | .complete and .damaged_bytes == 0')" true
}

@test "Ctrl-C on a terminal ends the command, and the file is finished" {
    needs script
    workload gated
    press() { eventually test -e ready && printf '\003' && eventually grep -q Next: screen; }
    press | script -qec 'exec prec ./gated plain 1' /dev/null >screen || echo "$?" >status
    equals "$(cat status)" 130
    equals "$(query .quality.complete)" true
}

@test "after kill -9 the samples are readable and marked incomplete, and the command runs on" {
    workload gated
    begin_recording sh -c './gated plain 200 && touch survived'
    pass_gate
    eventually has_samples gated 180
    kill -KILL "$RECORDER"
    wait "$RECORDER" || true
    equals "$(query .quality.complete)" false
    has_samples gated 180
    touch stop
    eventually test -e survived
}

@test "a stalled recorder reports the loss, and reads the maps again" {
    workload gated
    spinner late -shared -fPIC
    mv late late.so
    begin_recording -e cpu-clock -g ./gated flood 600
    kill -STOP "$RECORDER"
    pass_gate
    kill -CONT "$RECORDER"
    eventually has_samples late 1
    touch stop
    wait "$RECORDER"
    between "$(query .quality.lost)" 100 5000
    contains "$(cat prec.log)" " lost)"
    equals "$(query '[.rows[] | select(.image == "[unknown]" or .image == "[jit]") | .samples[0]] | add // 0')" 0
}

@test "with no locked memory, two recorders at once use smaller rings and say so" {
    as_user perf_probe user || skip "perf_event_open is forbidden to an ordinary user"
    (($(cat /proc/sys/kernel/perf_event_paranoid) >= 0)) || skip "there is no limit at perf_event_paranoid -1"
    spinner spin
    run -0 as_user sh -c 'ulimit -l 0; prec -o outer.prec prec -g -o inner.prec ./spin 100'
    contains "$output" "smaller rings"
    between "$(share spin inner.prec)" 80 100
}

@test "nothing to see is said plainly, and is no error" {
    run -0 prec -F 499 true
    contains "$output" "little to see: the command used only"
    run -0 prec -F 499 sleep 0.5
    contains "$output" "mostly not running"
}

@test "--duration finishes the file and waits for the command; --delay skips the start" {
    workload gated
    begin_recording --duration 100ms ./gated plain 50
    eventually grep -q "waiting for ./gated" prec.log
    pass_gate
    touch stop
    wait "$RECORDER"
    equals "$(cpu_ms gated)" 0
    equals "$(query .quality.complete)" true

    spinner spin
    prec --delay 1h ./spin 50
    equals "$(query '.events[0].samples')" 0
    rm -r prec_data
    # The first flush, which shows a duration, comes after the delay.
    prec --delay 100ms sh -c 'until prep --format json 2>/dev/null | grep -q "wall_ns\": *[1-9]"; do sleep 0.1; done
        ./spin 100'
    between "$(cpu_ms spin)" 80 120
}

@test "--repeat and --append add runs" {
    spinner spin
    prec --repeat 3 ./spin 30
    prec --append ./spin 30
    equals "$(query '.runs | length')" 4
    between "$(cpu_ms spin)" 100 150
    equals "$(echo prec_data/*.prec)" prec_data/current.prec
}

@test "--cpu leaves out what runs elsewhere" {
    needs taskset
    taskset -c 0,1 true && (($(nproc) > 1)) || skip "it needs CPUs 0 and 1"
    spinner here
    spinner there
    prec --cpu 1 sh -c 'taskset -c 1 ./here 100; taskset -c 0 ./there 100'
    between "$(cpu_ms here)" 80 120
    equals "$(cpu_ms there)" 0
}

@test "a setuid program, which the kernel does not let us sample, is named" {
    needs_root
    spinner spin
    chown 65534 spin
    chmod u+s spin
    [[ $(findmnt -no OPTIONS -T .) != *nosuid* ]] || skip "this file system ignores setuid"
    prec ./spin 20
    contains "$(query '.quality.warnings[]')" "spin and its children were not sampled"
}

@test "every run of the command keeps its own priority, though the recorder raises its own" {
    equals "$(nice -n 3 prec --repeat 2 nice 2>/dev/null | uniq)" "$(nice -n 3 nice)"
}

@test "--repeat goes on after any exit status, and stops after a signal" {
    run -255 prec --repeat 3 sh -c 'exit 255'
    equals "$(query '.runs | length')" 3
    run -137 prec --repeat 3 sh -c 'kill -KILL $$'
    equals "$(query '.runs | length')" 1
}

@test "a file that has the name of the folder of kept images is left alone" {
    echo mine >run.prec.images
    prec -o run.prec true
    equals "$(cat run.prec.images)" mine
}
