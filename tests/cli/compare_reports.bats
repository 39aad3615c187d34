#!/usr/bin/env bats
# prep --diff on made-up recordings: pairs, inclusive cost, faulty runs, the gate and Markdown.
# shellcheck disable=SC2016 # backquotes are Markdown's and synthesize's

load common
load prep

# runs NAME SCRIPT...: a recording with one run for each script, whose lines are separated by commas.
runs() {
    printf '%s\nrun\n' "${@:2}" | sed '$d' | tr , '\n' | made "$1"
}

# paired NAME ID SCRIPT...: likewise, as one side of the prec --compare with that id.
paired() {
    local script scripts=()
    for script in "${@:3}"; do
        scripts+=("pair $2 $((${#scripts[@]} + 1)),$script")
    done
    runs "$1" "${scripts[@]}"
}

# drifting NAME ID PERCENT [COMMAND]: ten pairs on a machine that slows down by 90% meanwhile.
drifting() {
    local pair count scripts=()
    for pair in {0..9}; do
        count=$(((1000 + 100 * pair) * $3 / 100))
        scripts+=("sample $count f,sample 2 rare,${4:-wall $count}")
    done
    paired "$1" "$2" "${scripts[@]}"
}

# callers NAME PARSE RENDER: two functions that spend those samples in one shared function.
callers() {
    made "$1" <<END
sample $2 start;main;parse;shared;leaf
sample $3 start;main;render;shared;leaf
sample 200 start;main;render
END
}

@test "pairs show a change that drift hides from batches" {
    drifting previous 7 100
    drifting current 7 105
    shows --diff <<'END'
Old: prec_data/previous.prec, 10 paired runs of ./app
New: prec_data/current.prec, 10 paired runs of ./app
Total cpu-clock per run: 1441.9ms -> 1513.9ms, +5.0% (+4.9%..+5.1%), more
Wall time per run: 1440.9ms -> 1512.9ms, +5.0% (+5.0%..+5.0%), more
old        new        change   interval        verdict  symbol name
1439.9ms   1511.8ms   +5.0%    +4.9%..+5.1%    more     f
END
    contains "$(<stderr)" "1 row with too few samples to judge left out"
    equals "$(query '[.noise, .old_runs, .total.verdict, .wall_ns.verdict]' --diff)" '["pairs",10,"more","more"]'
    between "$(query '.total.change_low[0]' --diff)" 4.8 5
    between "$(query '.total.change_high[0]' --diff)" 5 5.2
    equals "$(query .total.verdict --diff session:current session:previous)" '"less"'
    equals "$(query '[.noise, .new_runs]' --diff run:1,2,3)" '["pairs",3]'
    drifting current 8 105
    equals "$(query '[.noise, .total.verdict]' --diff)" '["runs","same"]'
}

@test "a cost that comes only now and then is pointed out, and does not pass --strict" {
    local steady=('sample 1000 f'{,,,,,,,})
    paired previous 7 "${steady[@]}" 'sample 1000 f' 'sample 1000 f'
    paired current 7 "${steady[@]}" 'sample 1000 f' 'sample 2500 f'
    run -0 prep --diff --fail-over 5
    contains "$output" "over all of them, cpu-clock changed by +15.0%"
    run -4 prep --diff --fail-over 5 --strict
}

@test "a row with too few samples says so in text, and keeps its verdict in JSON" {
    runs previous 'sample 900 f,sample 12 few'
    runs current 'sample 900 f,sample 5 few'
    shows --diff -n --ci <<'END'
12.0ms     5.00ms     -58.3%   -92.8%..+81.1%  too-few  few
900.0ms    900.0ms    0%       -19.3%..+23.9%  same     f
END
    equals "$(query '[.rows[] | .verdict, .too_few[0]]' --diff)" '["same",true,"same",false]'
    equals "$(prep --diff --format csv | head -1 | cut -d, -f9-15)" \
        change_percent,verdicts,verdict,image,image_path,symbol,inlined
    contains "$(prep --diff --format csv | head -1)" change_low,change_high,too_few
}

@test "a caller that calls a shared function less often is named, and its sibling is the same" {
    callers previous 2000 1000
    callers current 500 1000
    shows --diff <<'END'
Old: prec_data/previous.prec, 1 run
New: prec_data/current.prec, 1 run
Total cpu-clock per run: 3200.0ms -> 1700.0ms, -46.9%, less
Interval of that change: -55.0%..-37.3% (--ci gives each row's)
Wall time per run: 3200.0ms -> 1700.0ms, -46.9% (-51.7%..-41.6%), less
The change lies in parse, called from main
  with all that it calls: 2000.0ms -> 500.0ms, -75.0% (-80.4%..-68.3%), less
old        new        change   verdict  symbol name
3000.0ms   1500.0ms   -50.0%   less     leaf
200.0ms    200.0ms    0%       same     render
END
    equals "$(query '.cause | [.symbol, .caller, .change_percent, .verdict]' --diff)" '["parse","main",-75,"less"]'
    equals "$(query '[.rows[] | {(.symbol): .verdict}] | add | [.parse, .render, .main]' --diff --total)" \
        '["less","same","less"]'
    shows --diff --tree -n <<'END'
3200.0ms   1700.0ms   -46.9%   -55.8%..-36.1%  less     start
3200.0ms   1700.0ms   -46.9%   -55.8%..-36.1%  less       main
2000.0ms   500.0ms    -75.0%   -80.5%..-68.1%  less         parse
2000.0ms   500.0ms    -75.0%   -80.5%..-68.1%  less           shared
2000.0ms   500.0ms    -75.0%   -80.5%..-68.1%  less             leaf
1200.0ms   1200.0ms   0%       -19.5%..+24.2%  same         render
1000.0ms   1000.0ms   0%       -20.4%..+25.7%  same           shared
1000.0ms   1000.0ms   0%       -20.4%..+25.7%  same             leaf
END
    equals "$(query '[.rows[] | select(.symbol == "shared") | .depth, .verdict]' --diff --tree)" '[4,"less",4,"same"]'
    equals "$(query '[.rows[] | select(.depth == 3) | .symbol, .verdict][:4]' --diff --tree=callers)" \
        '["parse","less","render","same"]'
    equals "$(query '.rows[] | select(.symbol == "shared") | [.callers[], .callees[] | .symbol, .verdict]' --diff -c)" \
        '["parse","less","render","same","leaf","less"]'
    run -0 prep --diff -c
    contains "$output" "render [self]"
}

@test "a shared function that got faster is named itself, and nothing is named without a change" {
    callers previous 2000 1000
    callers current 1000 500
    equals "$(query .cause.symbol --diff)" '"leaf"'
    callers previous 2700 300
    callers current 900 100
    equals "$(query .cause.symbol --diff)" '"leaf"'
    callers current 2700 300
    equals "$(query '[.total.verdict, .cause]' --diff)" '["same",null]'
    runs previous 'sample 1000 libc.so`start;app`?'
    runs current 'sample 3000 libc.so`start;app`?'
    equals "$(query '[.total.verdict, .cause]' --diff)" '["more",null]'
}

@test "inclusive cost counts recursion once, and keeps cut stacks apart" {
    runs previous 'sample 1000 main;f;f;f;g,end 2,sample 300 f;g'
    runs current 'sample 3000 main;f;f;g,end 2,sample 300 f;g'
    equals "$(query '.rows[] | select(.symbol == "f") | [.old.samples, .new.samples]' --diff --total)" '[[1300],[3300]]'
    equals "$(query '[.rows[] | select(.depth == 1) | .symbol, .verdict]' --diff --tree)" '["main","more","[cut]","same"]'
    equals "$(query '.rows[] | select(.symbol == "f") | [.callers[].symbol] | sort' --diff -c)" '["[cut]","f","main"]'
}

@test "a tree in text opens only the branches that matter, and folds on a terminal" {
    runs previous 'sample 2000 main;f;f;f;g,sample 400 main;steady;inside,sample 8 main;twig'
    runs current 'sample 4000 main;f;f;f;g,sample 400 main;steady;inside,sample 8 main;twig'
    names() { prep --diff --tree -n "$@" 2>stderr | awk '{ print $NF }' | xargs; }
    equals "$(names)" "main f f f g steady"
    contains "$(<stderr)" "-t 0 shows all"
    equals "$(names -t 0)" "main f f f g steady inside twig"
    needs script
    TERM=xterm NO_COLOR=1 script -qec 'prep --diff --tree' /dev/null >screen
    equals "$(grep -cE ' more +f' screen)" 1
    contains "$(<screen)" "f [recursive]"
}

@test "a function that only one side has can be focused on, and names are short where asked" {
    runs previous 'sample 500 main;keep(int)'
    runs current 'sample 500 main;keep(int),sample 900 main;ns::added<int>(int)'
    equals "$(query '[.rows[] | .symbol, .verdict]' --diff --focus added)" '["ns::added<int>(int)","new"]'
    refuses 1 "absent" --diff --focus absent
    contains "$(prep --diff -D short)" "The change lies in ns::added, called from main"
}

@test "inclusive comparisons need stacks on both sides" {
    runs previous 'sample 100 f'
    callers current 100 100
    refuses 1 "--total needs call stacks, and the old recording has none" --diff --total
    refuses 1 "--tree needs call stacks" --diff --tree
    refuses 1 "-c needs call stacks" --diff -c
    refuses 2 "Add --diff" --total
    equals "$(query .cause --diff)" null
}

@test "a run that did not end as the others is left out, and fails the gate" {
    runs previous 'sample 1000 f' 'sample 1005 f' 'sample 995 f'
    ends() {
        runs current 'sample 1130 f' 'sample 1130 f' "sample 5 f,sample 9 dying,$1"
        equals "$(query '[.new_runs, .total.change_percent[0], .total.verdict, .rows[].symbol]' --diff)" '[2,13,"more","f"]'
        contains "$(<stderr)" "new: run 3 of prec_data/current.prec $2"
        run -1 prep --diff --fail-over 50
        contains "$output" "$2"
        contains "$output" "2 runs (1 left out)"
    }
    ends 'killed 11' 'crashed or was killed (signal 11'
    ends 'exit 139' 'crashed or was killed (signal 11'
    ends 'exit 1' 'exited with status 1 where others exited with 0'
    ends interrupted 'was interrupted'
    ends partial 'is incomplete'
    ends unfinished 'is incomplete'
    ends 'lost 1000' 'is incomplete'
    prep --diff --format svg >graph.svg
    contains "$(<graph.svg)" ">f<"
    lacks "$(<graph.svg)" dying
}

@test "a crash takes its partner out of the pairs" {
    paired previous 7 'sample 1000 f' 'sample 9000 f' 'sample 1000 f'
    paired current 7 'sample 1000 f' 'sample 3 f,killed 6' 'sample 1000 f'
    equals "$(query '[.noise, .old_runs, .total.old.samples[0], (.faults | length)]' --diff)" '["pairs",2,2000,1]'
}

@test "sides that exit differently, or have no whole run, are shown with a warning and fail the gate" {
    runs previous 'sample 1000 f' 'sample 1000 f'
    runs current 'sample 10 f,exit 2' 'sample 10 f,exit 2'
    run -0 prep --diff
    contains "$output" "the old command exited with status 0 and the new one with 2"
    run -1 prep --diff --fail-over 5
    contains "$output" "the new one with 2"
    run -0 prep --diff session:current session:current --fail-over 500
    contains "$output" "both commands exited with status 2"
    runs current 'sample 900 f,interrupted'
    equals "$(query '.total.new.samples' --diff)" '[900]'
    contains "$(<stderr)" "no whole run"
    run -1 prep --diff --fail-over 5
    contains "$output" "was interrupted"
}

@test "wall time and peak memory are compared, and wall time can be gated" {
    drifting previous 7 100 'wall 2000,memory 104857600'
    drifting current 7 100 'wall 4000,memory 52428800'
    run -0 prep --diff --fail-over 5 --strict
    contains "$output" "Wall time per run: 2000.0ms -> 4000.0ms, +100.0% (+100%..+100%), more"
    contains "$output" "Peak memory: 100.0MiB -> 50.0MiB, -50.0% (-50.2%..-49.8%), less"
    run -3 prep --diff --fail-over wall:5
    contains "$output" "wall time grew by 100%, and --fail-over allows 5%"
    run -3 prep --diff --fail-over 5,wall:99
    run -0 prep --diff --fail-over 5 --fail-over wall:101
    equals "$(query '.peak_memory_bytes | [.old, .new]' --diff)" '[104857600,52428800]'
    drifting current 7 100 'memory 4194304 bound'
    run -0 prep --diff
    contains "$output" $'Peak memory: 100.0MiB -> at most 4.0MiB\n'
    refuses 2 "wall:5" --diff --fail-over cpu:5
    runs previous 'event instructions simulated,sample 5 f'
    runs current 'event instructions simulated,sample 5 f'
    refuses 1 "a simulation does not have" --diff --fail-over wall:5
}

@test "--strict fails when the data cannot rule out the growth" {
    runs previous 'sample 2000 f' 'sample 2020 f' 'sample 1980 f'
    runs current 'sample 1700 f' 'sample 2900 f' 'sample 2100 f'
    run -0 prep --diff --fail-over 5
    contains "$output" "With --strict, this would fail"
    run -4 prep --diff --fail-over 5 --strict
    contains "$output" "cpu-clock may have grown by up to"
    run -0 prep --diff --fail-over 200 --strict
    runs current 'sample 3000 f' 'sample 3010 f' 'sample 3020 f'
    run -3 prep --diff --fail-over 5 --strict
    run -0 prep --diff session:current session:previous --fail-over 0 --strict
    refuses 2 "--strict needs a limit" --diff --strict
}

@test "Markdown is a table whose names stay text" {
    local names=('plain_name' 'operator|(a<b>&)' '[x](y)@someone' 'tick\x60\x0a# <img>')
    printf 'sample 100 %s\n' "${names[@]}" | made previous
    { printf 'sample 300 %s\n' "${names[@]}" && echo 'exit 3'; } | made
    prep --diff --format markdown -D normal -s symbol >page.md
    diff -u - <(sed -n '/^|/,$p' page.md) <<'END'
| old | new | change | interval | verdict | symbol name |
|---:|---:|---:|---:|---:|---|
| 100.0ms | 300.0ms | +200.0% | +99.0%..+359% | **more** | `[x](y)@someone` |
| 100.0ms | 300.0ms | +200.0% | +99.0%..+359% | **more** | <code>operator&#124;(a&#60;b&#62;&#38;)</code> |
| 100.0ms | 300.0ms | +200.0% | +99.0%..+359% | **more** | `plain_name` |
| 100.0ms | 300.0ms | +200.0% | +99.0%..+359% | **more** | <code>tick&#96;&#92;x0a&#35; &#60;img&#62;</code> |

Warnings:

    the old command exited with status 0 and the new one with 3, so they may not have done the same work
END
    contains "$(<page.md)" "    Total cpu-clock per run: 400.0ms -> 1200.0ms, +200.0% (+"
    callers previous 2000 1000
    callers current 500 1000
    run -0 prep --diff --tree --format markdown
    contains "$output" '| &nbsp;&nbsp;&nbsp;&nbsp;`parse` |'
    run -0 prep -l --format markdown
    contains "$output" '`leaf` |'
}
