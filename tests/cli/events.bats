#!/usr/bin/env bats
# How prec chooses, lists and checks events on this machine, and hardware sampling where it has a PMU.
# shellcheck disable=SC2154 # bats sets $stderr

load common
load sysfs

events() { prep --format json 2>/dev/null | jq -c '[.events[].name]'; }

@test "with no PMU the default is cpu-clock, with one notice, and a named event is never swapped" {
    needs_no_pmu
    workload spin
    run -0 prec ./spin 30
    equals "$(grep -c 'cpu-clock instead of cycles: .*no hardware counters' <<<"$output")" 1
    equals "$(events)" '["cpu-clock"]'

    run -125 prec -e cache-misses ./spin '1 2'
    contains "$output" 'cannot sample cache-misses:'
    contains "$output" "Try: prec --simulate -e cache-misses ./spin '1 2'"
    run -125 prec -e CPU_CYCLES:100000 ./spin
    contains "$output" 'Try: prec -e cpu-clock ./spin'
}

@test "several events are recorded at once, each at its own rate" {
    needs_perf
    workload faults
    prec -e Page-Faults:100:u,cpu-clock -e page-faults:100:u ./faults 20000
    equals "$(events)" '["page-faults:u","cpu-clock"]'
    between "$(prep --format json | jq '.events[0].samples')" 197 202
    between "$(prep --format json | jq '.events[0].weight')" 19700 20200
    between "$(share touch_pages)" 98 100
}

@test "a frequency over the kernel's limit is lowered aloud" {
    needs_perf
    run -0 prec -e cpu-clock -F 100000000 true
    contains "$output" 'perf_event_max_sample_rate'
}

@test "an event that never fires is reported" {
    needs_perf
    workload spin
    run -0 prec -e cpu-clock,emulation-faults ./spin 30
    contains "$output" 'emulation-faults never fired'
}

@test "rates and combinations that would mislead are refused" {
    refused() {
        run -125 prec "${@:2}" true
        contains "$output" "$1"
    }
    refused 'at least 10000' -e cpu-clock:500
    refused 'Did you mean cycles?' -e cylces
    refused 'together with other events' -e ptrace-clock,cpu-clock
    refused 'cannot sample whole CPUs' -s -e ptrace-clock
    needs_perf
    refused 'twice' -e faults:10,faults:20
}

@test "a seccomp filter is told from the paranoid level" {
    run -125 without_perf prec -e cpu-clock true
    contains "$output" seccomp
    contains "$output" 'Try: prec -e ptrace-clock true'
    lacks "$output" paranoid
    run -125 without_perf prec -s true
    contains "$output" seccomp
    forgo_leak_check
    run -125 without_perf --ptrace prec true
    contains "$output" 'ptrace-clock cannot stand in'
}

@test "an ordinary user who asks for kernel mode alone is given the level that allows it" {
    needs_perf
    (($(cat /proc/sys/kernel/perf_event_paranoid) == 2)) || skip "perf_event_paranoid is not 2"
    run -125 as_user prec -e cpu-clock:k true
    contains "$output" 'sysctl kernel.perf_event_paranoid=1'
    run -0 as_user prec --check
    [[ $output =~ kernel\ samples\ +no.*paranoid=1.*system-wide\ +no.*paranoid=0 ]]
}

# Two made-up core types, whose cycles are the software PMU's clock.
@test "both core types of a hybrid CPU are sampled" {
    needs_perf
    taskset -c 0 true && taskset -c 1 true || skip "it needs CPUs 0 and 1"
    workload spin
    made_up_pmu armv8_big 1 cpus=0 events/cpu_cycles=config=0 events/big_only=config=0
    made_up_pmu armv8_little 1 cpus=1 events/cpu_cycles=config=0
    local both='taskset -c 0 ./spin 100; taskset -c 1 ./spin 100'
    on_cpu() { prep --by cpu --format json 2>/dev/null | jq "[.rows[] | select(.cpu == $1).percent[0]] | add // 0"; }

    prec sh -c "$both"
    equals "$(events)" '["cycles"]'
    between "$(on_cpu 0)" 35 65
    between "$(on_cpu 1)" 35 65

    run -0 prec -e big_only sh -c "$both"
    contains "$output" '1 of this CPU'"'"'s 2 core types'
    equals "$(on_cpu 1)" 0
}

@test "--list-events shows what opens here, and filters by a word" {
    needs_perf
    run -0 prec --list-events
    [[ $output =~ page-faults\ +page\ faults ]]
    contains "$output" ptrace-clock
    contains "$output" Simulated
    run -0 prec --list-events FAULT
    contains "$output" minor-faults
    lacks "$output" cpu-clock
    run -125 prec --list-events flux-capacitor
    contains "$output" 'no event here matches'

    run -0 without_perf prec --list-events
    lacks "$output" page-faults
    contains "$output" seccomp
}

@test "--list-events has the names of sysfs and of the vendor" {
    needs_perf
    [[ $(uname -m) == x86_64 ]] || skip "libpfm4 has its x86 tables only on x86"
    made_up_pmu cpu 4 format/event=config:0-7 events/el-miss=event=0x12
    LIBPFM_FORCE_PMU=skl run -0 prec --list-events miss
    [[ $output =~ cpu/el-miss/\ +event=0x12 ]]
    [[ $output =~ L2_RQSTS:MISS\ +[A-Z] ]]
}

@test "--check agrees with the kernel" {
    run -0 prec --check
    answer() { perf_probe "$1" >/dev/null && echo yes || echo no; }
    [[ $output =~ software\ events\ +$(answer user) ]]
    [[ $output =~ hardware\ events\ +$(answer cycles) ]]
    [[ $output =~ kernel\ samples\ +$(answer kernel) ]]
    [[ $output =~ system-wide\ +$(answer system) ]]
    [[ $output =~ attach.*ring\ size.*ptrace-clock.*simulation ]]

    run -0 without_perf env PATH=/nowhere "$PREC_BUILD/bin/prec" --check
    [[ $output =~ software\ events\ +no\ +a\ seccomp.*ptrace-clock\ +yes.*simulation\ +no.*valgrind ]]
}

@test "without perf_event_open, --check says of attaching what -p then does" {
    sleep 30 3>&- &
    local target=$! answer=no
    if without_perf prec -p "$target" --duration 100ms; then answer=yes; fi
    kill "$target"
    run -0 without_perf prec --check
    [[ $output =~ attach\ +$answer ]]
}

@test "--check=deep passes here, and leaves nothing behind" {
    forgo_leak_check
    mkdir scratch
    TMPDIR=$PWD/scratch run -0 prec --check=deep
    [[ $output =~ ^prec\ [0-9.]+\ on\ Linux.*software\ events ]]
    [[ $output =~ pass\ +ptrace-clock\ +CPU\ split.*pass\ +ptrace-clock\ +whole\ stacks.*\ 0\ failed ]]
    if perf_probe user >/dev/null; then
        [[ $output =~ pass\ +cpu-clock\ +CPU\ split.*pass\ +page-faults ]]
    fi
    equals "$(ls -A scratch)" ''
    run -125 prec --check=shallow
    contains "$output" 'only =deep'
}

# Its cycles count page faults, and its instructions and cache misses count nanoseconds.
@test "--check=deep fails each event of a PMU that lies" {
    needs_perf
    forgo_leak_check
    local lies=(events/cpu_cycles=config=2 events/inst_retired=config=0 events/l1d_cache_refill=config=0)
    made_up_pmu armv8_big 1 cpus=0-4095 "${lies[@]}"
    made_up_pmu armv8_little 1 cpus=4096 "${lies[@]}"
    run -1 without_perf --ptrace env PATH=/nowhere "$PREC_BUILD/bin/prec" --check=deep
    contains "$output" '0 passed, 0 failed'
    run -1 env PATH=/nowhere "$PREC_BUILD/bin/prec" --check=deep
    [[ $output =~ FAIL\ +instructions\ +instruction\ count\ +[0-9,]+\;\ truth\ 10,000,000 ]]
    [[ $output =~ FAIL\ +cycles\ +CPU\ split.*FAIL\ +cache-misses\ +cache\ loop\ +[3-6][0-9]\.[0-9]% ]]
    [[ $output =~ pass\ +cpu-clock\ +CPU\ split.*bug\ report ]]
}

@test "children that live for half a period get as many samples as equal work in their parent" {
    needs_perf
    workload brood
    prec -e cpu-clock -g ./brood 1500 500
    local share
    share=$(prep --format folded 2>/dev/null |
        awk '/child_work/ { children += $NF } /parent_work/ { parent += $NF } END { print 100 * children / (children + parent) }')
    between "$share" 43 57
    between "$(prep --format json 2>/dev/null | jq '.events[0] | .weight / .samples')" 1003009 1003009
}

@test "BPF programs that follow each other at one address keep their own names" {
    needs_root
    needs_perf kernel
    workload bpf_programs
    ./bpf_programs 1 || skip "BPF programs cannot be loaded here"
    [[ $(cat /proc/sys/net/core/bpf_jit_kallsyms) == 1 ]] || skip "the kernel does not name BPF programs"
    prec -e cpu-clock ./bpf_programs 150
    samples_of() { prep -l --format json 2>/dev/null | jq "[.rows[] | select(.symbol | test(\"^bpf_prog_.*_$1$\")).samples[0]] | add // 0"; }
    between "$(samples_of first)" 50 1000
    between "$(samples_of second) / $(samples_of first)" 0.5 2
}

@test "native: cycles are the default, and find the hot function" {
    needs_perf cycles
    example
    prec ./matmul
    equals "$(events)" '["cycles"]'
    between "$(share mat_mul ./matmul)" 90 100
}

@test "native: a column walk misses the cache far more than a row walk" {
    needs_perf cycles
    workload walk
    [[ $(pcount -o - -b -e cache-misses ./walk) =~ ^cache-misses,[1-9] ]] || skip "this PMU does not count cache-misses"
    prec -e cache-misses ./walk
    between "$(share by_columns) / ($(share by_rows) + 1)" 3 100
}
