#!/usr/bin/env bats
# Go as it is shipped: a stripped server that calls C.

load languages

# use_go RELEASE: as fetch-go names it.
use_go() {
    [[ -x $PREC_BUILD/languages/go-$1/bin/go ]] || skip "Go $1 is not installed: it needs micromamba and conda-forge"
    PATH=$PREC_BUILD/languages/go-$1/bin:$PATH
}

build_server() {
    needs go
    GOCACHE=$PREC_BUILD/languages/go-cache GOFLAGS=-buildvcs=false GOTOOLCHAIN=local CGO_ENABLED=1 CC=gcc \
        sh -c 'cd "$1" && shift && go build "$@"' sh "$HERE/server" -o "$PWD/server" "$@"
}

expect_names_and_stacks() {
    local mode line
    line=$(grep -n 'the hot line' "$HERE/server/main.go" | cut -d : -f 1)
    for mode in -g --callgraph=fp; do
        record "$mode" ./server 1000
        between "$(whole_share)" 97 100
        between "$(prep --lines --format json 2>/dev/null | jq --argjson line "$line" \
            '[.rows[] | select(.symbol == "main.discount" and .line == $line) | .percent[0]] | add')" 3 80
        equals "$(callers main.discount)" main.price
        equals "$(callers main.price)" main.handle
        equals "$(callers main._Cfunc_checksum)" main.seal
        between "$(stack_share '^runtime.goexit;.*;main.handle;main.seal;main._Cfunc_checksum;runtime.cgocall;runtime.asmcgocall;.')" 3 80
        # The garbage collector's work runs on the system stack.
        between "$(stack_share '^runtime.goexit;.*;runtime.systemstack;.')" 0.01 80
    done
}

@test "the distribution's Go, stripped" {
    build_server -ldflags='-s -w'
    expect_names_and_stacks
    prep --lines >before 2>/dev/null
    prep --archive saved.tar >/dev/null 2>&1
    rm -r server prec_data
    diff before <(prep --lines saved.tar 2>/dev/null)
}

@test "Go 1.18, stripped" {
    use_go 1.18
    build_server -ldflags='-s -w'
    expect_names_and_stacks
}

@test "the newest Go: stripped and with its symbols" {
    use_go newest
    build_server -ldflags='-s -w'
    expect_names_and_stacks
    build_server
    expect_names_and_stacks
    equals "$(callers checksum | grep -c '^_cgo_.*_Cfunc_checksum$')" 1
}

# build_small FLAG...: ./m, which spins in main.f.
build_small() {
    needs go
    printf 'package main\nvar n int\n//go:noinline\nfunc f() { for i := 0; i < 3e8; i++ { n += i } }\nfunc main() { f() }\n' >m.go
    GOCACHE=$PREC_BUILD/languages/go-cache go build "$@" m.go
}

expect_small_named() {
    record -g ./m
    between "$(stack_share '^runtime.goexit;runtime.main;main.main;main.f(;|$)')" 85 100
}

@test "a program without C, linked by Go alone, and then without section headers" {
    build_small -ldflags='-s -w'
    expect_small_named
    dd if=/dev/zero of=m bs=1 seek=40 count=8 conv=notrunc status=none
    dd if=/dev/zero of=m bs=1 seek=60 count=4 conv=notrunc status=none
    expect_small_named
}

@test "a position-independent program, linked by Go and by lld, which leaves its pointers to the loader" {
    needs ld.lld
    build_small -buildmode=pie -ldflags='-s -w'
    expect_small_named
    build_small -buildmode=pie -ldflags='-s -w -linkmode=external -extldflags=-fuse-ld=lld'
    expect_small_named
}

@test "C that takes the frame pointer for itself has its Go callers in long calls, and never the wrong ones" {
    needs go
    needs_ptrace
    [[ $(uname -m) == x86_64 ]] || skip "the workload is for x86-64"
    cat >m.go <<'END'
package main

// static void spin(long n) { __asm__ volatile("mov %0, %%rbp; 1: dec %%rbp; jnz 1b" : : "r"(n) : "rbp"); }
// __attribute__((noinline)) void for_long(void) { spin(4000000000); }
// __attribute__((noinline)) void for_short(void) { spin(100000); }
// void run(int is_long) { if (is_long) for_long(); else for_short(); }
import "C"

//go:noinline
func long() { C.run(1) }

//go:noinline
func short() { C.run(0) }

func main() {
	for i := 0; i < 3000; i++ {
		short()
	}
	long()
}
END
    GOCACHE=$PREC_BUILD/languages/go-cache go build m.go
    record -g ./m
    between "$(stack_share '^runtime.goexit;.*;main.long;.*;for_long')" 40 100
    equals "$(stack_share ';main.long;.*;for_short|;main.short;.*;for_long')" 0
}
