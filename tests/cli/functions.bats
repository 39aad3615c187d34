#!/usr/bin/env bats
# What is one row: stripped functions, and different functions of one name.

load common
load names
load stacks

@test "each function of stripped code is a row, in lists, trees, listings and archives, and counts as unnamed" {
    needs_dwarf_walker
    build gcc
    local near far input
    near=$(printf 'program+0x%x' "0x$(nm program | awk '$3 == "near_outer" { print $1 }')")
    far=$(printf 'program+0x%x' "0x$(nm program | awk '$3 == "far_outer" { print $1 }')")
    strip program
    record -g ./program
    prep --archive saved.tar >/dev/null 2>&1
    for input in prec_data/current.prec saved.tar; do
        between "$(share "$near" "$input")" 35 65
        between "$(share "$far" "$input")" 35 65
        contains "$(prep --tree "$input" 2>/dev/null)" "$far"
        between "$(stack_share ";program\\+0x[0-9a-f]+;${far/+/\\+}(;|\$)" "$input")" 35 65
        [[ $(warnings "$input") =~ (9[0-9]|100)\.[0-9]%\ of\ the\ samples,\ in\ program,\ have\ no\ names ]]
        run -0 --separate-stderr pannotate -a -i "$far" "$input"
        contains "$output" " ${far#*0x}:"
        contains "$output" ret
    done
}

# twins: one.c and two.c, each with a static function "step", and main.c to call them.
twins() {
    local name
    for name in one two; do
        cat >"$name.c" <<END
#include "spin.h"
static NOT_INLINED void step(void) { SPIN_MS(MILLISECONDS_$name); }
void $name(void) { step(); KEEP_FRAME(); }
END
    done
    echo 'void one(void), two(void); int main(void) { one(); two(); }' >main.c
    "$@" -O2 -DMILLISECONDS_one=60 -DMILLISECONDS_two=120 -I"$ROOT/tests/workloads" -o program one.c two.c main.c
}

# expect_two_rows NAME: a third and two thirds.
expect_two_rows() {
    local shares
    mapfile -t shares < <(prep -l --format json "${@:2}" 2>/dev/null |
        jq --arg name "$1" '.rows[] | select(.symbol == $name) | .percent[0]')
    equals "${#shares[@]}" 2
    between "${shares[0]}" 55 75
    between "${shares[1]}" 25 45
}

@test "static functions of one name are two rows, with any amount of debug information" {
    local flags
    for flags in -g0 -g1 -g "-g0 -flto -flto-partition=max"; do
        # shellcheck disable=SC2086 # a list of flags
        twins gcc $flags
        record ./program
        expect_two_rows step
    done
    twins gcc
    strip --strip-debug program
    record ./program
    prep --archive saved.tar >/dev/null 2>&1
    expect_two_rows step saved.tar
}

@test "without DWARF, a clone is in the row of its own function" {
    local name
    for name in one two; do
        cat >"$name.c" <<END
#include "spin.h"
static NOT_INLINED void clone(void) __asm__("step.part.0");
static void clone(void) { SPIN_MS(MILLISECONDS_$name); }
static NOT_INLINED void step(void) { SPIN_MS(MILLISECONDS_$name); clone(); }
void $name(void) { step(); }
END
    done
    echo 'void one(void), two(void); int main(void) { one(); two(); }' >main.c
    gcc -O2 -DMILLISECONDS_one=30 -DMILLISECONDS_two=60 -I"$ROOT/tests/workloads" -o program one.c two.c main.c
    record ./program
    expect_two_rows step
}

@test "inlined methods that -gline-tables-only calls by one bare name are two rows" {
    needs clang++
    cat >program.cc <<'END'
#include "spin.h"
struct Cart { __attribute__((always_inline)) static void size() { SPIN_MS(60); } };
struct Shelf { __attribute__((always_inline)) static void size() { SPIN_MS(120); } };
int main() { Cart::size(); Shelf::size(); }
END
    clang++ -O2 -gline-tables-only -I"$ROOT/tests/workloads" -o program program.cc
    record ./program
    expect_two_rows size
    prep --archive saved.tar >/dev/null 2>&1
    expect_two_rows size saved.tar
}

@test "with 2,000 libraries and 1,024 descriptors, everything is named and stacks are whole" {
    needs_perf
    needs_dwarf_walker
    needs python3
    workload many_libraries -ldl
    echo 'void work(void) { for (int i = 0; i < 50000; i++) __asm__ volatile(""); }' >work.c
    gcc -O2 -g -shared -fPIC -nostdlib -Wl,-z,noseparate-code,--build-id=0x1122334455667788 -o work.so work.c
    python3 "$ROOT/tests/workloads/vary_build_id.py" work.so 1122334455667788 2000
    ulimit -n 1024
    prec -e cpu-clock:u -g -F 4000 ./many_libraries 0.5 ./lib*.so
    rm lib*.so
    prep -l --format json >report
    between "$(jq '[.rows[] | select(.symbol == "work")] | length' report)" 700 2000
    equals "$(jq '[.rows[] | select(.image | startswith("lib") and contains("work")) | .symbol] | unique' -c report)" '["work"]'
    between "$(jq '.quality.cut_stacks / .events[0].samples' report)" 0 0.01
    lacks "$(jq -c .quality report)" "open files"
}
