#!/usr/bin/env bats
# Hardware events, on a real kernel driver that takes real overflow interrupts from an emulated Cortex-A53.
# shellcheck disable=SC2154 # outcome sets $out and $err

load guest

setup_file() {
    cross_build brood "$ROOT/tests/workloads/brood.c"
    boot_with pmu_job.sh -icount shift=0,sleep=off
}

@test "plain prec picks cycles, and prep and pannotate find the hot line" {
    outcome default
    lacks "$err" cpu-clock
    outcome functions
    equals "$(value '[.events[].name]')" '["cycles"]'
    between "$(percent_in mat_mul)" 97 100
    outcome lines
    contains "$(hottest_line)" 'c[i][j] += a[i][k] * b[k][j];'
}

@test "CPU_CYCLES:100003 takes 1600 samples of 160 million cycles, split 75 to 25" {
    outcome period_user
    between "$(samples_in hot)" 1199 1201
    between "$(samples_in cold)" 399 401
    # With kernel mode, the interrupts' own cycles come on top.
    outcome period
    between "$(value '.events[0].samples')" 1600 1650
    between "$(percent_in hot) / ($(percent_in hot) + $(percent_in cold)) * 100" 74.5 75.5
    equals "$(value '.events[0] | [.name, .weight / .samples]')" '["CPU_CYCLES",100003]'
}

@test "stacks reach main" {
    outcome stacks
    between "$(percent_through 'main;hot')" 65 80
    between "$(percent_through 'main;cold')" 18 32
}

@test "cycles and instructions are shown side by side, with their ratio" {
    outcome two_events
    contains "$out" instructions
    contains "$out" IPC
}

@test "an ordinary user at paranoid 2 samples cycles with no flag" {
    outcome user
    equals "$(value '[.events[].name]')" '["cycles"]'
    between "$(percent_in hot)" 70 80
}

@test "system-wide sampling covers both CPUs" {
    outcome system
    equals "$(value '[.events[].name]')" '["cycles"]'
    between "$(percent_in hot)" 65 85
    outcome system_cpus
    between "$(value '.rows[] | select(.cpu == 0).percent[0]')" 35 65
}

@test "both of two core types are sampled" {
    outcome hybrid
    equals "$(value '[.events[].name]')" '["cycles"]'
    between "$(value '.rows[] | select(.cpu == 0).percent[0]')" 35 65
}

@test "kernel modules and their functions are named" {
    outcome modules
    between "$(value '[.rows[] | select(.image == "9pnet.ko" and (.symbol | test("^p9")))] | length')" 1 1000
}

@test "pcount's instruction count is right to 0.1%" {
    outcome count
    between "$(value '.events[0].count')" 160000000 160160000
    equals "$(value '.events[0] | [.scaled, .rate_unit]')" '[false,"per cycle"]'
    between "$(value '.events[0].rate')" 0.99 1.01
    outcome system_count
    between "$(value '.cpus[1].counts[0]')" 160000000 165000000
}

@test "ten events on six counters are scaled and marked" {
    outcome multiplexed
    equals "$(value '[.events[].scaled] | all')" true
    between "$(value '[.events[].percent_counted] | add / length')" 55 65
    between "$(value '[.events[].count] | min')" 155e6 165e6
    between "$(value '[.events[].count] | max')" 155e6 165e6
    outcome multiplexed_text
    equals "$(grep -c 'scaled: counted [0-9.]*% of the time' <<<"$out")" 10
}

@test "sampled events that take turns are reported, and those that do not are not" {
    outcome sampled_in_turns
    [[ $out =~ had\ a\ hardware\ counter\ for\ only\ [5-7][0-9]% ]] || fail "no note in: $out"
    outcome period
    equals "$(value '.quality.warnings')" '[]'
}

@test "regions leave a counter for the totals" {
    outcome budget
    equals "$(value '[.events[].count > 0]')" '[true,true,true,true,true,true]'
    equals "$(value '.regions[] | select(.name == "loop") | [.counts[] > 0]')" '[true,true,true,true,true,false]'
    contains "$(value '.warnings')" 'too few counters for regions and totals'
}

@test "children that live for half a period get their share of cycles" {
    outcome brood
    between "$(percent_in child_work) / ($(percent_in child_work) + $(percent_in parent_work))" 0.45 0.55
}

@test "--check=deep passes, on cycles and instructions too" {
    outcome deep
    [[ $out =~ pass\ +instructions\ +instruction\ count.*pass\ +cycles\ +CPU\ split.*pass\ +cycles\ +whole\ stacks ]]
    contains "$out" ' 0 failed'
}

@test "L1D_CACHE_REFILL is event 0x03, and the user is told that it never fired" {
    outcome refill
    contains "$err" 'L1D_CACHE_REFILL: type 4, config 0x3'$'\n'
    contains "$err" 'never fired'
    outcome silent
    contains "$err" 'L1D_CACHE_REFILL never fired'
    contains "$err" 'Try: prec --simulate -e L1-dcache-misses ./loops'
}

@test "an event that this PMU lacks is refused, and is not listed" {
    outcome missing 125
    contains "$err" 'this CPU does not offer it'
    outcome list
    [[ $out =~ Hardware\ events:.\ +cycles.*armv8_pmuv3/cpu_cycles/.*arm_ac53 ]]
    lacks "${out%%Simulated*}" cache-references
    outcome check
    [[ $out =~ hardware\ events\ +yes ]]
}

# The codes are those of the Arm architecture manual and of each core's reference manual.
@test "libpfm4's names for the Cortex-A53, the Cortex-A57 and the Neoverse N1" {
    encoded() { [[ $err =~ $1:\ [^$'\n']*config\ $2($'\n'|$) ]] || fail "$1 is not $2 in: $err"; }
    for core in a53 a57 n1; do
        outcome "${core}_names"
        encoded L1D_CACHE_REFILL 0x3
        encoded PAPI_L2_TCM 0x17
        encoded l2d_cache_wb 0x18
        encoded BUS_ACCESS 0x19
    done
    encoded PAPI_L3_TCM 0x2a
    encoded LLC_MISSES 0x37
    outcome a57_names
    encoded L1D_READ_REFILL 0x42
}

@test "on every ARM core that libpfm4 has, a name that states a cache level gets that level or nothing" {
    # Each line is a core, a name and its encoding, which ends in "machine" if there is none.
    outcome aliases
    between "$(cut -d' ' -f1 <<<"$out" | sort -u | wc -l)" 16 16
    codes() { awk -v name="$1:" '$2 == name { print $NF }' <<<"$out" | sort -u | xargs; }
    equals "$(codes PAPI_L1_DCM)" "$(codes L1D_CACHE_REFILL)"
    equals "$(codes PAPI_L1_DCM)" '0x10000 0x3'
    equals "$(codes PAPI_L2_TCM)" '0x17 machine'
    equals "$(codes PAPI_L3_TCM)" '0x2a machine'
    equals "$(codes LLC_MISSES)" '0x33 0x37 machine'
    equals "$(codes LLC_REFS)" '0x32 0x36 machine'
}

@test "a region counts the true instructions of an empty loop, by system call and by register" {
    # The instructions from the target of the loop's backward branch to that branch.
    local from to
    read -r to from < <(aarch64-linux-gnu-objdump --disassemble=loop --no-show-raw-insn "$JOB/bin/regions" |
        awk '$2 == "b.le" { print $1, $3 }' | tr -d :)
    local truth=$((((0x$to - 0x$from) / 4 + 1) * 10000))
    between "$truth" 30000 100000
    for way in read direct; do
        outcome "region_$way"
        between "$(value '.regions[] | select(.name == "loop").counts[0]') - $truth" -100 100
        between "$(value '.regions[] | select(.name == "empty").counts[0]')" 0 100
    done
}

@test "the tools run as 32-bit ARM programs, and the 64-bit ones profile such a program" {
    outcome tools32
    between "$(samples_in hot)" 1199 1201
    outcome count32
    between "$(value '.events[0].count')" 160000000 160160000
    outcome program32
    between "$(percent_in hot)" 65 80
    contains "$err" 32-bit
}

@test "the guest's recording is reported and annotated on the host" {
    mkdir root
    cp -r "$JOB/bin" root/work
    ln -s "$("$ROOT/tests/vm/fetch" arm64)"/{lib,usr} root/
    equals "$(share mat_mul "$JOB/matmul.prec")" 0
    out=$(prep -l --format json --root root "$JOB/matmul.prec")
    equals "$(value '.rows[0] | [.symbol, .samples]')" "$(jq -c '.rows[0] | [.symbol, .samples]' "$JOB/functions.out")"
    out=$(pannotate --assembly --objdump aarch64-linux-gnu-objdump --format json --root root "$JOB/matmul.prec")
    between "$(value '[.rows[] | select(.text // "" | test("^f(madd|mla|mul)")).samples[0]] | add')" 1 1e6
}
