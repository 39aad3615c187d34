#!/usr/bin/env bats
# prec -g: the stacks that it records, through prep --format folded.

load common
load stacks

setup() {
    common_setup
    needs_dwarf_walker
}

teardown() {
    touch stop
    common_teardown
}

# record SHAPE [DEPTH]: with the options in $OPTIONS.
record() {
    needs_perf
    # shellcheck disable=SC2086 # a list of options
    prec -e cpu-clock ${OPTIONS:--g} ./stacks "$1" 250 "${@:2}" 2>/dev/null
}

@test "stacks are whole with gcc and clang, every linker and layout, and .debug_frame alone" {
    local flags
    # gold is a package of its own in newer distributions.
    local old_layout=-no-pie
    if command -v ld.gold >/dev/null; then old_layout+=" -fuse-ld=gold"; fi
    for flags in "" -static "$old_layout" "-fno-asynchronous-unwind-tables -fno-unwind-tables -gz"; do
        # shellcheck disable=SC2086 # a list of flags
        workload stacks $flags
        record plain
        mostly '^_start;.*;main;plain;leaf(;|$)'
    done
    needs clang ld.lld
    clang -O2 -g -D_GNU_SOURCE -pthread -fuse-ld=lld -o stacks "$ROOT/tests/workloads/stacks.c"
    record plt
    mostly '^_start;.*;main;call_library(;|$)'
}

@test "the caller of a library leaf is not skipped" {
    workload stacks -fno-omit-frame-pointer
    record memset
    mostly '^_start;.*;main;fill;'
}

@test "stacks go through the vdso, library calls, and prologues and epilogues" {
    workload stacks
    record vdso
    mostly '^_start;.*;main;read_clock(;|$)'
    between "$(stack_share ';read_clock;[^;]*clock_gettime[^;]*;.')" 30 100
    record plt
    mostly '^_start;.*;main;call_library(;|$)'
    record prologue
    mostly '^_start;.*;main;call_saver(;|$)'
    between "$(stack_share ';call_saver;saver$')" 30 100
}

@test "a sample in a PLT stub has its callers, whichever linker made it" {
    [[ $(uname -m) == x86_64 ]] || skip "the workload is for x86-64"
    needs_perf
    needs ld.lld
    local flags
    for flags in -fuse-ld=bfd -fuse-ld=lld -Wl,-z,ibtplt; do
        workload stacks -Wl,-z,lazy "$flags"
        run prec -e cpu-clock -g ./stacks stub 200
        mostly '^_start;.*;main;stay_in_stub;getsid@plt(;|$)'
    done
}

@test "stacks go through a signal handler and a realigned frame, in a static program too" {
    local flags
    for flags in -pie -static; do
        workload stacks "$flags"
        record signal
        mostly '^_start;.*;main;signalled;.*raise.*;handler;leaf(;|$)'
        record realigned
        mostly '^_start;.*;main;realigned;leaf(;|$)'
    done
}

@test "a thread's stack is whole where it ends in clone" {
    workload stacks
    record thread
    mostly '^[^;]*;[^;]*;thread_start;plain;leaf(;|$)'
    between "$(stack_share '^\[cut\]')" 0 2
}

@test "libraries that take turns at one address each have their own stacks" {
    needs_perf
    two_libraries
    prec -e cpu-clock -g ./loader 200 ./first.so first ./second.so second
    between "$(stack_share '^_start;.*;main;first(;|$)')" 40 60
    between "$(stack_share '^_start;.*;main;second(;|$)')" 40 60
}

@test "a library's constructor has a whole stack, from the dynamic loader's start" {
    needs_perf
    printf '#include "spin.h"\n__attribute__((constructor)) void early(void) { SPIN_MS(250); }\n' >early.c
    gcc -O2 -g -shared -fPIC -I"$ROOT/tests/workloads" -o early.so early.c
    workload spin -Wl,--no-as-needed ./early.so
    prec -e cpu-clock -g ./spin 0
    mostly ';early(;|$)'
    between "$(stack_share '^\[cut\].*;early')" 0 0
}

@test "a big frame is passed with frame pointers, and cuts the stack without" {
    local touched
    for touched in 0 1; do
        workload stacks -fno-omit-frame-pointer
        record big "$touched"
        mostly ';main;big_frame;leaf(;|$)'
        between "$(stack_share '^\[cut\]')" 0 3
    done
    workload stacks -fomit-frame-pointer
    record big 1
    # On aarch64 the return address lies below the array, so one more frame is known.
    mostly '^\[cut\];(main;)?big_frame;leaf(;|$)'
    run --separate-stderr prep --tree
    # shellcheck disable=SC2154 # set by run
    contains "$stderr" --stack-size
    between "$(prep --format json | jq '.quality.cut_stacks / .events[0].samples')" 0.95 1
}

@test "deep recursion is whole or cut, and never has a frame too many" {
    workload stacks
    record recursion 100
    mostly '^_start;.*;main(;recurse){100};leaf(;|$)'
    record recursion 1000
    mostly '^_start;.*;main(;recurse){1000};leaf(;|$)'
    record recursion 10000
    mostly '^\[cut\](;recurse)+;leaf(;|$)'
    OPTIONS='-g --stack-size 8K' record recursion 1000
    mostly '^\[cut\](;recurse){400,520};leaf(;|$)'
}

@test "code without tables is passed by its frame record, and never by its caller's" {
    workload stacks
    record jit
    mostly '^_start;.*;main;call_jit;[^;]*;leaf(;|$)'
    workload stacks -fno-omit-frame-pointer -momit-leaf-frame-pointer
    record frameless
    # The code tells the true caller, as long as the process is there to be read.
    mostly '^\[cut\];[^;]*(;|$)|;main;call_frameless_jit;'
    between "$(stack_share ';main;\[')" 0 0
}

@test "a program with no unwind tables and no frame pointers has whole stacks, by its instructions" {
    workload stacks -fomit-frame-pointer
    objcopy --remove-section=.eh_frame --remove-section=.eh_frame_hdr stacks
    record plain
    mostly '^_start;.*;main;plain;leaf(;|$)'
    record recursion 100
    mostly '^_start;.*;main(;recurse){100};leaf(;|$)'
    record prologue
    mostly '^_start;.*;main;call_saver(;saver)?(;[^s]|$)'
    record signal
    mostly '^_start;.*;main;signalled;.*raise.*;handler;leaf(;|$)'
    record realigned
    mostly '^_start;.*;main;realigned;leaf(;|$)'
}

@test ".debug_frame is used in a separate debug file" {
    # The middle function never returns and is called through a pointer, so its instructions tell nothing.
    cat >far.c <<'END'
#include "spin.h"
#include <stdlib.h>
static NOT_INLINED void leaf(void) { SPIN_MS(250); }
static NOT_INLINED void last(void) { volatile char room[99]; room[0] = 0; leaf(); exit(room[0]); }
void (*volatile pointer)(void) = last;
int main(void) { pointer(); return 1; }
END
    gcc -O2 -g -fomit-frame-pointer -fno-asynchronous-unwind-tables -fno-unwind-tables -I"$ROOT/tests/workloads" -o far far.c
    objcopy --only-keep-debug far far.debug
    objcopy --strip-all --add-gnu-debuglink=far.debug far
    needs_perf
    prec -e cpu-clock -g ./far
    mostly '^_start;.*;main;last;leaf(;|$)'
}

@test "kernel frames are joined on top" {
    needs_perf kernel
    workload stacks
    record kernel
    mostly '^_start;.*;main;enter_kernel(;|$)'
    between "$(stack_share ';enter_kernel;[^;]*getppid;[^;]+;.')" 5 100
}

@test "--callgraph=fp follows frame pointers as far as the C library, in threads too" {
    workload stacks -fno-omit-frame-pointer -mno-omit-leaf-frame-pointer
    OPTIONS=--callgraph=fp record plain
    mostly ';main;plain;leaf(;|$)'
    between "$(stack_share '^\[cut\]')" 0 3
    OPTIONS=--callgraph=fp record thread
    mostly ';thread_start;plain;leaf(;|$)'
    between "$(stack_share '^\[cut\]')" 0 3
    OPTIONS=--callgraph=fp record recursion 1000
    mostly '^\[cut\](;recurse)+;leaf(;|$)'
}

@test "--callgraph=fp does not skip the caller of a function that keeps no frame pointer" {
    workload stacks -fno-omit-frame-pointer -momit-leaf-frame-pointer
    OPTIONS=--callgraph=fp record memset
    mostly ';main;fill;'
    OPTIONS=--callgraph=fp record prologue
    equals "$(stack_share ';main;saver')" 0
    mostly ';main;call_saver(;|$)'
}

@test "a 32-bit program gets its frame-pointer chain, with a notice" {
    needs_perf
    [[ $(uname -m) == x86_64 ]] || skip "it needs x86-64"
    cat >old.c <<'END'
__attribute__((noinline)) void inner(void) { for (volatile int i = 0; i < 100000000; i++); }
__attribute__((noinline)) void outer(void) { inner(); }
void _start(void) { outer(); __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); }
END
    gcc -m32 -O0 -g -nostdlib -static -fno-pic -o old old.c
    ./old || skip "this kernel runs no 32-bit programs"
    prec -e cpu-clock -g ./old
    mostly '_start;outer;inner(;|$)'
    contains "$(prep --tree 2>&1)" 32-bit
}

@test "a goroutine's stack is whole" {
    needs_perf
    needs go
    printf 'package main\nvar n int\n//go:noinline\nfunc f() { for i := 0; i < 3e8; i++ { n += i } }\nfunc main() { f() }\n' >m.go
    GOCACHE=$PWD/cache go build m.go
    prec -e cpu-clock -g ./m
    between "$(stack_share '^runtime.goexit[^;]*;runtime.main;main.main;main.f(;|$)')" 85 100
}

has_stacks_of_leaf() { [[ $(prep --format folded 2>/dev/null) == *';leaf'* ]]; }

@test "a large binary without .eh_frame is not read whole" {
    needs_perf
    [[ -e /proc/self/io ]] || skip "this kernel does not count the bytes that a process reads"
    workload stacks -fno-asynchronous-unwind-tables
    objcopy --remove-section=.eh_frame --remove-section=.eh_frame_hdr stacks
    truncate -s 200M stacks
    # prec has read the tables once it has written samples of the program.
    start prec -e cpu-clock -g --images-size 0 sh -c './stacks plain 200; until [ -e stop ]; do sleep 0.05; done'
    local recorder=$! read_bytes
    eventually has_stacks_of_leaf
    read_bytes=$(awk '$1 == "rchar:" { print $2 }' "/proc/$recorder/io")
    touch stop
    wait "$recorder"
    between "$read_bytes" 1 100000000
}

@test "99% of python3.11's stacks reach _start" {
    needs_perf
    needs /usr/bin/python3.11
    prec -e cpu-clock -g --native /usr/bin/python3.11 "$ROOT/tests/workloads/mixed.py" 10
    between "$(stack_share '^_start;')" 99 100
}

@test "98% of cc1's stacks reach _start" {
    needs_perf
    prec -e cpu-clock -g gcc -O2 -I"$ROOT" -D_GNU_SOURCE -DPREC_VERSION='""' -S "$ROOT"/{format,base}/*.c
    between "$(stack_share '^_start;' comm:cc1)" 98 100
}

# agrees SAMPLES COMMAND...
agrees() {
    local counts
    counts=$(compare_unwinders "$@")
    equals "$(jq -c '[.samples, .different]' <<<"$counts")" "[$1,0]"
    between "$(jq '.whole / .samples' <<<"$counts")" 0.99 1
    between "$(jq '.libunwind_short / .samples' <<<"$counts")" 0 0.01
    between "$(jq '.frames / .samples' <<<"$counts")" 4 1000
}

@test "the rule cache agrees with libunwind, frame for frame" {
    needs_ptrace
    needs python3
    agrees 3000 "$(python3 -c 'import sys; print(sys.executable)')" "$ROOT/tests/workloads/mixed.py" 1000
    workload stacks
    local shape
    for shape in signal realigned plt prologue memset; do
        agrees 300 ./stacks "$shape" 60000
    done
}

@test "with python's tables hidden, frames from instructions agree with libunwind's from the tables" {
    needs_ptrace
    needs python3
    local counts
    counts=$(compare_unwinders --hide-tables 1500 "$(python3 -c 'import sys; print(sys.executable)')" \
        "$ROOT/tests/workloads/mixed.py" 1000)
    equals "$(jq -c '[.samples, .different]' <<<"$counts")" "[1500,0]"
    between "$(jq '.whole / .samples' <<<"$counts")" 0.5 1
}

@test "a program without section headers has whole stacks" {
    workload stacks
    # e_shoff, and then e_shnum and e_shstrndx.
    dd if=/dev/zero of=stacks bs=1 seek=40 count=8 conv=notrunc status=none
    dd if=/dev/zero of=stacks bs=1 seek=60 count=4 conv=notrunc status=none
    local shape
    for shape in plain realigned; do
        record "$shape"
        between "$(prep --format json 2>/dev/null | jq '.quality.cut_stacks / .events[0].samples')" 0 0.05
    done
}
