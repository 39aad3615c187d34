#!/usr/bin/env bats
# Java and Node.

load languages

@test "Java: --runtime-flags gives names, and whole stacks both ways" {
    needs java javac
    javac -d . "$HERE/Shop.java"
    local mode
    for mode in -g --callgraph=fp; do
        record_runtime "$mode --runtime-flags" java Shop 1000
        between "$(whole_share)" 97 100
        between "$(prep -l --format json 2>/dev/null |
            jq '[.rows[] | select(.image == "[jit]" and .symbol == "[unknown]") | .percent[0]] | add // 0')" 0 1
        between "$(stack_share ';JavaMain;.*;java\.util\.TimSort\.[a-zA-Z]+\(')" 2 100
    done
}

@test "Java: without flags, the notice gives them" {
    needs java javac
    javac -d . "$HERE/Shop.java"
    record_runtime -g java Shop 500
    contains "$(warnings)" -XX:+DumpPerfMapAtExit
    [[ ! -e /tmp/perf-$(cat pid).map ]]
}

has_samples() { [[ $(prep --format json 2>/dev/null | jq '.events[0].samples >= 300') == true ]]; }

@test "Java: an attached JVM is named once jcmd has had it write its map, as the notice says" {
    needs java javac jcmd
    needs_ptrace any
    javac -d . "$HERE/Shop.java"
    start java Shop 200000
    echo $! >pid
    start prec -e cpu-clock:u -p "$(cat pid)" 2>/dev/null
    local recorder=$!
    eventually has_samples
    contains "$(warnings)" "jcmd PID Compiler.perfmap"
    jcmd "$(cat pid)" Compiler.perfmap
    kill -TERM "$recorder"
    wait "$recorder" || true
    contains "$(rows)" java.util.
}

@test "Node: --runtime-flags gives names, and whole stacks both ways" {
    needs node
    local mode
    for mode in -g --callgraph=fp; do
        record_runtime "$mode --runtime-flags" node "$HERE/shop.js" 1200
        between "$(whole_share)" 97 100
        between "$(stack_share ';main;tally(;|$)')" 50 100
        equals "$(rows | grep -cx tally)" 1
        equals "$(callers tally)" main
    done
}

@test "Node: --perf-prof gives lines and instructions" {
    needs node
    record_runtime -g node --perf-prof --no-turbo-inlining "$HERE/shop.js" 1200
    between "$(whole_share)" 97 100
    equals "$(prep --lines --format json 2>/dev/null | jq -r '.rows[0] | "\(.symbol) \(.file) \(.line)"')" \
        "price $HERE/shop.js $(grep -n 'i < 200' "$HERE/shop.js" | cut -d : -f 1)"
    contains "$(pannotate -a -i price)" mul
}

@test "Node: without flags, stacks are whole and the notice gives the flags" {
    needs node
    record_runtime -g node "$HERE/shop.js" 800
    between "$(whole_share)" 97 100
    contains "$(warnings)" --perf-basic-prof
}
