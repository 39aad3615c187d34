#!/usr/bin/env bats
# The parts of prep that need a real binary and its source, or a recorder at work.

load common
load prep

# program FILE FIRST_MS SECOND_MS [LINES]: the source of two hot lines in one function, with lines between.
program() {
    cat >"$1" <<END
#include "$ROOT/tests/workloads/spin.h"
volatile int first = $2, second = $3;
int main(void)
{
	SPIN_MS(first);
${4:-}
    SPIN_MS(second);
}
END
}

@test "--lines, -g and --by file give places and their text" {
    program two.c 300 100
    gcc -O2 -g -o two two.c
    prec ./two
    equals "$(query '.rows[:2] | map([.file, .line, .text, .symbol])' --lines)" \
        "[[\"$PWD/two.c\",5,\"\\tSPIN_MS(first);\",\"main\"],[\"$PWD/two.c\",7,\"    SPIN_MS(second);\",\"main\"]]"
    equals "$(prep --lines -n --limit 1 | cut -c19-)" \
        "two.c:5                     main                     SPIN_MS(first);"
    equals "$(prep -gn --limit 1 ./two | cut -c19-)" "two.c:3                     main"
    contains "$(prep -dgfn --limit 1)" " $PWD/two.c:7"
    equals "$(query '.rows[0].name' --by file)" "\"$PWD/two.c\""
    rm two.c
    equals "$(query '.rows[0].text' --lines)" '"\tSPIN_MS(first);"'
    rm prec_data/current.prec.images/*.src
    equals "$(query '.rows[0] | [.line, .text]' --lines)" '[5,null]'
    contains "$(<stderr)" "two.c"
}

@test "a loop inlined twice is one row, and two branches of the tree" {
    cat >twice.c <<END
#include "$ROOT/tests/workloads/spin.h"
static inline __attribute__((always_inline)) void loop(int ms) { SPIN_MS(ms); }
NOT_INLINED void left(void) { loop(200); }
NOT_INLINED void right(void) { loop(100); }
int main(void) { left(); right(); KEEP_FRAME(); }
END
    gcc -O2 -g -o twice twice.c
    prec -g ./twice
    equals "$(query '[.rows[] | select(.symbol == "loop") | [.inlined, .percent[0] > 90]]' -l)" '[[true,true]]'
    contains "$(prep -l --limit 1)" "loop [inlined]"
    equals "$(query '[.rows[].symbol | select(IN("left", "right", "loop"))]' --tree -t 10)" \
        '["left","loop","right","loop"]'
    local samples
    samples=$(query '.rows[0].samples[0]' -l)
    between "$samples" 1 1e6
    equals "$(query '[.rows[] | select(.symbol == "loop") | .samples[0]] | add' -d)" "$samples"
    equals "$(query '[.rows[] | select(.symbol == "loop") | .inline_chain | map(.symbol)] | unique' -d)" \
        '[["left","loop"],["right","loop"]]'
}

@test "--diff --lines pairs lines by their text, though an edit moved them" {
    program two.c 100 100
    gcc -O2 -g -o two two.c
    prec ./two
    prep --archive old.prec
    program two.c 100 300 $'\n\n// three more\n'
    gcc -O2 -g -o two two.c
    prec ./two
    equals "$(query '[.rows[] | select(.new.percent[0] > 10) | [.line, .verdict, .old.percent[0] > 30]]' \
        --diff old.prec --lines)" '[[10,"more",true],[5,"same",true]]'
}

@test "where the old text is gone, lines pair by their place in the function" {
    program two.c 100 100
    gcc -O2 -g -o two two.c
    touch -d '2 minutes ago' two.c two
    prec ./two
    program two.c 100 300
    rm prec_data/current.prec.images/*.src
    sed -i '1i // a new first line' two.c
    gcc -O2 -g -o two two.c
    prec ./two
    equals "$(query '[.rows[] | select(.new.percent[0] > 10) | [.line, .verdict, .old.percent[0] > 30]]' \
        --diff --lines)" '[[8,"more",true],[6,"same",true]]'
    contains "$(<stderr)" "paired by their distance"
}

frames_reach() {
    (($(grep -c '^{"version\|^ "version' frames) >= $1)) && grep -q '"symbol":"main"' frames
}

@test "--follow refreshes until the recorder stops" {
    program two.c 20000 0
    gcc -O2 -g -o two two.c
    start prec ./two
    local recorder=$!
    eventually prep --info
    start prep -l --follow=100ms --format json >frames
    local follower=$!
    eventually frames_reach 3
    kill -TERM "$recorder"
    wait "$follower"
    equals "$(jq -sc '[.[0].quality.complete, .[-1].quality.complete, (map(.events[0].samples) | . == sort)]' frames)" \
        '[false,true,true]'
    local samples
    samples=$(query '.events[0].samples')
    between "$samples" 1 1e6
    equals "$(jq -s '.[-1].events[0].samples' frames)" "$samples"
}

@test "--follow redraws one screen on a terminal" {
    needs script
    program two.c 20000 0
    gcc -O2 -g -o two two.c
    start prec ./two
    local recorder=$!
    eventually prep --info
    TERM=xterm start script -qefc "stty rows 10 cols 80; prep -d --follow=100ms --window 5s" screen </dev/null
    local follower=$!
    eventually grep -q main screen
    kill -TERM "$recorder"
    wait "$follower"
    contains "$(<screen)" "showing the last 5.0 s"
    between "$(awk -v RS='\033\\[H' 'NR > 1 { sub(/\033\[\?7h.*/, ""); n = gsub(/\n/, ""); if (n > most) most = n }
        END { print most }' screen)" 4 9
}

@test "--follow shows the recent past of an attached process, and waits for a selection to fill" {
    needs_perf
    program two.c 20000 0
    gcc -O2 -g -o two two.c
    start ./two
    local target=$!
    start prec -p "$target"
    eventually prep --info
    start prep --by process --follow=100ms >frames 2>remarks
    local follower=$!
    start prep --follow=100ms comm:nobody >empty 2>&1
    local waiter=$!
    eventually grep -Eq "100.000 +$target +two" frames
    eventually grep -q samples empty
    kill "$target"
    wait "$follower"
    wait "$waiter"
    equals "$(grep -c "showing the last 10.0 s" remarks)" 1
}

@test "without stacks, a function that holds only inlined code has no row" {
    example
    prec ./matmul
    for view in -l --lines; do
        equals "$(prep "$view" --format json ./matmul | jq '[.rows[].samples[0]] | min > 0')" true
    done
}
