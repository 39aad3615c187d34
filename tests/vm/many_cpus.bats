#!/usr/bin/env bats
# Sixteen CPUs, of which one goes offline and comes back.
# shellcheck disable=SC2154 # outcome sets $out and $err

load guest

# Only version 3 of the interrupt controller serves more than eight CPUs.
setup_file() {
    mkdir -p "$JOB/bin"
    cp "$PREC_BUILD/arm64/tools/replay" "$JOB/bin/"
    boot_with many_cpus_job.sh -machine gic-version=3 -smp 16 -icount shift=0,sleep=off
}

# Both programs run the same 160 million instructions. The CPUs take turns on one clock, so each program is also
# charged with what prec does meanwhile on another CPU.
sampled_after_as_before() {
    between "$(value '.rows[] | select(.name == "before").weight[0]')" 140e6 400e6
    between "$(value '.rows[] | select(.name == "after").weight[0]')" 140e6 400e6
}

@test "an ordinary user's prec -g fits the locked memory, and says nothing of it" {
    outcome stacks
    lacks "$err" rings
    lacks "$err" lost
    between "$(percent_through 'main;hot')" 65 85
}

@test "the same samples give the same recording with the threads that 16 CPUs get as with one" {
    outcome replay
    equals "$(value 'select(.name == "serial").unwound_ahead')" 0
    between "$(value 'select(.name == "spread") | .unwound_ahead / .samples')" 0.5 1
    outcome serial
    local serial=$out
    between "$(percent_through 'main;hot')" 10 85
    outcome spread
    equals "$out" "$serial"
}

@test "an ordinary user attaches to a process of their own, with Yama at 1" {
    outcome attach
    equals "$(value '[.events[].name]')" '["cycles"]'
    between "$(value '.events[0].samples')" 100 1000
    lacks "$err" 'hardware counter'
}

@test "a command is sampled on a CPU that has been offline" {
    outcome user_hotplug
    sampled_after_as_before
    # Emulated CPUs take turns, so an event's times can be a few percent apart. The gap would be far more.
    equals "$(value '[.quality.warnings[] | select(test("online|offline|counter") and (test("only 9.%") | not))]')" '[]'
}

@test "so is the whole system, with a note of the gap" {
    outcome system_hotplug
    sampled_after_as_before
    contains "$(value '.quality.warnings')" 'CPU 15 was taken offline'
}

@test "pcount marks the count of such a CPU as partial" {
    outcome count_hotplug
    percent_counted() { awk -F, -v cpu="$1" 'NR == 1 { for (i = 1; i <= NF; i++) at[$i] = i }
        $at["scope"] == "cpu" && $at["id"] == cpu { print $at["percent_counted"] }' <<<"$out"; }
    between "$(percent_counted 14)" 100 100
    between "$(percent_counted 15)" 1 80
}

@test "a CPU that was offline at the start is said to be left out" {
    outcome late
    contains "$(value '.quality.warnings')" 'A CPU came online'
}
