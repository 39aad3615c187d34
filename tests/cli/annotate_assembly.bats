#!/usr/bin/env bats
# pannotate --assembly, against objdump's own listing of the whole binary.
# shellcheck disable=SC2154,SC2016 # run sets stderr; backquotes are in synthesize's syntax

load common
load listing

SUMS='group_by(.symbol) | map([.[0].symbol, (map(.samples[0]) | add)] | select(.[1] > 0))'

# The instructions of each function hold what prep -l gives it, and each lies where it was put.
adds_up() {
    between "$(wc -l <placed)" 10 10000
    contains "$(rows "$SUMS" -a "$@")" '[["'
    equals "$(rows "$SUMS" -a "$@")" "$(prep -l --format json "$@" 2>/dev/null | jq -c ".rows | $SUMS")"
    equals "$(rows 'map(select(.samples[0] > 0) | "\(.samples[0]) \(.address[2:])") | .[]' -a "$@" | sort)" \
        "$(sort placed)"
}

# Every sampled instruction reads as objdump has it, apart from names and comments.
reads_like_objdump() {
    bare() { sed -E 's/\s+/ /g; s/ (<|#  ?[0-9a-f]+( |$)|@|\/\/|;).*//; s/ $//' | sort; }
    "${OBJDUMP:-objdump}" -d --no-show-raw-insn app | sed -nE 's/^ *([0-9a-f]+):\t/\1 /p' |
        awk 'NR == FNR { wanted[$2]; next } $1 in wanted' placed - | bare >theirs
    rows '.[] | select(.samples[0] > 0) | "\(.address[2:]) \(.text)"' -a | bare >ours
    [[ -s ours ]]
    equals "$(wc -l <ours)" "$(wc -l <placed)"
    diff theirs ours
}

# sample [OBJDUMP ARGUMENT...]: a different count on each of those instructions.
sample() {
    addresses "$@" | awk '{ print NR, $1 }' | tee placed | place
}

other_architecture() {
    inlined "$@" || skip "its C library is not installed"
    local function
    for function in twice fib main; do
        "${OBJDUMP:-objdump}" -d --no-show-raw-insn --disassemble="$function" app
    done | sed -nE '/\.word/d; s/^ *([0-9a-f]+):\t.*/\1/p' | awk '{ print NR, $1 }' | tee placed | place
    adds_up
    reads_like_objdump
    contains "$(pannotate -a -i main)" ' <fib>'
}

@test "instructions add up to their function under every inline mode" {
    inlined
    sample
    adds_up
    adds_up --inline=all
    adds_up --inline=none
    reads_like_objdump
}

@test "instructions add up in clang's code" {
    needs clang
    CC=clang inlined
    sample
    adds_up
    reads_like_objdump
}

@test "a function inlined at several sites is one listing, with the functions that hold it" {
    inlined
    sample
    run --separate-stderr -0 pannotate -a -i churn
    equals "$(grep -c '^0.*<churn>: /\* churn total: .* 100.000 \*/$' <<<"$output")" 1
    contains "$output" '/* in twice */'
    contains "$output" '/* in once */'
    contains "$output" '/* counted in twice */'
}

@test "a clone is listed with its function" {
    inlined
    sample
    [[ $(addresses --disassemble=once.cold) ]] || skip "this compiler made no cold part"
    contains "$(pannotate -a -i once)" '/* in once.cold */'
    contains "$(pannotate -a -i once)" ' <abort@plt>'
}

@test "targets are named, stubs included" {
    inlined
    sample
    contains "$(pannotate -a -i main)" ' <twice>'
    contains "$(pannotate -a -i twice)" ' <rand@plt>'
    contains "$(pannotate -a -i fib)" ' <fib+0x'
    contains "$(pannotate -a -i rand@plt)" '<rand@plt>: /* rand@plt total:'
    equals "$(rows '.[] | select(.text | endswith("<fib>")) | .target' -a -i main)" \
        "0x$(addresses --disassemble=fib | head -1)"
}

@test "a whole function is listed around one sample, or only its context" {
    inlined
    between "$(addresses --disassemble=fib | wc -l)" 9 10000
    echo "5 $(addresses --disassemble=fib | sed -n 6p)" | place
    equals "$(rows '.[].address[2:]' -a)" "$(addresses --disassemble=fib)"
    equals "$(rows '.[].address[2:]' -a --context 2)" "$(addresses --disassemble=fib | sed -n 4,8p)"
}

@test "with source, each line's count is there once" {
    inlined
    sample
    pannotate -s -a --include-file inlined.c >listing
    equals "$(sed -nE 's|^ *([0-9]+) +[0-9.e-]+ :.* /\* inlined.c:([0-9]+) \*/$|\2 \1|p' listing | sort)" \
        "$(pannotate -s -a --include-file inlined.c --format json |
            jq -r '.lines[] | select(.file // "" | endswith("inlined.c")) | "\(.line) \(.samples[0])"' | sort)"
    local count
    count=$(rows ".[] | select(.line == $(line_of 'sink * 31')) | .samples[0]" --include-file inlined.c)
    between "$count" 1 1e9
    grep -qE "^ *$count .* :        sink = sink \* 31 \+ i;" listing
}

@test "stripped code is decoded from its sampled addresses" {
    inlined
    addresses -j .text | awk 'NR % 7 == 0 { print NR, $1 }' >placed
    strip app
    place <placed
    contains "$(pannotate -a)" '<[unknown]>: /* [unknown] total:'
    adds_up
    reads_like_objdump
}

@test "AVX-512 decodes" {
    [[ $(uname -m) == x86_64 ]] || skip "it needs an x86-64 compiler"
    cat >a.c <<'END'
int main(void) { __asm__("vmovdqu64 (%rsi), %zmm16; vpcmpneqb (%rdi), %zmm16, %k1{%k2}; kmovq %k1, %rax"); }
END
    gcc -g -o app a.c
    sample --disassemble=main
    reads_like_objdump
    contains "$(pannotate -a --objdump-params '-M intel')" 'vmovdqu64 zmm16,ZMMWORD PTR [rsi]'
}

@test "aarch64 decodes with the cross objdump, found by its name" {
    needs aarch64-linux-gnu-gcc aarch64-linux-gnu-objdump
    CC=aarch64-linux-gnu-gcc OBJDUMP=aarch64-linux-gnu-objdump other_architecture
    pannotate -a --objdump aarch64-linux-gnu-objdump | body >named
    contains "$(<named)" ' <fib>'
    equals "$(pannotate -a | body)" "$(<named)"
}

@test "32-bit ARM decodes, as Thumb and as ARM" {
    needs arm-linux-gnueabihf-gcc arm-linux-gnueabihf-objdump
    CC=arm-linux-gnueabihf-gcc OBJDUMP=arm-linux-gnueabihf-objdump other_architecture -mthumb
    CC=arm-linux-gnueabihf-gcc OBJDUMP=arm-linux-gnueabihf-objdump other_architecture -marm
}

@test "stripped 32-bit ARM code is told from Thumb by its bytes" {
    needs arm-linux-gnueabihf-gcc arm-linux-gnueabihf-objdump
    local mode
    for mode in -mthumb -marm; do
        CC=arm-linux-gnueabihf-gcc inlined "$mode" || skip "its C library is not installed"
        OBJDUMP=arm-linux-gnueabihf-objdump addresses --disassemble=fib | head -4 | sed 's/^/1 /' >placed
        place <placed
        rows '.[] | select(.samples[0] > 0) | .text | split(" ")[0]' -a >named
        equals "$(wc -l <named)" 4
        arm-linux-gnueabihf-strip app
        place <placed
        equals "$(rows 'map(.symbol) | unique[]' -a)" '[unknown]'
        equals "$(rows '.[] | select(.samples[0] > 0) | .text | split(" ")[0]' -a)" "$(<named)"
    done
}

@test "32-bit x86 decodes" {
    [[ $(uname -m) == x86_64 ]] || skip "it needs an x86-64 compiler"
    other_architecture -m32
}

@test "LLVM's objdump will do" {
    needs llvm-objdump
    inlined
    sample
    contains "$(rows "$SUMS" -a)" '["fib",'
    equals "$(rows "$SUMS" -a --objdump llvm-objdump)" "$(rows "$SUMS" -a)"
    contains "$(pannotate -a -i twice --objdump llvm-objdump)" ' <rand@plt>'
}

@test "objdump runs once, with no shell, on only the code shown" {
    inlined -static
    sample --disassemble=fib
    cat >spy <<'END'
#!/bin/sh
printf '%s\n' "$*" >>calls
wc -c <"/proc/self/fd/0" >size
exec objdump -d --no-show-raw-insn /proc/self/fd/0
END
    chmod +x spy
    contains "$(pannotate -a --objdump ./spy --objdump-params '$(touch x);y')" ' <fib>'
    equals "$(wc -l <calls)" 1
    contains "$(<calls)" '$(touch x);y'
    [[ ! -e x ]]
    between "$(<size)" 100 4000
}

@test "without objdump, counts are listed by address, with the remedy" {
    inlined
    sample
    run --separate-stderr -0 env PATH=/nowhere "$(command -v pannotate)" -a
    contains "$stderr" 'Install binutils'
    contains "$output" 'counts by address'
    adds_up --objdump false
    contains "$(pannotate -a --objdump-params --no-such 2>&1 >/dev/null)" 'no-such'
}

@test "without code, counts are listed by address, with the reason" {
    synthesize a.prec <<'END'
sample 30 vmlinux`clear_page+8
sample 10 vmlinux`clear_page+16
END
    run --separate-stderr -0 pannotate -a a.prec
    contains "$output" "counts by address: a recording holds the kernel's names, but not its code"
    equals "$(rows 'map([.symbol, .samples[0], .text])' -a a.prec)" '[["clear_page",30,null],["clear_page",10,null]]'

    echo 'sample 5 compiled' | synthesize b.prec
    contains "$(pannotate -a b.prec)" 'counts by address: this code was made at run time'

    inlined
    sample --disassemble=fib
    mkdir debug
    objcopy --only-keep-debug app debug/app
    rm app
    contains "$(pannotate -a | grep 'counts by address')" "$PWD/app"
    equals "$(rows '.[] | "\(.samples[0]) \(.address[2:])"' -a)" "$(<placed)"
    run --separate-stderr -0 pannotate -a --image-path debug
    contains "$output" '<fib>: /* fib total:'
    contains "$output" 'separate debug file'
}

@test "the recorded example's instructions add up to mat_mul" {
    example
    prec ./matmul
    contains "$(rows "$SUMS" -a)" '["mat_mul",'
    equals "$(rows "$SUMS" -a)" "$(prep -l --format json 2>/dev/null | jq -c ".rows | $SUMS")"
    run --separate-stderr -0 pannotate -s -a -i mat_mul
    contains "$output" 'c[i][j] += a[i][k] * b[k][j];'
    grep -qE $':\t(v?mul|v?fmadd|fml|fmul)' <<<"$output"
}
