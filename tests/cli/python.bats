#!/usr/bin/env bats
# Python's own frames, from the recording to each kind of report.

load common
load python

@test "a 60/30/10 split is right within 2 points, and a function that only sleeps has none of it" {
    needs_perf
    prec -g "$PYTHON" split.py 1 24
    is_split_60_30_10
}

@test "the split is right in several threads" {
    needs_perf
    prec -g "$PYTHON" split.py 3 12
    is_split_60_30_10
}

# Prints the mean time that a sample of the recording stands for, in microseconds.
mean_period_us() { prep --format json | jq '.events[0] | .weight / .samples / 1000'; }

@test "Python is sampled more thinly, behind a wrapper too, and its CPU time still adds up" {
    needs_perf
    prec -e cpu-clock -g sh -c "exec '$PYTHON' split.py 1 7"
    between "$(mean_period_us)" 2500 4400
    between "$(prep --focus work --format json | jq '[.rows[].weight[0]] | add / 1e6')" 600 1300
    run -0 prep
    contains "$output" "the rate was lowered to 229 Hz"

    local option
    for option in -F997 --native; do
        prec -e cpu-clock -g "$option" "$PYTHON" split.py 1 2
        between "$(mean_period_us)" 1000 1100
        run -0 prep
        lacks "$output" "lowered"
    done
}

@test "frames that change every few microseconds belong to their own samples" {
    needs_perf
    prec -g "$PYTHON" alternating.py 150000
    local right
    read_stacks
    right=$(weight 'with_crc;.*crc32|with_adler;.*adler32')
    between "$right" 20 1e9
    between "$(weight 'with_crc;.*adler32|with_adler;.*crc32')" 0 "3 + $right / 200"
}

@test "methods, generators, coroutines, callbacks, recursion, threads, forks and subprocesses have their stacks" {
    needs_perf
    prec -g "$PYTHON" kinds.py method generator coroutine callback recursion forked subprocessed thread
    read_stacks --own
    has_stack '^<module>;method;Shape.__init__;Shape.__init__.<locals>.inner;spin '
    has_stack '^<module>;generator;numbers;spin '
    has_stack '^<module>;coroutine;task;step;spin '
    has_stack '<module>;(recursion;){501}spin '
    has_stack '^<module>;forked;spin '
    has_stack '^<module>;in_subprocess;spin '
    has_stack '^in_thread;spin '
    read_stacks
    has_stack '^_start;.*;_PyEval_EvalFrameDefault;<module>;(.*;)?callback;.+;_PyEval_EvalFrameDefault;größe;'
}

@test "lines, listings, archives and exports have the script" {
    needs_perf
    prec -g "$PYTHON" kinds.py method generator
    local line format
    line=$(grep -n 'the hot line' kinds.py | cut -d: -f1)
    # Where the interpreter has debug information, one of its own lines can rank first.
    prep --lines | grep -E "kinds.py:$line .* spin .*the hot line"
    prep --lines --own --limit 1 | grep -E "kinds.py:$line .* spin .*the hot line"
    equals "$(prep -l --own --format json | jq -c '.rows[0] | [.symbol, .image]')" '["spin","[python]"]'
    for format in folded svg callgrind firefox; do
        prep --inline none --format "$format" -o "out.$format"
        zgrep -q 'Shape.__init__' "out.$format"
    done
    prep --format pprof -o out.pprof
    zgrep -qa "$PWD/kinds.py" out.pprof

    pannotate --source >listing
    grep -E '^ *[0-9]+ +[0-9.]+ .*the hot line' listing
    prep --archive all.archive
    rm -r kinds.py prec_data
    pannotate --source all.archive | grep -E '^ *[0-9]+ +[0-9.]+ .*the hot line'
}

@test "--native leaves Python's frames out of a report or a recording, and a flat profile mentions -g" {
    needs_perf
    prec -g "$PYTHON" kinds.py method
    read_stacks
    has_stack ';spin[; ]'
    local all
    all=$(weight .)
    read_stacks --native
    equals "$(weight ';spin[; ]|python frames')" 0
    equals "$(weight .)" "$all"
    has_stack '^_start;.*_PyEval_EvalFrameDefault'
    run -0 prep
    lacks "$output" "prec -g"

    prec -g --native "$PYTHON" kinds.py method
    read_stacks
    equals "$(weight ';spin[; ]|python frames')" 0
    prec "$PYTHON" kinds.py method
    run -0 prep
    contains "$output" "to see Python's own functions and lines, record with prec -g"
}

@test "the report gives the share of samples whose frames were not read" {
    synthesize some.prec <<'END'
sample 3 main;eval;[python]`top@@/a.py:1
sample 1 unread;app`main;eval
END
    run -0 prep some.prec
    contains "$output" "1 of 4 samples of Python (25.00%) are under [python frames not read]"
    run -0 prep --native some.prec
    lacks "$output" "not read"
}

@test "a running program is read with -p" {
    needs_perf
    start "$PYTHON" kinds.py forever
    disown
    eventually test -e started
    prec -g -p $! --duration 500ms
    read_stacks --own
    has_stack '^<module>;forever;spin '
}

@test "ptrace-clock reads the frames too" {
    forgo_leak_check
    prec -e ptrace-clock -g "$PYTHON" kinds.py method generator forked
    read_stacks --own
    has_stack '^<module>;generator;numbers;spin '
    has_stack '^<module>;forked;spin '

    prec -e ptrace-clock -g "$PYTHON" alternating.py 150000
    read_stacks
    has_stack 'with_crc;.*crc32'
    equals "$(weight 'with_crc;.*adler32|with_adler;.*crc32')" 0
}

@test "an ordinary user gets the frames" {
    needs_perf
    as_user test -x "$PYTHON" || skip "an ordinary user cannot run $PYTHON"
    as_user perf_probe user || skip "an ordinary user may not sample"
    as_user prec -g "$PYTHON" kinds.py method generator
    read_stacks --own
    has_stack '^<module>;generator;numbers;spin '
}

@test "--wall has the frames of waits, and names the GIL" {
    needs_perf
    prec --wall "$PYTHON" kinds.py method nap napping_child contention
    read_stacks
    has_stack ';<module>;(.*;)?nap;.*sleep'
    has_stack ';<module>;(.*;)?napping_child;.*sleep'
    has_stack ';in_thread;(.*;)?spin;.*\[lock\]'
    prep --by wait --focus in_thread | grep -E ' lock +the GIL$'
}
