#!/usr/bin/env bats
# The cache of names: where it is, that it is used, and that no state of it or of the files changes a result.

load common
load names

setup() {
    common_setup
    PREC_CACHE_DIR=$PWD/cache
}

# A file that has only just changed is not cached.
settle() { sleep 0.05; }

record_program() {
    record --images-size 0 ./program 40
    settle
}

entries() { stat -c '%n %i' "$PREC_CACHE_DIR/$(build_id program)"-* 2>/dev/null || true; }

# as_without_cache COMMAND...: says the same with no cache, with the cache as it is, and with what that run left.
as_without_cache() {
    local expected
    expected=$(PREC_CACHE_SIZE=0 "$@" 2>&1)
    equals "$("$@" 2>&1)" "$expected"
    equals "$("$@" 2>&1)" "$expected"
}

@test "cache: a second report finds every answer, and another view or option adds its own" {
    needs g++ objdump
    g++ -O2 -g -o program -x c++ "$NAMES/main.c" "$NAMES/far.c"
    record -g --images-size 0 ./program 40
    settle
    prep --lines >/dev/null
    first=$(entries)
    [[ $first ]]
    prep --lines --demangle none >/dev/null
    equals "$(entries)" "$first"
    for options in "-l --inline=none" "-l --inline=all" "--lines --demangle smart" "--tree --demangle none" -c; do
        # shellcheck disable=SC2086 # several words
        as_without_cache prep $options --format json
    done
    as_without_cache pannotate -s -a
}

@test "cache: a debug file may come, go or be damaged, and a binary be stripped, under one build-id" {
    build gcc -g
    cp program whole
    split_off
    mv program.debug later
    record_program
    as_without_cache prep --lines
    lacks "$(prep --lines 2>&1)" far_leaf
    mv later program.debug
    settle
    as_without_cache prep --lines
    contains "$(prep --lines)" far_leaf

    # The same inode, size and modification time.
    cp -p program.debug before
    offset=$(readelf -SW program.debug 2>/dev/null | sed 's/^.*\] //' | awk '$1 == ".debug_info" { print $4 }')
    printf '\xff\xff\xff\x7f' | dd of=program.debug bs=1 seek=$((16#$offset)) conv=notrunc status=none
    touch -r before program.debug
    settle
    as_without_cache prep --lines
    contains "$(prep --lines 2>&1)" "cannot read the DWARF unit"

    rm program.debug
    as_without_cache prep --lines
    cp whole program
    settle
    as_without_cache prep --lines
    contains "$(prep --lines)" far_leaf
}

@test "cache: a compressed section is kept once it is needed again, and serves other addresses" {
    awk 'BEGIN { for (i = 0; i < 20000; i++) printf "int v%d_%d;\n", i, rand() * 1e9 }' >large.c
    gcc -O2 -g -gz -o program "$NAMES/main.c" "$NAMES/far.c" large.c
    record_program
    prep --lines >/dev/null
    lacks "$(entries)" -section-
    as_without_cache pannotate -a --inline=none
    sections=$(entries | grep -e -section-)
    rm cache/*-names-*
    prep --lines >/dev/null
    as_without_cache pannotate -a --inline=none
    equals "$(entries | grep -e -section-)" "$sections"
}

@test "cache: split DWARF that goes is missed" {
    build gcc -g -gsplit-dwarf
    record_program
    as_without_cache prep --lines
    rm far.dwo
    as_without_cache prep --lines
    contains "$(prep --lines 2>&1)" "far.dwo is missing"
}

@test "cache: it may be damaged, deleted and shared while reports run" {
    build gcc -g
    record_program
    expected=$(prep --lines 2>&1)
    for entry in cache/*; do
        printf 'damage' | dd of="$entry" bs=1 seek=60 conv=notrunc status=none
    done
    as_without_cache prep --lines
    for i in {1..12}; do
        start prep --lines >"report$i" 2>&1
        ((i % 3)) || rm -rf cache || true
    done
    wait "${STARTED[@]}"
    for i in {1..12}; do
        equals "$(cat "report$i")" "$expected"
    done
}

@test "cache: it follows XDG, is private, and can be turned off or done without" {
    build gcc -g
    record_program
    unset PREC_CACHE_DIR XDG_CACHE_HOME
    mkdir home
    export HOME=$PWD/home
    expected=$(PREC_CACHE_SIZE=0 prep --lines 2>&1)
    equals "$(ulimit -f 0 && XDG_CACHE_HOME=$PWD/limited prep --lines 2>&1)" "$expected"
    for setting in "HOME=$PWD/absent" "HOME=$PWD/program" HOME= "XDG_CACHE_HOME=$PWD/xdg"; do
        equals "$(env "$setting" prep --lines 2>&1)" "$expected"
    done
    [[ ! -e absent && ! -e home/.cache && $(ls xdg/prec/names) ]]
    XDG_CACHE_HOME=relative prep --lines >/dev/null
    [[ ! -e relative ]]
    equals "$(stat -c %a home/.cache/prec/names home/.cache/prec/names/* | sort -u | xargs)" "600 700"
    run -1 env PREC_CACHE_SIZE=much prep -l
    contains "$output" "PREC_CACHE_SIZE: "
}

@test "cache: under sudo, nothing is left in the user's home, and nothing of the user's is believed" {
    needs_root
    build gcc -g
    record_program
    unset PREC_CACHE_DIR XDG_CACHE_HOME
    install -d -o 65534 home
    HOME=$PWD/home prep --lines >/dev/null
    equals "$(ls -A home)" ""
    chmod -R a+rX prec_data
    as_user env HOME="$PWD/home" prep --lines >/dev/null
    touch -d 2020-01-01 home/.cache/prec/names/*
    HOME=$PWD/home pannotate -s -a >/dev/null
    equals "$(find home ! -uid 65534 -o -type f -newermt 2021-01-01)" ""
}
