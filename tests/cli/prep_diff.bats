#!/usr/bin/env bats
# prep's comparisons, on made-up recordings.

load common
load prep

changed() {
    made previous <<'END'
sample 1200 slower
sample 1000 steady
sample 2000 drifting
sample 600 faster
sample 200 libw.so`dropped
END
    made <<'END'
sample 2400 slower
sample 1010 steady
sample 2300 drifting
sample 200 faster
sample 90 added
END
}

# runs NAME COUNT...: a recording with that many samples of f in each run.
runs() {
    printf 'sample %s f\nrun\n' "${@:2}" | sed '$d' | made "$1"
}

@test "--diff judges each function's own cost, previous against current" {
    changed
    shows --diff <<'END'
Old: prec_data/previous.prec, 1 run
New: prec_data/current.prec, 1 run
Total cpu-clock per run: 5000.0ms -> 6000.0ms, +20.0%, unsure
Interval of that change: +4.3%..+38.0% (--ci gives each row's)
Wall time per run: 5000.0ms -> 6000.0ms, +20.0% (+9.1%..+32.0%), unsure
old        new        change   verdict  image name               symbol name
1200.0ms   2400.0ms   +100.0%  more     app                      slower
600.0ms    200.0ms    -66.7%   less     app                      faster
200.0ms    0.00ms     -100.0%  gone     libw.so                  dropped
0.00ms     90.0ms     +++      new      app                      added
2000.0ms   2300.0ms   +15.0%   unsure   app                      drifting
1000.0ms   1010.0ms   +1.0%    same     app                      steady
END
    contains "$(<stderr)" "prec --repeat"
    equals "$(query '[.noise, .per, .total.verdict, (.rows[0] | .symbol, .image, .old, .new.percent, .verdict)]' --diff)" \
        '["sampling","run","unsure","slower","app",{"samples":[1200],"weight":[1200000000],"percent":[24],"cost":[1200000000]},[40],"more"]'
    equals "$(query '[.rows[].symbol]' --diff -t 20 -s symbol)" '["drifting","slower","steady"]'
    equals "$(prep --diff --format csv --limit 1 | cut -d, -f1,5,9,11)" \
        $'old_samples,new_samples,change_percent,verdict\n1200,2400,100.0000,more'
}

@test "text leaves out rows of stray samples, unless asked" {
    printf 'sample 100 f\nsample 2 stray\n' | made previous
    printf 'sample 100 f\nsample 3 stray\n' | made
    shows --diff -n <<<"100.0ms    100.0ms    0%       same     f"
    contains "$(<stderr)" "1 row with too few samples to judge left out"
    contains "$(prep --diff -t 0)" stray
    equals "$(query '[.rows[].symbol]' --diff)" '["stray","f"]'
}

@test "braces give OProfile's columns" {
    changed
    shows -ln "{" session:previous "}" "{" "}" <<'END'
2400     40.0000  +66.6667  +100.0%  more     app                      slower
2300     38.3333  -4.1667   +15.0%   unsure   app                      drifting
1010     16.8333  -15.8333  +1.0%    same     app                      steady
200       3.3333  -72.2222  -66.7%   less     app                      faster
200      ---      ---       -100.0%  gone     libw.so                  dropped
90        1.5000  +++       +++      new      app                      added
END
    equals "$(query '[.rows[].symbol]' -t 50 app "{" session:previous "}" "{}")" '["slower","faster","added"]'
}

@test "the sides can be named in each way" {
    changed
    cp prec_data/previous.prec a.prec
    cp prec_data/current.prec b
    local expected
    expected=$(query .rows --diff)
    equals "$(jq length <<<"$expected")" 6
    equals "$(query .rows --diff a.prec b)" "$expected"
    equals "$(query .rows --diff a.prec)" "$expected"
    equals "$(query .rows --diff session:previous session:current)" "$expected"
    equals "$(query .rows --diff "{" a.prec "}" "{" b "}")" "$expected"
    equals "$(query '.rows[0].verdict' --diff b a.prec)" '"less"'
    runs current 100 300
    equals "$(query '.rows[0].change_percent' "{" run:1 "}" "{" run:2 "}")" '[200]'
}

@test "a wrong comparison is refused" {
    runs current 10
    refuses 1 "previous.prec" --diff
    refuses 2 "two recordings" --diff a.prec b.prec c.prec
    refuses 2 "{ OLD } { NEW }" "{" a.prec "}"
    refuses 2 "{ OLD } { NEW }" "{" a.prec "{" b.prec "}"
    refuses 2 "{ OLD } { NEW }" "{}" "{}" "{}"
    refuses 2 "cannot be compared" --diff -d
    refuses 2 "cannot hold a comparison" --diff --format folded
    refuses 2 "tid" "{" tid:x "}" "{}"
}

@test "recordings of different events are refused" {
    printf 'event cycles\nsample 10 f\n' | made previous
    runs current 10
    refuses 1 "cannot compare different events" --diff
    printf 'event cycles simulated\nsample 10 f\n' | made
    refuses 1 "the new recording is simulated" --diff
    printf 'event instructions\nevent cycles\nsample 5 f\nuse 1\nsample 10 f\n' | made
    refuses 1 "event:cycles" --diff
    equals "$(query '.rows[0].verdict' --diff event:cycles)" '"same"'
}

@test "events pair by name, and periods need not agree" {
    printf 'event a period=100\nevent b period=100\nsample 1000 f\nuse 1\nsample 500 f\n' | made previous
    printf 'event b period=50\nevent a period=50\nsample 3000 f\nuse 1\nsample 2000 f\n' | made
    equals "$(query '.rows[0] | [.old.weight, .new.weight, .verdicts]' --diff)" \
        '[[50000,100000],[150000,100000],["more","same"]]'
}

@test "events of different names pair by their generic name" {
    printf 'event cycles:ppp generic=cycles\nsample 1000 f\n' | made previous
    printf 'event cycles generic=cycles\nsample 3000 f\n' | made
    equals "$(query '.rows[0].verdict' --diff)" '"more"'
    printf 'event a generic=cycles\nevent b generic=cycles\nsample 3000 f\n' | made
    refuses 1 "cannot compare different events" --diff
}

@test "functions pair across renamed executables, library versions and clones" {
    made previous <<'END'
thread 1 1 v1 /old/v1
sample 500 f.constprop.0
sample 200 /old/libw.so.1.0`work
END
    made <<'END'
thread 1 1 v2 /new/v2
sample 400 f
sample 100 f.cold
sample 200 /new/libw.so.1.1`work
END
    equals "$(query '[.rows[] | [.symbol, .image, .old.samples[0], .new.samples[0]]]' --diff)" \
        '[["f","v2",500,500],["work","libw.so.1.1",200,200]]'
}

@test "two programs that swap places are not taken for one" {
    printf 'thread 1 1 a a\nsample 900 main\nthread 2 2 b b\nsample 300 main\n' | made previous
    printf 'thread 1 1 a a\nsample 100 main\nthread 2 2 b b\nsample 300 main\n' | made
    equals "$(query '[.rows[] | .image, .verdict]' --diff)" '["a","less","b","same"]'
}

@test "cost is per run, or per second of a live system" {
    runs previous 1000
    runs current 1000 1000 1000
    equals "$(query '[.noise, .rows[0].verdict, .rows[0].change_percent]' --diff)" '["sampling","same",[0]]'
    printf 'mode system\nwall 2000\nsample 1000 f\n' | made previous
    printf 'mode system\nwall 8000\nsample 4000 f\n' | made
    equals "$(query '[.per, .rows[0].verdict, .rows[0].new.cost]' --diff)" '["second","same",[500000000]]'
}

@test "repeated runs settle a modest change, and gate it" {
    runs previous 2000 2020 1980 2010 1990
    runs current 2240 2220 2260 2230 2250
    equals "$(query '[.noise, .total.verdict, .rows[0].verdict]' --diff)" '["runs","more","more"]'
    run -3 prep --diff --fail-over 10
    contains "$output" "cpu-clock grew by 12%, and --fail-over allows 10%"
    run -0 prep --diff --fail-over 15
    run -0 prep --diff session:current session:previous --fail-over 0
    runs current 1700 2900 1800 2700 2100
    equals "$(query .total.verdict --diff --fail-over 5)" '"same"'
    runs current 4000
    refuses 1 "prec --repeat" --diff --fail-over 5
}

@test "simulated counts are compared exactly" {
    printf 'event instructions simulated\nsample 1000000 f\nsample 5 g\n' | made previous
    printf 'event instructions simulated\nsample 1000001 f\nsample 5 g\n' | made
    shows --diff -n <<'END'
1000000    1000001    +0.0001% more     f
5          5          0%       same     g
END
    equals "$(query .noise --diff --fail-over 1)" '"none"'
    run -3 prep --diff --fail-over 0
}

@test "what limits trust in either side is said" {
    printf 'lost 500\nevent cpu-clock denied\nsample 1000 f\n' | made previous
    runs current 1000
    equals "$(query .quality.lost --diff)" 500
    contains "$(<stderr)" "prep: old: "
    contains "$(<stderr)" "differ in whether kernel or user mode was sampled"
}

@test "an empty side compares" {
    made previous </dev/null
    runs current 100
    equals "$(query '[.total.verdict, .rows[0].verdict]' --diff)" '["new","new"]'
    made </dev/null
    equals "$(query '[.total.verdict, .rows]' --diff)" '["same",[]]'
}
