#!/usr/bin/env bats
# What a terminal gets: short names, tables that fit its width, and folded trees.

load common
load prep

STRING='std::__cxx11::basic_string<char,\x20std::char_traits<char>,\x20std::allocator<char>\x20>'

# on_screen COLUMNS COMMAND: its stdout on a terminal of that width, which is also left in ./screen.
on_screen() {
    needs script
    TERM=xterm NO_COLOR=1 script -qec "stty cols $1 rows 50; $2 2>stderr" /dev/null </dev/null >raw || fail "$2 failed: $(<stderr)" || return
    tr -d '\r' <raw | tee screen
}

# fits COLUMNS: ./screen has a line, and none is wider.
fits() { between "$(LC_ALL=C.UTF-8 wc -L <screen)" 1 "$1" || fail "too wide: $(<screen)"; }

long_names() {
    made <<END
sample 500 main;void\x20db::Index<$STRING,\x20long>::insert<$STRING>($STRING\x20const&)
sample 300 main;db::load(int);libwith-a-remarkably-long-name.so\`a::very::deeply::nested::name_space::holds::this_function(int)
sample 150 main;db::load(double)
sample 50 main;main::{lambda(int)#1}::operator()(int)\x20const@@/w/main.cc:42
END
}

@test "a terminal gets short names, and a pipe whole ones unless -D short asks" {
    long_names
    diff -u - <(on_screen 72 "prep -l" | tail -n +3) <<'END'
samples %       total % image name   symbol name
500     50.0000 50.0000 app          db::Index::insert
300     30.0000 30.0000 libwith-a... a::very::dee...holds::this_function
150     15.0000 15.0000 app          db::load(double)
50       5.0000  5.0000 app          main::{lambda:42}
0             0 100.000 app          main
0             0 30.0000 app          db::load(int)
END
    contains "$(prep -l)" "void db::Index<std::__cxx11::basic_string<char,"
    contains "$(on_screen 72 "prep -l -D normal")" "std::allocator<char> > const&)"
    contains "$(COLUMNS='' prep -l -D short)" " a::very::deeply::nested::name_space::holds::this_function"
    COLUMNS=60 prep -l -D short >screen
    fits 60
}

@test "JSON has both names, and the exports for people have the short one" {
    long_names
    local view names='[.. | objects | select(.short_symbol == "db::Index::insert") | .symbol[:14]] | unique'
    for view in -l -d -c --lines --tree --by=time; do
        equals "$view $(query "$names" $view)" "$view [\"void db::Index\"]"
    done
    equals "$(query "$names" -l -D short)" '["void db::Index"]'
    contains "$(prep -l -D short --format csv)" ",db::Index::insert,"
    contains "$(prep --format svg)" ">db::Index::insert"
    contains "$(prep --format folded -D short)" "main;db::Index::insert 500"
    contains "$(prep --format folded)" "main;void db::Index<"
    lacks "$(prep --format svg -D normal | grep Index)" "db::Index::insert"
}

@test "static functions of one name are told apart by their files" {
    printf 'sample 2 helper@@/w/a.c:1\nsample 1 helper@@/w/b.c:1\n' | made
    equals "$(query '[.rows[].short_symbol]' -l)" '["helper (a.c)","helper (b.c)"]'
}

@test "every view fits the width" {
    long_names
    cp prec_data/{current,previous}.prec
    local view columns
    for columns in 80 100; do
        for view in "" -l -lg -d -c --lines --tree --tree=callers --info --by={thread,file,time} --diff "--diff --tree"; do
            on_screen $columns "prep $view" >/dev/null
            fits $columns
        done
    done
}

@test "text is cut by display width, and names that would be cut alike keep their difference" {
    made <<'END'
sample 4 関数関数関数関数関数関数関数関数関数関数関数関数関数関数関数関数
sample 3 the_same_long_start_of_a_name_with_red_inside_and_the_same_long_end_as_well
sample 2 the_same_long_start_of_a_name_with_tan_inside_and_the_same_long_end_as_well
sample 1 \x1b[2J\x1b[2J\x1b[2J\x1b[2J\x1b[2J\x1b[2J\x1b[2J\x1b[2J
END
    diff -u - <(on_screen 52 "prep -ln") <<'END'
4       40.0000 関数関数関数...関数関数関数関数関数
3       30.0000 the_same_l...th_red_ins...nd_as_well
2       20.0000 the_same_l...th_tan_ins...nd_as_well
1       10.0000 \x1b[2J\x1b[2...x1b[2J\x1b[2J\x1b[2J
END
}

@test "events that leave no room for names are left out, with a notice" {
    printf 'event %s\n' a b c d e f >script.txt
    printf 'use %s\nsample 300 hot\n' 0 1 2 3 4 5 >>script.txt
    made <script.txt
    contains "$(on_screen 80 "prep -l")" hot
    fits 80
    contains "$(<stderr)" "room for the columns of 4 of the 6 events"
}

@test "a terminal's tree folds recursion and start-up frames, and keeps every total" {
    made <<END
sample 50 _start;__libc_start_main;main;even;odd;even;odd;even;odd;leaf
sample 30 _start;__libc_start_main;main$(printf ';fib%.0s' {1..3000})
sample 15 _start;__libc_start_main;main;call;first;call;second
sample 5 _start;__libc_start_main;exit;exit
END
    diff -u - <(on_screen 100 "prep --tree -n") <<'END'
95       95.0000  0              0  main
50       50.0000  0              0    even [recursive]
50       50.0000  0              0      odd
50       50.0000  50       50.0000        leaf
30       30.0000  30       30.0000    fib [recursive]
15       15.0000  0              0    call
15       15.0000  0              0      first
15       15.0000  0              0        call
15       15.0000  15       15.0000          second
5         5.0000  0              0  _start
5         5.0000  0              0    __libc_start_main
5         5.0000  5         5.0000      exit
END
    diff -u - <(on_screen 100 "prep --tree=callers -n -t 20") <<'END'
50       50.0000  50       50.0000  leaf
50       50.0000  0              0    odd
50       50.0000  0              0      even [recursive]
50       50.0000  0              0        main
30       30.0000  30       30.0000  fib [recursive]
30       30.0000  0              0    main
END
    contains "$(on_screen 100 "prep --tree -D normal")" "fib [depth 3003]"
}

@test "a deep tree starts again at the left, and says how many levels that leaves out" {
    made <<<"sample 9 main$(printf ';level_%s' {1..200})"
    on_screen 80 "prep --tree -n" >/dev/null
    fits 80
    equals "$(wc -l <screen)" 201
    equals "$(sed -n '15,17p;$p' screen | cut -c28- | paste -sd'|')" \
        "              level_14|+15 level_15|+15  level_16|+195      level_200"
}

# short_names FILE [NM OPTION]: shortens its functions together, into ./names, and checks that no two share a short name.
short_names() {
    nm --defined-only "$@" | awk '$2 ~ /^[tTW]$/ { sub(/@.*/, "", $3); print $3 }' | shorten | sort -u >names
    between "$(wc -l <names)" 200 1e6
    equals "$(cut -f1 names | LC_ALL=C sort | LC_ALL=C uniq -d)" ""
}

# The short names' length, as a percentage of the whole names'.
shortened_to() { awk -F'\t' '{ short += length($1); whole += length($2) } END { print 100 * short / whole }' names; }

@test "the symbols of libstdc++ get short names that differ" {
    needs g++
    short_names "$(g++ -print-file-name=libstdc++.so.6)" -D
    between "$(shortened_to)" 10 50
    grep -q $'^std::locale::classic\t' names
}

@test "the symbols of LLVM get short names that differ" {
    local library
    library=$(PATH=$PATH:/sbin ldconfig -p | awk '/libLLVM/ { print $NF; exit }')
    [[ $library ]] || skip "libLLVM is not installed"
    short_names "$library" -D
    between "$(shortened_to)" 10 50
    grep -q $'^llvm::Module::getFunction\t' names
}

# readable_at_100 NAME: the views of the current recording fit, and each has that name whole.
readable_at_100() {
    local view
    for view in -l -c --tree; do
        contains "$(on_screen 100 "prep $view")" "$1"
        fits 100
    done
}

# blames_own_line SOURCE: under --own, the samples beneath count_distinct are its own, and most are on the marked line.
blames_own_line() {
    local whole focused
    whole=$(query '.events[0].samples')
    focused=$(query '.events[0].samples' --focus count_distinct)
    between "$focused" 5 "$whole"
    equals "$((focused + $(query '.events[0].samples' --ignore count_distinct)))" "$whole"
    contains "$(query '.rows[0].text' --lines --own --focus count_distinct)" "the line that asks"
    # LLVM gives some instructions no line, and a sample on one of those has only its function.
    equals "$(jq --arg file "$1" '[.rows[] | select(.file == $file or (.file == null and (.symbol | contains("count_distinct"))))
        | .samples[0]] | add' actual.json)" "$focused"
}

@test "a real C++ program is readable at 100 columns, and --own finds its line" {
    needs g++
    g++ -O1 -g -o words "$ROOT/tests/workloads/readable/words.cc"
    prec -g ./words
    readable_at_100 " text::count_distinct"
    between "$(prep -l | wc -L)" 500 1e6
    equals "$(query '[.rows[].short_symbol | select(startswith("text::sort_twice::"))] | sort' -l)" \
        '["text::sort_twice::{lambda:33}","text::sort_twice::{lambda:34}"]'
    blames_own_line "$ROOT/tests/workloads/readable/words.cc"
    between "$(pannotate --own --focus count_distinct | awk '/the line that asks/ { print $2 }')" 40 100
    local listing
    for listing in -s -a; do
        contains "$(on_screen 100 "pannotate $listing")" "text::count_distinct total:"
        fits 100
    done
}

@test "a real Rust program is readable at 100 columns, and --own finds its line" {
    needs rustc
    rustc -C opt-level=1 -g -o words "$ROOT/tests/workloads/readable/words.rs"
    short_names words
    prec -g ./words 12
    readable_at_100 " words::count_distinct"
    contains "$(on_screen 100 "prep --tree -n" | head -1)" " words::main"
    contains "$(query '[.rows[].short_symbol]' -l)" '"words::sort_backwards::{lambda:20}"'
    blames_own_line "$ROOT/tests/workloads/readable/words.rs"
}

@test "cc1 is readable at 100 columns" {
    prec -g gcc -O2 -c -I"$ROOT" -D_GNU_SOURCE "$ROOT/symbols/short/outline.c"
    [[ $(query '[.rows[].symbol | startswith("toplev::main")] | any' -l) == true ]] || skip "this cc1 has no symbols"
    readable_at_100 " toplev::main"
}
