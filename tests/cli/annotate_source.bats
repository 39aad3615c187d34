#!/usr/bin/env bats
# pannotate --source: the margin, finding sources, --total and --output-dir.
# shellcheck disable=SC2154,SC2016 # run sets stderr; backquotes are in synthesize's syntax

load common
load listing

COUNTS='map(select(.samples[0] > 0) | [.line, .samples[0]])'

# Samples fib's first instruction, which lies on one known line.
sample_fib() {
    echo "100 $(addresses --disassemble=fib | head -1)" | place
}

@test "the example's hottest line is the multiply-add or its loop" {
    example
    prec ./matmul
    # A timer's sample lands just after the slow instruction, which with some compilers is the loop's own step.
    local hottest
    hottest=$(rows 'sort_by(-.samples[0])[:2][].text' ./matmul)
    contains "$hottest" 'c[i][j] += a[i][k] * b[k][j];'
    head -1 <<<"$hottest" | grep -F -e 'b[k][j];' -e 'for (int k = 0;'
    run --separate-stderr -0 pannotate --source ./matmul
    contains "$output" "Total samples for file : \"$PWD/matmul.c\""
    contains "$output" ':static void mat_mul(void) /* mat_mul total: '
    equals "$(sed '/without line information/,$d' <<<"$output" | grep -cE '^.{14} :')" "$(wc -l <matmul.c)"
}

@test "the layout is OProfile's" {
    printf 'int main(void)\n{\n\treturn 0;\n}\n' >a.c
    gcc -g -o app a.c
    printf '%s\n' 100 0 500 | paste - <(addresses --disassemble=main | head -3) | grep -v ^0 | place
    run --separate-stderr -0 pannotate -s
    equals "$(head -7 <<<"$output")" "$(printf '%s\n' '/* ' ' * Command line: pannotate -s ' ' * ' \
        ' * Interpretation of command line:' ' * Output annotated source file with samples' \
        ' * Output all files' ' * ')"
    equals "$(body <<<"$output")" "$(printf '%s\n' '/* ' " * Total samples for file : \"$PWD/a.c\"" ' * ' \
        ' *    600 100.000' ' */' '' '' \
        '               :int main(void) /* main total:    600 100.000 */' \
        '   100 16.6667 :{' $'   500 83.3333 :\treturn 0;' '               :}')"
}

@test "every sample is on a line or in a function without lines" {
    inlined
    addresses | awk '{ print NR, $1 }' | place
    pannotate --format json >all.json
    equals "$(jq '[.rows[].samples[0]] | add' all.json)" "$(jq '.events[0].samples' all.json)"
    run --separate-stderr -0 pannotate
    contains "$output" 'without line information'
    contains "$output" ':rand@plt in app'
}

@test "--context keeps the lines around sampled ones, and is 5 on a terminal" {
    inlined
    sample_fib
    local line
    line=$(rows "$COUNTS | .[0][0]")
    equals "$(rows 'map(.line)' --context 2)" "[$(seq -s, $((line - 2)) $((line + 2)))]"
    equals "$(rows 'map(.line)' --context 0)" "[$line]"
    equals "$(rows length --context all)" "$(wc -l <src/inlined.c)"
    contains "$(pannotate --context 1)" "/* inlined.c:$((line - 1)), fib */"

    needs script
    TERM=xterm NO_COLOR='' script -qec pannotate /dev/null >screen
    equals "$(grep -cE '^( {14}|.*\[0m) :' screen)" 11
    contains "$(<screen)" $'\e[1;31m   100 100.000\e[0m :'
    TERM=xterm NO_COLOR=1 script -qec pannotate /dev/null >screen
    contains "$(<screen)" '   100 100.000 :'
    lacks "$(<screen)" $'\e[1;31m'
}

@test "a moved source is found, or its counts are listed by line" {
    inlined
    mkdir build
    (cd build && gcc -O2 -g -o ../app ../src/inlined.c)
    sample_all
    local before counts
    before=$(pannotate | body)
    counts=$(rows "$COUNTS" --include-file inlined.c)
    contains "$before" "\"$PWD/src/inlined.c\""
    contains "$counts" "[$(line_of 'sink * 31'),"
    mkdir moved
    mv src moved

    run --separate-stderr -0 pannotate
    contains "$stderr" "$PWD/src/inlined.c"
    contains "$stderr" --search-dirs
    contains "$output" ":/* inlined.c:$(line_of 'sink * 31'), churn */"
    equals "$(rows "$COUNTS" --include-file inlined.c)" "$counts"
    equals "$(pannotate --search-dirs nowhere,moved | body)" "$before"
    equals "$(pannotate -b "$PWD/src" -d moved/src | body)" "$before"
}

@test "a source under a mapped prefix is found" {
    inlined "-fdebug-prefix-map=$PWD=/build/app-1.0"
    sample_all
    run -0 pannotate
    contains "$output" 'cannot find the source inlined.c'
    lacks "$output" 'sink * 31'
    contains "$(pannotate --search-dirs .)" 'sink * 31'
}

@test "an edited source is warned of, and lines past its end keep their counts" {
    inlined
    sample_all
    local counts
    counts=$(rows "$COUNTS")
    contains "$counts" "[$(line_of 'sum = fib'),"
    run -0 pannotate
    contains "$output" 'sum = fib'
    lacks "$output" 'changed after'
    sed -i '12,$d' src/inlined.c
    touch -d '+1 minute' src/inlined.c
    run --separate-stderr -0 pannotate
    contains "$output" 'It changed after the build'
    contains "$stderr" inlined.c
    contains "$output" ":/* inlined.c:$(line_of 'sum = fib'), fib */"
    equals "$(rows "$COUNTS")" "$counts"

    touch -d '-1 day' src/inlined.c
    run --separate-stderr -0 pannotate
    contains "$output" 'It ends before its last sampled line'
    contains "$stderr" 'inlined.c ends before its last sampled line'
}

@test "a source as people save it has the same counts on the same text" {
    local shown='map(select(.samples[0] > 0) | [.line, .samples[0], .text])' clean form
    inlined
    sample_all
    clean=$(rows "$shown")
    contains "$clean" 'sink * 31'
    for form in 's/$/\r/' '1s/^/\xef\xbb\xbf/' '1s|^|/* caf\xe9 \xd6\xd0\xce\xc4 \x0c */|' 'cr' 'unended'; do
        case $form in
        cr) tr '\n' '\r' ;;
        unended) head -c -1 ;;
        *) LC_ALL=C sed "$form" ;;
        esac <"$ROOT/tests/workloads/inlined.c" >src/inlined.c
        inlined
        sample_all
        equals "$(rows "$shown")" "$clean"
        pannotate --format json >listing.json
        iconv -f UTF-8 -t UTF-8 listing.json >/dev/null
        pannotate >listing
        grep -qF 'sink * 31' listing
        lacks "$(<listing)" $'\r'
        lacks "$(<listing)" $'\xef\xbb\xbf'
        [[ $form != *caf* ]] || LC_ALL=C grep -qF $':/* caf\xe9 \xd6\xd0\xce\xc4 ' listing
    done
}

@test "odd names and control characters stay text" {
    local name=$'a b\e[2J</script>'
    mkdir 'a b'$'\e[2J<'
    printf 'struct v { bool operator<(v) { return 1; } /* \e[2J */ };\nint main() { return v() < v(); }\n' \
        >"$name.cc"
    needs g++
    g++ -g -o app "$name.cc"
    addresses | sed 's/^/1 /' | place
    run -0 pannotate -s -a
    lacks "$output" $'\e'
    contains "$output" '<v::operator<(v)>'
    run -0 pannotate
    lacks "$output" $'\e'
    contains "$output" '/* \x1b[2J */'
    equals "$(rows '.[0].file')" "$PWD/$name.cc"
}

@test "--total charges call sites, and recursion once" {
    inlined
    after_call() { objdump -d --no-show-raw-insn --disassemble="$1" app | grep -A1 -m1 -E '(call|bl).*<fib>' |
        sed -nE '2s/^ *([0-9a-f]+):.*/\1/p'; }
    local leaf in_fib in_main call
    leaf=$(addresses --disassemble=fib | head -1) in_fib=$(after_call fib) in_main=$(after_call main)
    call=$(addresses --disassemble=fib | grep -B1 -x "$in_fib" | head -1)
    place -g <<END
60 $leaf $in_fib $in_fib $in_fib $in_main
30 $call $in_fib $in_fib $in_main
10 $leaf $in_main
END
    on_line() { rows ".[] | select(.line == $(line_of "$1")) | $2" "${@:3}"; }
    equals "$(on_line 'sink = fib' '[.samples[0], .self_samples[0]]' --total)" '[100,0]'
    equals "$(on_line 'sum = fib' '[.samples[0], .self_samples[0]]' --total)" '[90,30]'
    equals "$(on_line 'sink = fib' '.samples[0]')" 0
    equals "$(rows 'map(select(.samples[0] > 0) | [.symbol, .samples[0]])' -a --total)" \
        '[["fib",70],["fib",90],["main",100]]'
    contains "$(pannotate --total)" '   100 100.000 :    sink = fib(n);'

    sample_fib
    run --separate-stderr -1 pannotate --total
    contains "$stderr" 'prec -g'
}

@test "--total on a recorded recursion reaches main, and nothing exceeds 100%" {
    needs_perf
    inlined -O1
    prec -g ./app 38
    between "$(rows ".[] | select(.line == $(line_of 'sink = fib')) | .percent[0]" --total --include-file inlined.c)" 85 100
    between "$(rows 'map(.percent[0]) | max' --total)" 85 100
    between "$(rows 'map(.percent[0]) | max' -a --total)" 85 100
}

@test "elapsed time is charged to the line that waited" {
    printf 'event wall-clock\nwait sleep\nsample 50 main@@a.c:3;pause@@a.c:9\n' | synthesize a.prec
    equals "$(rows 'map(select(.line > 0) | [.line, .percent[0]])' a.prec)" '[[3,100],[9,100]]'
    equals "$(rows 'map(.new.line // empty)' --diff a.prec a.prec)" '[3,9]'
}

@test "files are hottest first, and can be chosen by share and by name" {
    mkdir lib
    echo 'int cold(void) { return 1; }' >cold.c
    echo 'int main(void) { return 0; }' >lib/hot.c
    gcc -g -o app cold.c lib/hot.c
    place <<END
10 $(addresses --disassemble=cold | head -1)
90 $(addresses --disassemble=main | head -1)
END
    files() { rows 'map("\(.file | split("/") | last) \(.percent[0])") | join(", ")' "$@"; }
    equals "$(files)" 'hot.c 90, cold.c 10'
    equals "$(files -t 10)" 'hot.c 90, cold.c 10'
    equals "$(files -t 10.5)" 'hot.c 90'
    equals "$(files --include-file lib)" 'hot.c 90'
    equals "$(files --include-file '*.c' --exclude-file 'h*')" 'cold.c 10'
    equals "$(files -i cold)" 'cold.c 100'
    equals "$(files -e cold -x -m cpu,tid -D smart)" 'hot.c 100'
    contains "$(pannotate -t 50 2>&1 >/dev/null)" 'hold 10.0% of cycles'
}

@test "several events stand apart, with their ratio and a note on skid" {
    synthesize a.prec <<'END'
event cycles period=1 generic=cycles skids
event instructions period=1 generic=instructions
sample 600 hot
sample 400 cold
use 1
sample 1200 hot
END
    run --separate-stderr -0 pannotate a.prec
    contains "$output" 'Counts of cycles land late'
    contains "$output" '        cycles    instructions       IPC'
    contains "$output" '   600 60.0000    1200 100.000      2.00 :hot'

    synthesize b.prec <<'END'
event instructions simulated
event branches simulated
sample 123456789012 hot
use 1
sample 123456789 hot
END
    run --separate-stderr -0 pannotate -a b.prec
    contains "${output,,}" simulated
    lacks "$output" 'land late'
    contains "$output" '123456789012 100.000  123456789 100.000 :'
    contains "$output" "$(printf '%41s' :)"
}

@test "a terminal gets as many simulated events as fit, and is told so" {
    needs script
    {
        printf 'event %s simulated\n' instructions branches branch-misses L1-dcache-misses cache-misses
        printf 'use %s\nsample 7 hot\n' 0 1 2 3 4
    } | synthesize a.prec
    columns() { TERM=xterm script -qec "pannotate a.prec $1" /dev/null | tee screen | grep -c Counted; }
    equals "$(columns '')" 2
    contains "$(<screen)" 'showing 2 of the 5 simulated events'
    equals "$(columns event:branches)" 1
    equals "$(columns '| cat')" 5
}

@test "--output-dir keeps line numbers, and replaces only its own files" {
    inlined
    sample_all
    pannotate -o out
    run --separate-stderr -0 pannotate --output-dir out
    equals "$output" ''
    local copy=out$PWD/src/inlined.c
    contains "$(sed -n "$(line_of 'sink * 31')p" "$copy")" ' :        sink = sink * 31 + i;'
    contains "$(tail -n +"$(wc -l <src/inlined.c)" "$copy")" 'Total samples for file'

    run --separate-stderr -1 pannotate -o /
    contains "$stderr" "will not replace $PWD/src/inlined.c"
    ln -sf "$PWD/src/inlined.c" "$copy"
    run -1 pannotate -o out
    rm -r "out$PWD/src"
    ln -s "$PWD/src" "out$PWD/src"
    run -1 pannotate -o out
    cmp src/inlined.c "$ROOT/tests/workloads/inlined.c"
    equals "$(ls -A src)" $'inlined.c\nspin.h'
}

@test "--output-dir is not left by a path that climbs" {
    mkdir -p deep/er
    echo 'int main(void) { return 0; }' >a.c
    cd deep/er
    gcc -g "-fdebug-prefix-map=$PWD=." -o app ../../a.c
    addresses --disassemble=main | sed 's/^/1 /' | place
    pannotate -o out/inner
    equals "$(find ../.. -name a.c | sort)" $'../../a.c\n../../deep/er/out/inner/__/__/a.c'
}

@test "an archive gives the same listings without binaries and sources" {
    inlined
    addresses | awk 'NR % 3 == 0 { print NR, $1 }' | place
    listings() {
        local view
        for view in -s -a -sa; do
            pannotate "$view" "$@" | body
            pannotate "$view" --inline=none "$@" | body
        done
    }
    listings >before
    prep --archive frozen.prec
    rm -r app src prec_data
    listings frozen.prec >after
    diff before after
    contains "$(<after)" 'sink * 31'
    contains "$(<after)" '<fib>'
}

@test "a closed pipe is no fault, and a full disk is" {
    inlined
    seq -f '/* %g */' 50000 >>src/inlined.c
    inlined
    sample_all
    pannotate 2>errors | head -1 >first
    equals "${PIPESTATUS[0]}" 0
    equals "$(<first)" '/* '
    lacks "$(<errors)" 'pipe'
    run -1 sh -c 'pannotate >/dev/full'
    contains "$output" 'No space left'
}

@test "a wrong call exits 2 and a failure 1, each with its cause" {
    local call
    for call in '--contex 3' '--context x' '--context -1' '-t 101' '--format html' '-a -o out' \
        '--format json -o out' '-m files' '--inline=some' 'tid:x'; do
        # shellcheck disable=SC2086 # the words of the call
        run --separate-stderr -2 pannotate $call
        contains "$stderr" 'pannotate: '
        equals "$output" ''
    done
    run --separate-stderr -1 pannotate
    contains "$stderr" current.prec
    echo 'sample 5 hot' | synthesize a.prec
    run --separate-stderr -1 pannotate a.prec hot
    contains "$stderr" 'Choose a function with -i'
    run -0 pannotate --version
}

@test "the manual page has every option of --help" {
    local option
    for option in $(pannotate --help | sed -nE 's/^  (-., |    )(--[a-z-]+).*/\2/p'); do
        contains "$(sed 's/\\-/-/g' "$ROOT/man/pannotate.1")" "$option"
    done
    equals "$option" --version
}
