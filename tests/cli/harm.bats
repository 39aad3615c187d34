#!/usr/bin/env bats
# A command's results are the same under ptrace-clock as without it, whatever happens to prec.
# shellcheck disable=SC2016 # scripts for sh -c, and make's variables

load common
load recording
load stacks

setup() {
    common_setup
    needs_ptrace
}

teardown() {
    touch stop
    common_teardown
}

# same_output PART COMMAND...: with and without prec. The output must hold that part.
same_output() {
    local plain
    plain=$(timeout -s KILL 120 "${@:2}")
    contains "$plain" "$1"
    equals "$(as_user timeout -s KILL 120 prec -e ptrace-clock -g "${@:2}" 2>/dev/null)" "$plain"
}

@test "many kinds of system call, under random signals and with prec killed at random, give the same results" {
    workload many_calls
    workload ordeal
    run -0 --separate-stderr ./ordeal "${ORDEAL_SEED:-0}" "${ORDEAL_SEEDS:-8}" 400 prec -e ptrace-clock -g
    [[ $output =~ ^0\ differences,\ [1-9][0-9]*\ kills ]] || fail "$output"
}

@test "SIGUSR1 to a dd that is blocked on a pipe changes no byte, and prec finishes" {
    head -c 32M /dev/urandom >in
    mkfifo pipe
    start setsid prec -e ptrace-clock dd if=in of=pipe bs=32M 2>log
    local recorder=$!
    {
        dd bs=1M count=2 iflag=fullblock status=none
        kill -USR1 -- "-$recorder"
        eventually grep -q 'records in' log
        cat
    } <pipe >out
    wait "$recorder"
    cmp in out
    equals "$(query .quality.complete)" true
}

@test "one call transfers 60 MiB" {
    workload touchy
    same_output 'sendfile: 62914560' ./touchy huge
}

@test "many reads and writes are not cut short" {
    workload touchy
    same_output '0 short reads' ./touchy devices
    same_output '0 wrong, status 0' ./touchy pipe
    same_output '0 wrong, status 0' ./touchy socket
}

@test "timeouts end while children keep exiting" {
    workload touchy
    same_output 'sigtimedwait timed out: 1' ./touchy timeouts
}

@test "a long getrandom ends while ignored signals keep coming" {
    workload touchy
    same_output 'getrandom: 62914560' ./touchy random
}

@test "epoll sees no spurious EINTR, and its timeout keeps its length" {
    workload touchy
    same_output '0 failures' ./touchy epoll
    same_output 'early: 0' ./touchy ignored
}

@test "a program that looks for a debugger finds none" {
    workload touchy
    same_output '0 debuggers' ./touchy debugger
    between "$(query '[.rows[] | select(.image != "[kernel]" and .image != "[not sampled]").samples[0]] | add')" 1 1e6
}

@test "a seccomp filter need not allow restart_syscall" {
    workload touchy
    same_output '0 failures' ./touchy sandbox
}

@test "LeakSanitizer works inside the command" {
    echo 'void *malloc(unsigned long); int main(void) { for (int i = 0; i < 9; i++) *(volatile char *)malloc(9) = 0; }' >leak.c
    gcc -fsanitize=leak -o leak leak.c || skip "gcc has no LeakSanitizer here"
    [[ $(./leak 2>&1) == *"detected memory leaks"* ]] || skip "LeakSanitizer does not run here"
    run -23 prec -e ptrace-clock ./leak
    contains "$output" "detected memory leaks"
}

@test "a child can be stopped and continued, and a thread can exec" {
    workload touchy
    same_output 'continued: 1' ./touchy stop
    same_output replaced ./touchy exec
}

@test "a parallel make and a shell pipeline give the same output" {
    printf 'all: a.s b.s c.s d.s e.s f.s\n\t@cat $^ | cksum; echo built; rm $^\n%%.s:\n\t@echo "int $*(int n) { return n * 3; }" | gcc -O2 -S -xc -o $@ -\n' >Makefile
    same_output built env -u MAKEFLAGS -u MAKELEVEL make -s -j4
    contains "$(query '[.rows[].name] | join(" ")' --by process)" cc1
    same_output y sh -c 'seq 300000 | sort -r | gzip | gzip -d | tail -n 200000 | cksum; yes | head -1'
}

@test "the command keeps its signal dispositions and mask" {
    same_output SigBlk grep -E '^Sig(Blk|Ign|Cgt)' /proc/self/status
}

@test "the command runs on while prec is stopped, and after it is killed" {
    # With one gate, the second read could meet the end of the first write, and leave the second write waiting.
    mkfifo stopped.gate killed.gate
    start prec -e ptrace-clock sh -c 'for step in stopped killed; do : >ready; read -r _ <$step.gate; touch $step; done'
    eventually test -e ready
    kill -STOP $!
    echo >stopped.gate
    eventually test -e stopped
    kill -KILL $!
    echo >killed.gate
    eventually test -e killed
}

# grows_evenly MODE NUMBER: ten times the number may cost prec twice as much for each, or for each second.
grows_evenly() {
    local small large
    small=$(prec -e ptrace-clock -g ./crowd "$1" "$2" 2>/dev/null)
    large=$(prec -e ptrace-clock -g ./crowd "$1" $((10 * $2)) 2>/dev/null)
    between "($large).cpu / ($small).cpu" 0 "2 * ([10, ($large).wall / ($small).wall] | max)"
}

@test "prec's own CPU time grows no faster than the threads and the libraries" {
    ! is_sanitized || skip "the sanitizers have costs of their own"
    (($(ulimit -Hn) > 2100)) && [[ $(ulimit -u) == unlimited || $(ulimit -u) -gt 6000 ]] ||
        skip "the limits on processes or descriptors are too low"
    workload crowd -ldl
    grows_evenly threads 500
    spinner spin -shared -fPIC -g0
    tee {1..1000}.so <spin >/dev/null
    tee {1001..2000}.so <spin >/dev/null
    grows_evenly libraries 200
}
