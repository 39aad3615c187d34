# What the tests of names share: the program in tests/workloads/names/, and lookups by address.
# shellcheck shell=bash

NAMES=$ROOT/tests/workloads/names

# build COMPILER [FLAG...]: ./program, from main.o and far.o.
build() {
    "$@" -O2 -c "$NAMES/main.c" "$NAMES/far.c"
    "$@" -O2 -o program main.o far.o
}

# split_off: moves ./program's symbols and DWARF to ./program.debug.
split_off() {
    objcopy --only-keep-debug program program.debug
    strip program
}

build_id() { readelf -n "$1" | awk '/Build ID/ { print $3 }'; }

# code_addresses BINARY [SECTION_PATTERN]: every address of its code, or of those sections.
code_addresses() {
    local start size
    readelf -SW "$1" 2>/dev/null | sed 's/^.*\] //' |
        awk -v pattern="${2:-.}" '$7 ~ /X/ && $1 ~ pattern { print $3, $5 }' |
        while read -r start size; do
            seq $((16#$start)) $((16#$start + 16#$size - 1))
        done | xargs printf '0x%x\n'
}

# chains BINARY [OPTION...]: each distinct chain, as "inner file.c:1 outer file.c:2". Fails on a problem.
chains() {
    code_addresses "$1" | lookup "${@:2}" "$1" 2>problems | cut -f 2- | sed 's|\t[^\t]*/|\t|g; s|\t| |g' | sort -u
    equals "$(cat problems)" ""
}

# symbols BINARY [SECTION_PATTERN]: each distinct symbol's name.
symbols() { code_addresses "$@" | lookup --symbols "$1" | cut -f 2 | LC_ALL=C sort -u; }

# marked FILE WORD: the number of the line whose comment is that word.
marked() { grep -n "/\* $2 \*/" "$NAMES/$1" | cut -d : -f 1; }

# expect_chain BINARY near|far FILE
expect_chain() {
    local found level expected=
    found=$(chains "$1")
    for level in leaf middle outer; do
        expected+=" $2_$level $3:$(marked "$3" "$2_$level")"
    done
    grep -qxF "${expected# }" <<<"$found" || fail "no chain '$expected' in: $found"
}

# agrees_with_llvm BINARY < ADDRESSES: the same files and lines, at every level of every address.
agrees_with_llvm() {
    cat >addresses
    [[ -s addresses ]] || fail "there are no addresses"
    lookup "$1" <addresses | awk -F '\t' '{
        for (i = 3; i <= NF; i += 2) { sub(".*/", "", $i); printf "%s ", $i }
        print "" }' >ours
    llvm-symbolizer --functions=short --output-style=JSON --obj="$1" <addresses |
        jq -r '.Symbol | map(if .Line > 0 then "\(.FileName | split("/")[-1]):\(.Line) " else "??:0 " end) | add' >theirs
    diff <(paste addresses ours) <(paste addresses theirs)
}

# record COMMAND...: in user mode only, so that the shares are the same for every user.
record() {
    needs_perf user
    prec -e cpu-clock:u "$@" >/dev/null 2>record.log || fail "$(cat record.log)"
}

# rows [PREP ARGUMENT...]: the names in prep -l.
rows() { prep -l --format json "$@" 2>/dev/null | jq -r '.rows[].symbol'; }

warnings() { prep -l --format json "$@" 2>/dev/null | jq -r '.quality.warnings[]'; }

# expect_profile [PREP ARGUMENT...]: the recording of ./program has its time in the two marked lines.
# shellcheck disable=SC2120 # the tests pass them
expect_profile() {
    local lines expected
    lines=$(prep --lines --format json "$@" |
        jq -r '.rows[] | select(.percent[0] > 35) | "\(.symbol) \(.file | split("/")[-1]):\(.line)"' | sort | xargs)
    expected="far_leaf far.c:$(marked far.c far_leaf) near_leaf main.c:$(marked main.c near_leaf)"
    equals "$lines" "$expected"
}

# expect_symbols [PREP ARGUMENT...]: it has its time in the two outer functions.
expect_symbols() {
    between "$(share near_outer "$@")" 35 65
    between "$(share far_outer "$@")" 35 65
}

# expect_names: all that ./program should give, by lookup and by profile.
expect_names() {
    expect_chain program near main.c
    expect_chain program far far.c
    record ./program
    expect_profile
    expect_symbols --inline=none
}

# unnamed_share [PREP ARGUMENT...]: the percentage of the samples that have no name.
unnamed_share() {
    prep -l --format json "$@" 2>/dev/null | jq '100 * ([.rows[] | select(.symbol | test("^\\[unknown\\]$|\\+0x[0-9a-f]+$")).samples[0]] | add // 0) / .events[0].samples'
}
