#!/usr/bin/env bats
# Names by address, for binaries that are only read: other architectures, assembly code and frozen copies.

load common
load names

# assemble FLAG... < SOURCE: ./library
assemble() {
    [[ $(uname -m) == x86_64 ]] || skip "it is x86-64 assembly"
    gcc -shared -nostdlib -o library -x assembler - "$@"
}

# extents [OPTION...]: ./library's symbols in order, as NAME/SIZE.
extents() {
    code_addresses library | lookup --symbols "$@" library | cut -f 2,4 | uniq | tr '\t' / | xargs
}

@test "every class and byte order is read" {
    needs clang ld.lld
    for target in aarch64 aarch64_be armv7 i386 powerpc riscv64; do
        [[ $target != aarch64_be || $(ld.lld -m aarch64linuxb 2>&1) != *'unknown emulation'* ]] || continue
        for compression in none zlib; do
            echo "$target $compression"
            clang "--target=$target-linux-gnu" -O2 -g -fPIC -mno-relax -Qunused-arguments -shared -nostdlib \
                -fuse-ld=lld "-Wl,--compress-debug-sections=$compression" -o library "$NAMES/bare.c"
            contains "$(chains library)" "inner bare.c:$(marked bare.c inner) outer bare.c:$(marked bare.c outer)"
            equals "$(symbols library .text | grep -vxE '\?\?|indirect|resolve|.*plt.*' | xargs)" "calls_indirect chosen outer"
        done
    done
}

@test "a Thumb function starts at an even address" {
    needs clang ld.lld
    clang --target=thumbv7-linux-gnueabihf -mthumb -O2 -fPIC -shared -nostdlib -fuse-ld=lld -o library "$NAMES/bare.c"
    value=$((16#$(readelf -W --dyn-syms library | awk '$8 == "outer" { print $2 }')))
    printf -v start %x $((value - 1))
    for option in "" --frozen; do
        equals "$(lookup --symbols $option library <<<"$start" | cut -f 2,3,5 | xargs)" "outer $start thumb"
    done
}

@test "aarch64 and x86-64 stubs are named, for indirect functions too" {
    needs clang ld.lld aarch64-linux-gnu-gcc
    while read -r -a compiler; do
        "${compiler[@]}" -O2 -fPIC -shared -nostdlib -o library "$NAMES/bare.c"
        equals "$(symbols library plt | grep -v '^??$' | xargs)" "imported@plt indirect@plt"
    done <<'END'
aarch64-linux-gnu-gcc
aarch64-linux-gnu-gcc -mbranch-protection=standard -Wl,-z,force-bti,-z,pac-plt
clang --target=aarch64-linux-gnu -fuse-ld=lld
clang --target=x86_64-linux-gnu -fuse-ld=lld
gcc
END
}

@test "a static program's stubs are named after the functions that they choose" {
    [[ $(uname -m) =~ x86_64|aarch64 ]] || skip "stubs are not decoded here"
    gcc -O2 -static -o program "$NAMES/main.c" "$NAMES/far.c"
    contains "$(symbols program plt)" strlen@plt
}

@test "symbols nest, labels run to the next symbol, and versions are dropped" {
    echo 'OLD {}; NEW {};' >versions
    assemble -Wl,--version-script=versions <<'END'
.macro function name, size
    .globl \name; .type \name, @function; .size \name, \size
    \name:
.endm
function whole, 12
    .skip 4
function part, 4
    .skip 2
inside: .skip 10
.globl label
label: .skip 3
"$x": .skip 3
function __versioned, 8
.symver __versioned, a@OLD
.symver __versioned, current@@NEW
    .skip 8
END
    equals "$(extents)" "whole/12 part/4 whole/12 ?? label/6 current/8"
    equals "$(extents --frozen)" "$(extents)"
    strip library
    contains "$(extents)" "whole/12 part/4 whole/12 ?? "
    [[ $(extents) == whole/12*current/8 ]]
    lacks "$(extents)" label
}

@test "a vdso function that is one jump lends its name to the target" {
    assemble -s -Wl,--eh-frame-hdr <<'END'
.macro body size
    .cfi_startproc; .skip \size, 0x90; .cfi_endproc
.endm
.macro jump name, target
    .globl \name; .type \name, @function
    \name: .cfi_startproc; jmp \target; .cfi_endproc
    .size \name, . - \name
.endm
far: body 200
shared: body 10
near: body 20
jump gettimeofday, near
jump clock_gettime, far
jump one, shared
jump other, shared
END
    equals "$(extents --memory)" "clock_gettime/200 ?? gettimeofday/20 gettimeofday/2 clock_gettime/5 one/2 other/2"
}

@test "a frozen binary answers as before, in every style" {
    needs g++
    g++ -O2 -g -o program "$NAMES/shapes.cc"
    code_addresses program >addresses
    for style in normal none smart; do
        for view in --chains --symbols; do
            lookup "$view" "--demangle=$style" program <addresses >before
            lookup "$view" "--demangle=$style" --frozen program <addresses >after
            contains "$(cat after)" measure
            cmp before after
        done
    done
}

@test "paths are whole and plain, wherever the compiler ran" {
    mkdir -p build src/deep
    cp "$NAMES/bare.c" src
    for version in 4 5; do
        (cd build && gcc -O2 "-gdwarf-$version" -fPIC -shared -o ../library .././src/deep/../bare.c)
        contains "$(code_addresses library | lookup library)" $'inner\t'"$PWD/src/bare.c:"
        (cd src && gcc -O2 "-gdwarf-$version" "-fdebug-prefix-map=$BATS_TEST_TMPDIR=." -fPIC -shared -o ../library bare.c)
        contains "$(code_addresses library | lookup library)" $'inner\tsrc/bare.c:'
    done
}
