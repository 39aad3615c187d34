#!/usr/bin/env bats
# A machine with no PMU and Debian's default permissions, as most newcomers have.
# shellcheck disable=SC2154 # outcome sets $out and $err

load guest

setup_file() { boot_with no_pmu_job.sh -cpu cortex-a53,pmu=off -smp 1 -icount shift=3,sleep=off; }

@test "with no PMU, prec falls back to the clock and says why" {
    outcome fallback
    contains "$err" 'cpu-clock instead of cycles: this VM has no hardware counters'
    equals "$(value '[.events[].name]')" '["cpu-clock"]'
    between "$(percent_in mat_mul)" 95 100
    outcome check
    [[ $out =~ hardware\ events\ +no.*pmu=on ]]
    outcome count
    equals "$(value '[.events[] | select(.name == "cycles").count]')" '[null]'
}

@test "paranoid 3 is explained, with the least change that lifts it" {
    outcome refused 125
    contains "$err" 'kernel.perf_event_paranoid is 3'
    contains "$err" 'sudo sysctl kernel.perf_event_paranoid=2'
    outcome refused_system 125
    contains "$err" 'kernel.perf_event_paranoid=0'
    outcome user_check
    [[ $out =~ software\ events\ +no\ +kernel.perf_event_paranoid\ is\ 3.*ptrace-clock\ +yes ]]
}

@test "at paranoid 3, an ordinary user's plain prec finds the hot loop" {
    outcome traced
    equals "$(grep -c 'paranoid is 3.*paranoid=2.*ptrace-clock' <<<"$err")" 1
    equals "$(value '[.events[].name]')" '["ptrace-clock"]'
    between "$(percent_in mat_mul)" 95 100
    outcome traced_lines
    # So few samples cannot rank the two lines of the inner loop.
    between "$(value '([.rows[] | select(.text // "" | test("k < N|b\\[k\\]")).weight[0]] | add) * 100 / ([.rows[].weight[0]] | add)')" 85 100
}

@test "ptrace-clock splits 60/30/10 across threads and children, and charges no sleeper" {
    outcome traced_split
    # Three threads share one slow CPU, so now and then one finds no safe stop, and that time has its own row.
    local missed
    missed=$(percent_in '[not sampled]')
    between "$missed" 0 6
    between "$(percent_in sixty)" "58 - $missed" 62
    between "$(percent_in thirty)" "28 - $missed" 32
    between "$(percent_in ten)" "8 - $missed" 12
    equals "$(percent_in sleeper)" 0
}

@test "ptrace-clock's stacks reach main" {
    outcome traced_stacks
    between "$(percent_through 'main;hot')" 65 85
    between "$(percent_through main)" 95 100
}

@test "--check=deep passes on what an ordinary user has there" {
    outcome user_deep
    [[ $out =~ skip\ +cpu-clock.*pass\ +ptrace-clock\ +CPU\ split.*pass\ +ptrace-clock\ +whole\ stacks ]]
}

@test "Yama at 1 forbids only attaching, and is named" {
    outcome yama 125
    contains "$err" 'ptrace_scope'
    outcome user_check
    [[ $out =~ attach\ +no ]]
}

@test "--check names the lock limit" {
    outcome locked
    [[ $out =~ ring\ size\ +no\ +64(\.0)?\ KiB.*perf_event_mlock_kb.*ulimit\ -l ]]
}
