#!/usr/bin/env bats
# --focus, --ignore and --own, in every view, export and comparison.

load common
load prep

setup() {
    common_setup
    made <<'END'
sample 400 main;db::Table<int>::find(int)\x20const;/usr/lib/libc.so.6`memcmp
sample 100 main;db::Table<int>::find(int)\x20const
sample 200 main;parse_line;/usr/lib/libc.so.6`malloc;vmlinux`fault
sample 50 main;parse_file;parse_line.part.0
sample 150 main;report;/usr/lib/libc.so.6`qsort;app`by_name
sample 60 main;operator*(A,\x20A)
sample 30 main;operator+(A,\x20A)
sample 10 /usr/lib/ld.so`relocate
END
}

total() { query '.events[0].samples' "$@"; }

@test "a pattern is a name with or without its namespace and parameters, or a glob" {
    local pattern
    for pattern in find Table::find db::Table::find 'db::Table<int>::find(int) const' 'db::*' 'f?nd' '*Table<int>*'; do
        equals "$pattern $(total --focus "$pattern")" "$pattern 500"
    done
    equals "$(total --focus parse_line)" 250
    equals "$(total --focus 'operator*')" 60
    equals "$(total --focus 'operator+(A, A),qsort')" 180
    equals "$(total --focus find --focus report --ignore memcmp)" 250
    contains "$(<stderr)" "the selection is 25.00% of the recording's cpu-clock (250 of 1000 samples)"
}

@test "--focus and --ignore add up to the whole in every view" {
    local view
    for view in "" -l -d -c --lines --tree --tree=callers --by={process,thread,cpu,cgroup,file,time}; do
        # shellcheck disable=SC2086 # a view can be no word
        equals "$view $(query '[.rows[].samples[0]] | add' $view --focus 'parse_*') $(query '[.rows[].samples[0]] | add' $view --ignore 'parse_*')" \
            "$view 250 750"
    done
    equals "$(query '[.events[0].samples, .rows]' -l --focus find --ignore main)" '[0,[]]'
}

@test "a view without stacks gains no rows of callers" {
    equals "$(query '[.rows[] | .image, .samples[0]]' --focus parse_line)" '["vmlinux",200,"app",50]'
    equals "$(query '[.rows[].symbol]' -d --focus parse_line)" '["fault","parse_line.part.0"]'
}

@test "no match gives the nearest names" {
    refuses 1 "--focus fidn matches no function in the samples. The nearest names are: db::Table::find" --focus fidn
    refuses 1 "--ignore parse matches no function in the samples. The nearest names are: parse_file, parse_line" --ignore parse
    refuses 1 "--focus x* matches no function" --focus 'find,x*'
    refuses 2 "a pattern is empty" --focus find,
    refuses 2 "a path is empty" --own=
}

@test "-i takes a short name, and says so when a function has only callees" {
    equals "$(total -i db::Table::find)" 100
    refuses 1 "report has no samples of its own here, and -i keeps only those. For what runs beneath it, use --focus report" -c -i report
    refuses 1 "which take exact names" -c -i reprot
    refuses 1 "For what runs beneath a function, use --focus" -i report
}

@test "--own charges libraries and the kernel to the caller, and loses no sample" {
    shows -ln --own <<'END'
500      50.0000  50.0000  app                      db::Table<int>::find(int) const
200      20.0000  20.0000  app                      parse_line
150      15.0000  15.0000  app                      by_name
60        6.0000   6.0000  app                      operator*(A, A)
50        5.0000   5.0000  app                      parse_line.part.0
30        3.0000   3.0000  app                      operator+(A, A)
10        1.0000   1.0000  ld.so                    relocate
0              0  99.0000  app                      main
0              0  15.0000  app                      report
0              0  15.0000  libc.so.6                qsort
0              0   5.0000  app                      parse_file
END
    contains "$(<stderr)" "1.0% of the samples have none of your code on their stack"
    equals "$(query '[.rows[] | .image, .samples[0]]' --own)" '["app",990,"ld.so",10]'
    equals "$(query '[.rows[] | .symbol, .samples[0]]' -d --own --focus malloc)" '["parse_line",200]'
    equals "$(total --own -i parse_line)" 200
}

@test "--own knows dependencies by their sources, and --own=PATH overrules the guess" {
    made <<'END'
sample 5 main@@/w/app/main.rs:1+2;parse@@/home/u/.cargo/registry/src/json/lib.rs:7;grow@@/rustc/1/vec.rs:9
sample 3 main@@/w/app/main.rs:1+3;mix@@/w/shared/mix.rs:1;zip@@/w/app/vendor/zip.rs:1
sample 2 main@@/w/app/main.rs:1+4;memcpy
END
    local rows='[.rows[] | select(.samples[0] > 0) | "\(.symbol):\(.line) \(.samples[0])"] | join(", ")'
    equals "$(query "$rows" --lines --own)" '"main:3 5, mix:1 3, main:5 2"'
    equals "$(query "$rows" --lines --own=/w/app)" '"main:3 5, main:4 3, main:5 2"'
    equals "$(query "$rows" --lines --own=w/app/main.rs,/home/u/.cargo/registry/src/json/)" '"parse:7 5, main:4 3, main:5 2"'
    refuses 1 "no sampled source file or binary lies under the path" --own=/w/ap
    made <<<'sample 5 /usr/lib/cc1`main;parse'
    refuses 1 "--own=PATH" --own
    equals "$(total --own=cc1)" 5
}

@test "--own prefers a script's frames to the interpreter and to site-packages" {
    made <<'END'
thread 1 1 python3 /home/u/bin/python3
sample 7 main;[python]`train@@/w/train.py:1;[python]`fit@@/w/.venv/lib/python3.11/site-packages/fit.py:1;[python]`made@@<string>:1;/home/u/bin/python3`list_sort
END
    equals "$(query '.rows[0] | [.symbol, .samples[0]]' -l --own)" '["train",7]'
}

@test "without stacks, narrowing says what it could not do" {
    printf 'sample 3 hot\nsample 1 /usr/lib/libc.so.6`memcpy\n' | made
    equals "$(total --focus hot)" 3
    contains "$(<stderr)" "no call stacks, so --focus finds a function's own and inlined code, but not what it calls"
    equals "$(total --own)" 4
    contains "$(<stderr)" "25.0% of the samples are outside your code, and --own needs call stacks"
}

@test "exports are narrowed too" {
    equals "$(prep --format folded --focus parse_line --own)" $'main;parse_line 200\nmain;parse_file;parse_line.part.0 50'
    local format
    for format in svg callgrind firefox; do
        prep --format $format --ignore find >narrowed
        contains "$(<narrowed)" by_name
        lacks "$(<narrowed)" memcmp
    done
}

@test "a comparison takes a pattern that only one side has" {
    made previous <<<'sample 500 main;report'
    equals "$(query '[.rows[] | .symbol, .new.samples[0]]' --diff --focus find --own)" '["db::Table<int>::find(int) const",500]'
    refuses 1 "The nearest names are: db::Table::find" --diff --focus fidn
}

@test "a tiny share has no exponent, and a warning about few stacks is left to --info" {
    made <<'END'
sample 200000 main;hot
end 2
sample 1 deep;rare
END
    contains "$(prep -l 2>stderr)" "1         0.0005   0.0005  rare"
    equals "$(<stderr)" ""
    contains "$(prep --info)" "1 of 200001 stacks (0.00%) are cut"
    equals "$(query '.quality | [.cut_stacks, (.warnings | length)]' -l)" '[1,1]'
}
