#!/usr/bin/env bats
# Names stay right, whatever happens to the binaries and the address space.
# shellcheck disable=SC2016 # scripts for sh -c

load common
load recording

setup() {
    common_setup
    needs_perf
}

teardown() {
    touch go stop
    if [[ -s map_path ]]; then rm -f "$(cat map_path)"; fi
    common_teardown
}

@test "a binary that is replaced, overwritten in place or deleted keeps its names" {
    local flag change
    for flag in -Wl,--build-id -Wl,--build-id=none; do
        spinner first "$flag"
        spinner second "$flag"
        for change in 'cp second b; mv b a' 'cat second >a' 'rm a; cp second a'; do
            cp first a
            prec sh -c "./a 100; $change; ./a 100; rm a"
            between "$(cpu_ms first)" 80 120
            between "$(cpu_ms second)" 80 120
        done
    done
}

@test "a debuglink file is kept with its binary" {
    spinner spin
    objcopy --only-keep-debug spin spin.debug
    objcopy --strip-all --add-gnu-debuglink=spin.debug spin
    prec ./spin 100
    rm spin spin.debug
    between "$(share spin)" 80 100
}

@test "the distribution's binaries are not copied" {
    prec sh -c 'i=0; while [ $i -lt 20000 ]; do i=$((i + 1)); done'
    between "$(query '.events[0].samples')" 10 1e6
    [[ ! -e prec_data/current.prec.images ]]
}

@test "a program in another mount namespace has its own names, after it has gone" {
    needs_namespaces
    spinner inner
    spinner outer
    mkdir place
    cp outer place/a
    prec unshare -m sh -c 'mount -t tmpfs none place && cp inner place/a && rm inner && place/a 100'
    between "$(cpu_ms inner)" 80 120
    equals "$(cpu_ms outer)" 0
}

@test "two libraries that take turns at one address get half each" {
    workload loader
    spinner one -shared -fPIC
    spinner two -shared -fPIC
    run -0 --separate-stderr prec ./loader 200 ./one one ./two two
    equals "${lines[0]}" "${lines[1]}"
    between "$(share one)" 46 52
    between "$(share two)" 46 52
}

@test "a forked child is named and followed after its parent's exit; an idle one is not waited for" {
    workload gated
    touch go
    prec ./gated orphan 100 >/dev/null 3>&-
    between "$(cpu_ms gated)" 80 120
    equals "$(query '.quality.warnings | map(select(contains("still busy"))) | length')" 0
}

@test "short lives are named" {
    spinner spin
    prec sh -c 'for i in $(seq 100); do ./spin 5; done'
    between "$(query '100 * .quality.unnamed / .events[0].samples' -l image:spin)" 0 1
    between "$(cpu_ms spin)" 450 1000
}

@test "what the kernel does inside an exec belongs to the new program" {
    needs_perf kernel
    spinner spin
    prec -e cpu-clock -F 20000 sh -c 'for i in $(seq 30); do ./spin 0; done'
    equals "$(query '[.rows[] | "\(.application) \(.image)"] | map(select(endswith("vmlinux"))) | join(",")' comm:spin)" \
        "spin vmlinux"
}

@test "the vdso is named" {
    echo '#include <time.h>
        int main(void) { struct timespec t; for (int i = 0; i < 1000000; i++) clock_gettime(CLOCK_MONOTONIC_COARSE, &t); }' |
        gcc -O2 -x c -o clock -
    prec ./clock
    between "$(query '[.rows[] | select(.image == "[vdso]") | .percent[0]] | add' -l)" 10 100
}

@test "JIT names are stored, and a reused address never has the wrong one" {
    workload tiny_jit
    prec ./tiny_jit 400 'first code' 'second code' >map_path
    rm "$(cat map_path)"
    between "$(cpu_ms 'first code')" 250 420
    between "$(cpu_ms 'second code')" 250 420
}

@test "JIT names are found by the PID that the process sees, in its own /tmp" {
    needs_namespaces
    workload tiny_jit
    run -0 prec unshare -mpf sh -c 'exec 5<tiny_jit; mount -t tmpfs none /tmp && exec /proc/self/fd/5 150 inside'
    contains "$output" /tmp/perf-1.map
    between "$(cpu_ms inside)" 120 180
}

@test "a JIT map that another user owns is not believed" {
    needs_root
    workload tiny_jit
    prec sh -c 'install -m 666 -o 65534 /dev/null /tmp/perf-$$.map; exec ./tiny_jit 100 planted' >map_path
    equals "$(cpu_ms planted)" 0
    contains "$(query '.quality.warnings[]')" "were not used"
}

@test "node's functions are named" {
    needs node
    prec node --perf-basic-prof -e '
        function hotLoop(n) { let sum = 0; for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0; return sum; }
        console.log(`/tmp/perf-${process.pid}.map`);
        for (let i = 0; i < 100; i++) process.exitCode = hotLoop(1e6) & 0;' >map_path
    rm "$(cat map_path)"
    between "$(query '[.rows[] | select(.symbol | contains("hotLoop")) | .percent[0]] | add' -l)" 20 100
}
