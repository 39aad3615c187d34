#!/usr/bin/env bats
# One program, rebuilt in every way that changes how its names are stored.

load common
load names

@test "linkers: bfd, gold and lld, each PIE, non-PIE and static" {
    needs ld.gold ld.lld
    for linker in bfd gold lld; do
        for kind in -pie -no-pie -static; do
            echo "$linker $kind"
            gcc -O2 -g -o program "$NAMES/main.c" "$NAMES/far.c" "-fuse-ld=$linker" "$kind"
            record ./program 60
            expect_profile
        done
    done
}

@test "linkers: a shared library, in a path with spaces" {
    needs ld.gold ld.lld
    mkdir "a b"
    for linker in bfd gold lld; do
        gcc -O2 -g -shared -fPIC -o "a b/libfar.so" "$NAMES/far.c" "-fuse-ld=$linker"
        gcc -O2 -g -o program "$NAMES/main.c" "$PWD/a b/libfar.so"
        record ./program 60
        expect_profile
    done
}

@test "linkers: a discarded function at address 0 lends no lines to live code" {
    needs ld.gold ld.lld
    for linker in bfd gold lld; do
        for version in 4 5; do
            [[ -e far$version.o ]] ||
                gcc -O1 "-gdwarf-$version" -DWITH_UNUSED -ffunction-sections -c -o "far$version.o" "$NAMES/far.c"
            gcc -O2 -g -o program "$NAMES/main.c" "far$version.o" "-fuse-ld=$linker" -Wl,--gc-sections
            expect_chain program near main.c
            expect_chain program far far.c
            found=$(chains program)
            contains "$found" far_outer
            lacks "$found" unused
            lacks "$found" "far.c:$(grep -n 'FOUR(FOUR' "$NAMES/far.c" | cut -d : -f 1)"
        done
    done
}

@test "formats: gcc and clang, DWARF 4 and 5, 32 and 64-bit offsets" {
    needs clang
    needs_symbolizer
    for compiler in gcc clang; do
        for format in -gdwarf-4 -gdwarf-5 "-gdwarf-5 -gdwarf64"; do
            echo "$compiler $format"
            # shellcheck disable=SC2086 # two flags
            build "$compiler" $format
            expect_names
            [[ $format == *64 ]] || code_addresses program | agrees_with_llvm program
        done
    done
}

@test "formats: objects of gcc and clang mixed" {
    needs clang
    gcc -O2 -gdwarf-4 -c "$NAMES/main.c"
    clang -O2 -gdwarf-5 -c "$NAMES/far.c"
    gcc -o program main.o far.o
    expect_names
}

@test "formats: link-time optimisation" {
    needs clang ld.lld
    build gcc -g -flto -flto-partition=max
    expect_chain program near main.c
    expect_chain program far far.c
    record ./program
    expect_profile
    build clang -g -flto -fuse-ld=lld -Qunused-arguments
    expect_names
}

@test "formats: split DWARF, in .dwo files and in a package" {
    needs clang llvm-dwp
    for compiler in gcc clang; do
        for version in 4 5; do
            echo "$compiler $version"
            # Before gcc 11, split DWARF 5 keeps its range lists in the wrong file.
            [[ $compiler$version != gcc5 ]] || (($(gcc -dumpversion | cut -d. -f1) > 10)) || continue
            rm -f program.dwp
            build "$compiler" "-gdwarf-$version" -gsplit-dwarf
            expect_names
            # llvm-dwp 14 does not finish on gcc's DWARF 5.
            [[ $compiler$version != gcc5 ]] || continue
            # llvm-dwp 11 does not read DWARF 5 at all.
            [[ $version == 4 || $(llvm-dwp --version) != *'version 11.'* ]] || continue
            llvm-dwp -o program.dwp main.dwo far.dwo
            rm ./*.dwo
            expect_chain program near main.c
            expect_chain program far far.c
        done
    done
}

@test "formats: a missing or rebuilt .dwo keeps the function's name, and says why" {
    build gcc -g -gsplit-dwarf
    record ./program
    mkdir moved
    mv main.dwo moved
    gcc -O0 -g -gsplit-dwarf -c "$NAMES/far.c"
    expect_symbols
    contains "$(warnings)" "main.dwo is missing"
    contains "$(warnings)" "far.dwo is from another build"
    between "$(share near_leaf --image-path moved)" 35 65
}

@test "formats: sections compressed with zlib, in both styles, and with zstd" {
    for method in zlib zlib-gnu zstd; do
        build gcc -g
        objcopy "--compress-debug-sections=$method" program || skip "objcopy lacks $method"
        expect_names
    done
}

@test "formats: dwz, with its shared file present, kept and missing" {
    needs dwz
    build gcc -g
    cp program twin
    dwz -m shared.debug -M shared.debug program twin
    expect_names
    rm shared.debug
    expect_profile
    rm -r prec_data/current.prec.images
    contains "$(warnings)" "dwz file"
    expect_symbols --inline=none
}

@test "formats: a supplementary file is not read, which is said" {
    needs dwz
    build gcc -gdwarf-5
    cp program twin
    dwz -5 -m shared.debug program twin || skip "dwz lacks -5"
    record ./program
    contains "$(warnings)" "supplementary file"
    expect_symbols --inline=none
}

@test "formats: damaged DWARF keeps the functions' names, and says why" {
    for section in info line; do
        build gcc -g
        head -c 600 /dev/zero | tr '\0' '\377' >junk
        objcopy --update-section ".debug_$section=junk" program
        record ./program
        expect_symbols --inline=none
        between "$(unnamed_share ./program)" 0 0
        contains "$(warnings)" "cannot read the DWARF"
    done
}

@test "debug files: by debuglink, beside the binary or in .debug, with or without a build-id" {
    for id in sha1 none; do
        rm -rf .debug
        build gcc -g "-Wl,--build-id=$id"
        split_off
        objcopy --add-gnu-debuglink=program.debug program
        expect_names
        mkdir .debug
        mv program.debug .debug
        expect_chain program far far.c
    done
}

@test "debug files: by build-id under a root, for a kept copy and with no binary at all" {
    build gcc -g
    split_off
    id=$(build_id program)
    mkdir -p "root/usr/lib/debug/.build-id/${id:0:2}"
    mv program.debug "root/usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug"
    record ./program
    rm program
    expect_profile --root root
    rm -r prec_data/current.prec.images
    expect_profile --root root
}

@test "debug files: a kept copy finds one that came later, by the original's path" {
    build gcc -g
    split_off
    objcopy --add-gnu-debuglink=program.debug program
    mv program.debug later
    record ./program
    rm program
    mv later program.debug
    expect_profile
}

@test "debug files: the C library's are found with no option" {
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    id=$(build_id "$libc")
    [[ -e /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug ]] || skip "libc6-dbg is not installed"
    for name in malloc free puts; do
        found=$(nm -D "$libc" | awk -v name="$name" '$3 ~ "^" name "@@" { print $1 }' | lookup "$libc")
        equals "$(awk -F '\t' '{ print $(NF - 1) }' <<<"$found")" "$name"
        contains "$found" "${name#free}.c:"
    done
}

@test "debug files: one from another build, or cut short, is refused" {
    for id in sha1 none; do
        build gcc -g "-Wl,--build-id=$id"
        split_off
        objcopy --add-gnu-debuglink=program.debug program
        gcc -O2 -g -Dfar_outer=impostor -o other "$NAMES/main.c" "$NAMES/far.c" "-Wl,--build-id=$id"
        objcopy --only-keep-debug other program.debug
        record ./program
        between "$(unnamed_share)" 90 100
        contains "$(warnings)" "program.debug is from another build"
    done
    truncate -s 2000 program.debug
    contains "$(warnings)" "program.debug is truncated"
}

@test "debug files: MiniDebugInfo" {
    needs xz
    build gcc -g
    split_off
    strip --strip-debug program.debug
    xz program.debug
    objcopy --add-section .gnu_debugdata=program.debug.xz program
    record ./program
    expect_symbols
}

@test "stripped: exported names hold within their sizes, and the rest is unknown" {
    gcc -O2 -rdynamic -fno-toplevel-reorder -o program "$NAMES/far.c" "$NAMES/main.c"
    strip program
    record ./program
    between "$(share far_outer)" 35 65
    between "$(unnamed_share)" 35 65
}

@test "a binary that is cut short or rebuilt, with no copy kept, gives no names and says why" {
    build gcc -g
    record --images-size 0 ./program
    truncate -s 8000 program
    between "$(share '[unknown]')" 90 100
    contains "$(warnings)" "program is truncated"
    build gcc -g -Dfar_outer=impostor
    between "$(share '[unknown]')" 90 100
    contains "$(warnings)" "program has changed since it was recorded"
}

@test "PLT: stubs in .plt, .plt.sec and .plt.got are named" {
    [[ $(uname -m) == x86_64 ]] || skip "these sections are x86-64's"
    needs ld.lld
    gcc -O2 -shared -fPIC -DLIBRARY -o libone.so "$NAMES/stub_calls.c"
    while read -r section flags; do
        [[ $flags != *gold* ]] || command -v ld.gold >/dev/null || continue
        # shellcheck disable=SC2086 # several flags
        gcc -O2 -o program "$NAMES/stub_calls.c" "$PWD/libone.so" $flags
        contains "$(symbols program "^$section\$")" one_line@plt
        record ./program </dev/null
        between "$(unnamed_share ./program) + $(share _init ./program)" 0 1
        rows >>seen
    done <<'END'
.plt -fuse-ld=bfd
.plt -fuse-ld=gold
.plt -fuse-ld=lld
.plt.sec -fcf-protection -Wl,-z,ibtplt
.plt.got -DTAKE_ADDRESS
END
    # How much of the time is the stub's depends on the CPU.
    contains "$(cat seen)" one_line@plt
}

@test "demangling: C++, with one name for inlined copies and bodies" {
    needs g++
    g++ -O2 -g -o program "$NAMES/shapes.cc"
    record ./program
    between "$(share 'geometry::(anonymous namespace)::Circle::grow')" 12 28
    between "$(share 'main::{lambda#1}::operator()')" 12 28
    between "$(share 'geometry::twice(int)')" 30 50
    equals "$(rows | grep -c twice)" 1
    contains "$(rows)" "void geometry::measure<int>(std::map<int, std::vector<std::__cxx11::basic_string<char, "
    contains "$(rows --demangle smart)" "geometry::measure<int>(std::map<int, std::vector<std::string>> const&)"
    contains "$(rows --demangle none)" _ZN8geometry7measureIiE
}

@test "demangling: Rust, legacy and v0, without hashes" {
    needs rustc
    rustc -O -g -o program "$NAMES/ledger.rs"
    record ./program
    [[ $(rows --inline=none | head -n 1) =~ ^(ledger::Ledger\<T\>|\<ledger::Ledger\<\[u8\;\ 4(:\ usize)?\]\>\>)::balance$ ]]
    equals "$(rows | head -n 1)" ledger::add_up
    rustc -C help | grep -q symbol-mangling-version || skip "legacy names pass, and this rustc has no others"
    rustc -O -g -C symbol-mangling-version=v0 -o program "$NAMES/ledger.rs"
    record ./program
    [[ $(rows --inline=none | head -n 1) =~ ^\<ledger::Ledger\<\[u8\;\ 4(:\ usize)?\]\>\>::balance$ ]]
    equals "$(rows | head -n 1)" ledger::add_up
}

@test "aliases prefer the public name" {
    cat "$NAMES/far.c" - >far.c <<<'void far_outer(double) __attribute__((weak, alias("__far_internal")));'
    sed -i 's/^NOT_INLINED void far_outer/NOT_INLINED void __far_internal/' far.c
    gcc -O2 -g -I "$NAMES" -o program "$NAMES/main.c" far.c
    expect_names
}
