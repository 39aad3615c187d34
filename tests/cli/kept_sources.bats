#!/usr/bin/env bats
# The sources that prec keeps, and pannotate --diff.
# shellcheck disable=SC2154 # run sets stderr

load common
load listing

# version FACTOR [LINE]: writes and builds app.c. The source is older than the binary on any file system.
version() {
    cat >app.c <<END
${2:-}
volatile unsigned sink;
int main(void)
{
    for (unsigned i = 0; i < 90000000; i++) sink = sink * $1 + i;
    for (unsigned i = 0; i < 90000000; i++) sink = sink * 7 - i;
    return 0;
}
END
    touch -d "-$((100 - $1)) seconds" app.c
    gcc -O1 -g -o app app.c
    touch -d "-$((99 - $1)) seconds" app
}

# sampled NAME COUNT...: a recording of ./app with those counts on its lines 5 and 6, or on those that follow.
sampled() {
    local count line=${FIRST_LINE:-5}
    mkdir -p prec_data
    for count in "${@:2}"; do
        objdump --dwarf=decodedline app | awk -v line="$line" -v count="$count" \
            '$2 == line { found = $3 } END { print count, substr(found, 3) }'
        line=$((line + 1))
    done | place_samples "prec_data/$1.prec" app
}

@test "after an edit and a rebuild, the previous recording still shows its own text" {
    version 31
    prec ./app
    version 33 $'/* two */\n/* more lines */'
    prec ./app
    equals "$(find prec_data -name '*.src' -perm 600 | wc -l)" 2
    run -0 pannotate session:previous
    contains "$output" 'sink * 31'
    lacks "$output" 'sink * 33'
    lacks "$output" 'changed after'
    run -0 prep --diff --lines
    contains "$output" 'sink * 31'
    contains "$output" 'sink * 33'
    lacks "$output" 'no longer as it was compiled'
    run -0 pannotate --diff
    grep -E '^ +[0-9.]+ms +[-+0-9.%]* +[a-z-]+ +:-    for .* sink \* 31' <<<"$output"
    grep -E '^ +[0-9.]+ms +[0-9.]+ms .* :     for .* sink \* 7' <<<"$output"
    prep --archive old.prec session:previous
    rm -r app.c prec_data
    contains "$(pannotate old.prec)" 'sink * 31'
}

@test "sources count towards --images-size, come after binaries, and go with their recording" {
    version 31 "/* $(printf '%0100000d' 0) */"
    prec --images-size 80K ./app
    equals "$(find prec_data/current.prec.images -type f | wc -l)" 1
    contains "$(pannotate)" 'sink * 31'
    prec ./app
    equals "$(find prec_data/current.prec.images -name '*.src' | wc -l)" 1
    prec true
    prec true
    equals "$(ls -A prec_data)" $'current.prec\nprevious.prec'
}

@test "a kept source that was already edited gives way to a folder that is named" {
    version 31
    mkdir true
    cp -p app.c true
    sed -i s/31/99/ app.c
    prec ./app
    contains "$(pannotate)" 'It changed after the build'
    contains "$(pannotate -b "$PWD" -d true)" 'sink * 31'
}

@test "root keeps no file of its own on the word of another user's binary" {
    needs_root
    version 31
    chown 65534 app
    prec ./app
    equals "$(find prec_data/current.prec.images -type f | wc -l)" 1
    chown 65534 app.c
    prec ./app
    equals "$(find prec_data/current.prec.images -name '*.src' | wc -l)" 1
}

# Leaves an archive of the old version, and the current recording of the new.
edited() {
    version 31
    sampled old 1000 500
    prep --archive old.prec session:old
    version 33 $'/* two */\n/* more lines */'
    sed -i 's/sink = sink \* 7/ &/' app.c # a change of blanks is no edit
    touch -d '-1 hour' app.c
    FIRST_LINE=6 sampled current 200 1500
}

@test "pannotate --diff shows both sides on the edited file" {
    edited
    run --separate-stderr -0 pannotate --diff old.prec
    contains "$output" " * File \"$PWD/app.c\""
    diff -u - <(sed -n '/verdict :$/,$p' <<<"$output") <<'END'
      old       new   change verdict :
                                     :-
                                     :+/* two */
                                     :+/* more lines */
                                     : volatile unsigned sink;
                                     : int main(void)
                                     : {
     1000            -100.0% gone    :-    for (unsigned i = 0; i < 90000000; i++) sink = sink * 31 + i;
                200      +++ new     :+    for (unsigned i = 0; i < 90000000; i++) sink = sink * 33 + i;
      500      1500  +200.0% more    :     for (unsigned i = 0; i < 90000000; i++)  sink = sink * 7 - i;
                                     :     return 0;
                                     : }
END
    equals "$(rows 'map(select(.verdict) | [.old.line, .new.line, .old.samples[0], .new.samples[0], .verdict])' \
        --diff old.prec)" '[[5,null,1000,0,"gone"],[null,6,0,200,"new"],[6,7,500,1500,"more"]]'
    equals "$(rows 'map(.new.line)' --diff old.prec --context 1)" '[5,null,6,7,8]'
    equals "$(rows length --diff old.prec --exclude-file app.c)" 0
}

@test "pannotate --diff does not put old counts beside new text" {
    version 31
    sampled previous 1000 500
    mkdir prec_data/previous.prec.images
    cp app "prec_data/previous.prec.images/$(readelf -n app | sed -n 's/.*Build ID: //p')"
    version 33 $'/* two */\n/* more lines */'
    FIRST_LINE=6 sampled current 200 1500
    run --separate-stderr -0 pannotate --diff
    contains "$output" "listed apart, by line number"
    contains "$output" ": /* old app.c:5 */"
    equals "$(rows 'map(select(.old.samples[0] > 0) | [.text, .verdict])' --diff)" '[[null,null],[null,null]]'
}

@test "pannotate --diff matches files of different names by their functions" {
    version 31
    mv app.c before.c
    gcc -O1 -g -o app before.c
    sampled old 1000 500
    prep --archive old.prec session:old
    version 31
    sampled current 1000 500
    run --separate-stderr -0 pannotate --diff old.prec
    contains "$output" "File \"$PWD/app.c\", which was \"$PWD/before.c\""
    equals "$(rows 'map(.verdict // empty)' --diff old.prec)" '["same","same"]'
}

@test "pannotate --diff lists code without lines by function, and refuses what it cannot show" {
    printf 'sample 100 main;f\n' | synthesize a.prec
    printf 'sample 300 main;f\n' | synthesize b.prec
    equals "$(rows 'map([.symbol, .verdict])' --diff a.prec b.prec)" '[["f","more"]]'
    equals "$(rows 'map(.symbol)' --diff a.prec b.prec --total)" '["main","f"]'
    run -2 pannotate --diff -a
    contains "$output" "does not go with --assembly"
    run -2 pannotate --diff a.prec b.prec a.prec
    contains "$output" "two recordings"
    run -1 pannotate --diff
    contains "$output" previous.prec
}
