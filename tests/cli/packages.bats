#!/usr/bin/env bats
# make install, make uninstall and make deb, and what they deliver.

load common

ours() {
    ! is_sanitized || skip "a sanitized build is not for installing"
    env -u MAKEFLAGS -u MAKELEVEL make -s -C "$ROOT" BUILD="$(realpath --relative-to "$ROOT" "$PREC_BUILD")" "$@"
}

# main_job PREFIX
main_job() {
    example
    PATH=$1/bin:/usr/bin:/bin
    prec ./matmul
    between "$(share mat_mul ./matmul)" 90 100
    run -0 pannotate --source
    contains "$output" 'c[i][j] += a[i][k] * b[k][j];'
}

@test "make install delivers working tools and libprec, and make uninstall removes all of it" {
    ours install PREFIX="$PWD/prefix"
    (main_job "$PWD/prefix")
    printf '#include <prec.h>\nint main(void) { prec_region_begin("a"); prec_region_end("a"); }\n' >user.c
    # shellcheck disable=SC2046
    gcc -o user user.c $(PKG_CONFIG_PATH=prefix/lib/pkgconfig pkg-config --cflags --libs prec)
    LD_LIBRARY_PATH=prefix/lib ./user
    ls prefix/share/man/man1/{prec,prep,pannotate,pcount}.1 prefix/share/man/man3/libprec.3
    ours uninstall PREFIX="$PWD/prefix"
    equals "$(find prefix ! -type d)" ''
}

@test "DESTDIR stages the files and is written into none" {
    ours install PREFIX=/opt/prec DESTDIR="$PWD/stage"
    grep -qx prefix=/opt/prec stage/opt/prec/lib/pkgconfig/prec.pc
    run -1 grep -rlF "$PWD/stage" stage
}

@test "the Debian package names what the tools link, and runs the main job" {
    needs dpkg-deb dpkg-shlibdeps
    ours install PREFIX=/usr DESTDIR="$PWD/debian/prec"
    "$ROOT/packaging/build-deb" . 1.2.3 .
    package=prec_1.2.3_$(dpkg --print-architecture).deb
    depends=$(dpkg-deb --field "$package" Depends)
    for name in libc6 libdw1 libelf1 libpfm4 zlib1g binutils; do
        contains "$depends" "$name"
    done
    dpkg-deb --extract "$package" unpacked
    main_job "$PWD/unpacked/usr"
}

@test "every option in --help is in its manual page" {
    # shellcheck source=packaging/completion.bash
    source "$ROOT/packaging/completion.bash"
    for tool in prec prep pannotate pcount; do
        page=$(sed 's/\\-/-/g' "$ROOT/man/$tool.1")
        options=$(_prec_options "$tool")
        between "$(wc -w <<<"$options")" 10 100
        for option in $options; do
            [[ $page == *"$option"* ]] || fail "man/$tool.1 lacks $option"
        done
    done
}

@test "bash completes options and their values" {
    # shellcheck source=packaging/completion.bash
    source "$ROOT/packaging/completion.bash"
    _prec prec --ring prec || true
    equals "${COMPREPLY[*]}" --ring-size
    _prec prep f --format || true
    equals "${COMPREPLY[*]}" 'folded firefox'
}
