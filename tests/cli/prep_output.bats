#!/usr/bin/env bats
# prep's command line, its formats, and where its output goes.

load common
load prep

setup() {
    common_setup
    made <<'END'
sample 750 hot
sample 250 libw.so`work
END
}

odd_names() {
    made <<'END'
thread 10 10 [a\x20b] /opt/my\x20app /a,b
sample 5 main;operator<
sample 4 main;</script>
sample 3 main;=cmd("x",1)
sample 2 main;\x1b[2Jclear\x0aline
sample 1 main;caf\xe9\x20[u8\x3b\x204]
END
}

@test "CSV has JSON's keys, apart from short_symbol" {
    shows -l --format csv <<'END'
samples,weight,percent,low,high,image,image_path,application,symbol,inlined,address
750,750000000,75.0000,72.2240,77.5847,app,app,app,hot,false,0x1000
250,250000000,25.0000,22.4153,27.7760,libw.so,libw.so,app,work,false,0x1100
END
    equals "$(query '.rows[0] | del(.short_symbol) | keys_unsorted | join(",")' -l)" "\"$(head -1 actual)\""
    printf 'event a\nevent b\nsample 1 f\n' | made
    contains "$(prep -l --format csv)" "a:samples,b:samples,a:weight,b:weight"
}

@test "odd names stay text on a terminal" {
    odd_names
    shows -ln -e main <<'END'
5        33.3333  33.3333  operator<
4        26.6667  26.6667  </script>
3        20.0000  20.0000  =cmd("x",1)
2        13.3333  13.3333  \x1b[2Jclear\x0aline
1         6.6667   6.6667  caf\xe9 [u8; 4]
END
    local view
    for view in -n -d -c --lines --tree --info --by={thread,cgroup,time}; do
        prep "$view" >actual 2>&1
        grep -q -e 'app' -e 'operator<' -e '/a,b' actual
        run -1 env LC_ALL=C grep -P '[^\t -~]' actual
    done
}

@test "odd names stay whole in JSON and harmless in CSV" {
    needs python3
    odd_names
    equals "$(query '[.rows[].symbol]' -l)" \
        '["operator<","</script>","=cmd(\"x\",1)","\u001b[2Jclear\nline","caf� [u8; 4]","main"]'
    equals "$(query '.rows[0] | [.name, .application]' --by thread)" '["[a b]","my app"]'
    local view
    for view in -l -d -c --lines --tree --info --by={process,thread,cgroup,file,time}; do
        prep "$view" --format json | python3 -c 'import json, sys; json.loads(sys.stdin.buffer.read().decode())'
        prep "$view" --format csv | python3 -c '
import csv, sys
rows = list(csv.reader(sys.stdin, strict=True))
assert len(rows) > 1 and len({len(row) for row in rows}) == 1, rows
assert not any(field.startswith(("=", "+", "@")) for row in rows for field in row), rows'
    done
    contains "$(prep -l --format csv)" "\"'=cmd(\"\"x\"\",1)\""
}

@test "a long name widens its column for every row" {
    made <<'END'
sample 3 hot
sample 1 libwith-a-remarkably-long-name.so`work
END
    shows -l <<'END'
samples  %        image name                        symbol name
3        75.0000  app                               hot
1        25.0000  libwith-a-remarkably-long-name.so work
END
}

@test "output does not depend on the locale" {
    needs localedef
    mkdir locales
    localedef -i de_DE -f ISO-8859-1 locales/de_DE 2>/dev/null || skip "the de_DE locale's source is not installed"
    equals "$(LOCPATH=$PWD/locales LC_ALL=de_DE env printf %.1f 1)" "1,0"
    # glibc's newlocale leaks its copy of LOCPATH.
    forgo_leak_check
    odd_names
    local format
    for format in text json csv; do
        LOCPATH=$PWD/locales LC_ALL=de_DE env prep -l --ci -t 0.5 --format $format >german 2>&1
        LC_ALL=C.UTF-8 prep -l --ci -t 0.5 --format $format >plain 2>&1
        contains "$(<german)" 33.3333
        cmp german plain
    done
}

@test "-o writes the file, and a failure leaves it as it was" {
    run -0 --separate-stderr prep -l -o report.txt
    equals "$output" ""
    local expected
    expected=$(reports "75.0000" -l)
    equals "$(<report.txt)" "$expected"
    refuses 1 "missing.prec" -l missing.prec -o report.txt
    refuses 1 "prec -g" --tree -o report.txt
    equals "$(<report.txt)" "$expected"
    refuses 1 "cannot write no/such/folder: No such file" -o no/such/folder
    refuses 1 "No space left" -o /dev/full
}

@test "no output replaces the recording" {
    cp prec_data/current.prec before
    ln -s prec_data/current.prec link
    refuses 1 "is the recording being read" -o link
    refuses 1 "is the recording being read" --archive prec_data/current.prec
    refuses 1 "is the recording being read" --diff prec_data/current.prec -o link
    cmp before prec_data/current.prec
    equals "$(ls prec_data)" "current.prec"
}

@test "--archive writes a file or stdout that reports the same" {
    prep --archive kept.prec
    prep --archive - >piped.prec
    local expected
    expected=$(reports "75.0000" -l)
    rm -r prec_data
    equals "$(prep -l kept.prec)" "$expected"
    equals "$(prep -l piped.prec)" "$expected"
    refuses 1 "current.prec" --archive kept.prec
    equals "$(prep -l kept.prec)" "$expected"
}

@test "a closed pipe is no error" {
    printf 'sample 1 function_%s\n' {1..5000} | made
    local format
    for format in text json csv; do
        prep -l --format $format 2>stderr | head -1 >actual
        equals "${PIPESTATUS[0]}" 0
        [[ -s actual ]]
        equals "$(<stderr)" ""
    done
}

@test "a wrong call exits 2 and names the cause" {
    refuses 2 "Did you mean --symbols?" --symbol
    refuses 2 "unknown option -Z" -Z
    refuses 2 "--format json" -X
    refuses 2 "'xml' is not one of text, json, csv" --format xml
    refuses 2 "'day' is not one of process" --by day
    refuses 2 "'soon' is not a time" --by time=soon
    refuses 2 "too short" --by time=0
    refuses 2 "'up' is not one of callees, callers" --tree=up
    refuses 2 "'101' is over 100" -t 101
    refuses 2 "at least 1" --limit 0
    refuses 2 "'size' is not one of sample" -s sample,size
    refuses 2 "'pid' is not one of lib" -m pid
    refuses 2 "cannot be shown together with -c" -c -d
    refuses 2 "Add --diff" --fail-over 5
    refuses 2 "--window goes with --follow" --window 5s
    refuses 2 "--follow refreshes one view" --follow --format svg
    refuses 2 "--archive writes no report" --archive a -o b
    refuses 2 "tid" tid:x
}

@test "harmless mixes of options are no error" {
    reports "100.000 app" -a -% -m lib -x
    reports "75.0000" -l -% -D smart -m tgid,unitmask
    local expected
    expected=$(reports "linenr info" --lines)
    equals "$(prep -l --lines)" "$expected"
    equals "$(prep --lines -l)" "$expected"
    expected=$(reports "  00001000 750" -d)
    equals "$(prep -ld)" "$expected"
    contains "$(prep -V all 2>&1 >/dev/null)" "image libw.so: named in the recording"
}

@test "the manual has every option of --help" {
    local option count=0
    for option in $(prep --help | grep -oP '^  (-., |    )\K--[a-z-]+'); do
        grep -qF -- "${option//-/\\-}" "$ROOT/man/prep.1" || fail "$option is not in man/prep.1"
        count=$((count + 1))
    done
    between $count 30 99
}

# on_terminal COMMAND: its output, with a terminal for stdout.
on_terminal() {
    TERM=xterm script -qec "$1" /dev/null </dev/null
}

@test "colour is only for a terminal, and bytes are not" {
    needs script
    unset NO_COLOR
    contains "$(on_terminal "prep -l")" $'\e[1msamples'
    NO_COLOR=1 on_terminal "prep -l" >screen
    contains "$(<screen)" "75.0000"
    lacks "$(<screen)" $'\e['
    run -2 on_terminal "prep --format pprof"
    contains "$output" "not for a terminal"
    run -2 on_terminal "prep --archive -"
    contains "$output" "an archive is not for a terminal"
}

@test "--follow shows a finished recording once" {
    local expected
    expected=$(reports "75.0000" -l)
    equals "$(prep -l --follow)" "$expected"
    refuses 1 "missing.prec" --follow missing.prec
}

@test "a terminal gets as many simulated events as fit, and is told so" {
    needs script
    {
        printf 'event %s simulated\n' instructions branches branch-misses L1-dcache-misses cache-misses
        printf 'use %s\nsample 7 hot\n' 0 1 2 3 4
    } | synthesize a.prec
    on_screen() { TERM=xterm script -qec "prep a.prec $1" /dev/null | tee screen; }
    for view in '' -l --lines '--by file' '-l --follow'; do
        equals "$(on_screen "$view" | awk '/^Counted/ { print $2 }' | xargs)" 'instructions L1-dcache-misses'
        contains "$(<screen)" 'showing 2 of the 5 simulated events'
    done
    for whole in '-l event:branches' '-l | cat' '-l -o out && cat out' '-l --format csv' --info; do
        contains "$(on_screen "$whole")" branches
        lacks "$(<screen)" 'to fit the screen'
    done
}
