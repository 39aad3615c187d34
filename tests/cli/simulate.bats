#!/usr/bin/env bats
# prec --simulate and pcount --simulate.
# shellcheck disable=SC2154 # run sets stderr
# shellcheck disable=SC2016 # the inner shells expand these

load common

SIMULATE=(--simulate --cache 'D1=32K,8,64' --cache 'LL=1M,16,64')

setup() {
    needs valgrind
    common_setup
    mkdir 'tmp 100%p'
    export TMPDIR="$PWD/tmp 100%p"
}

# total EVENT [PREP ARGUMENT...]
total() {
    prep --format json "${@:2}" 2>/dev/null | jq --arg name "$1" '.events[] | select(.name == $name) | .weight'
}

# count_in FUNCTION: its count of the first event, over all images.
count_in() {
    prep -l --format json 2>/dev/null | jq --arg name "$1" '[.rows[] | select(.symbol == $name) | .weight[0]] | add // 0'
}

# ran_once FUNCTION...: of tests/workloads/family.c, in a recording of branches.
ran_once() {
    local name
    for name; do
        equals "$name $(count_in "$name")" "$name 100000" || return
    done
}

# Puts a valgrind first in PATH that runs the real one, and then the given commands with $folder set.
after_valgrind() {
    mkdir wrapper
    cat >wrapper/valgrind <<END
#!/bin/sh
"$(command -v valgrind)" "\$@"
folder=\${2#*=}
$1
END
    chmod +x wrapper/valgrind
    PATH=$PWD/wrapper:$PATH
}

# The summary that valgrind itself prints for a run, as our events.
valgrind_summary() {
    sed -n 's/.*Collected : //p' "$1" | jq -sc '. as [$ir, $dr, $dw, $i1, $d1r, $d1w, $li, $lr, $lw, $bc, $bcm, $bi, $bim]
        | [$ir, $i1, $dr, $dw, $d1r, $d1w, $lr, $lw, $bc + $bi, $bcm + $bim, $d1r + $d1w, $li + $lr + $lw]'
}

@test "totals equal valgrind's own for a PIE, a fixed, a static and a C++ program, and all code has its image" {
    needs g++
    cp "$ROOT/examples/matmul.c" .
    gcc -O2 -g -DN=16 -fpie -pie -o pie matmul.c
    gcc -O2 -g -DN=16 -fno-pie -no-pie -o fixed matmul.c
    gcc -O2 -g -DN=16 -static -o static matmul.c
    g++ -O2 -g -DN=16 -Wl,--no-as-needed -o libraries matmul.c
    after_valgrind 'cat "$folder"/*.log >log'
    for program in pie fixed static libraries; do
        prec "${SIMULATE[@]}" "./$program"
        between "$(valgrind_summary log)[0]" 10000 1e9
        equals "$(prep --format json | jq -c '[.events[].weight]')" "$(valgrind_summary log)"
        equals "$(prep --format json | jq -c '[.events[].samples]')" "$(valgrind_summary log)"
        run -0 prep
        contains "$output" "$program"
        lacks "$output" '[unknown]'
        between "$(count_in mat_mul)" 4096 40000
    done
    contains "$(prep)" libstdc++
    contains "$(prep -l --demangle none)" printf@plt
    pcount "${SIMULATE[@]}" --format json -o counts ./pie
    equals "$(jq -c '[.events[].count]' counts)" "$(valgrind_summary log)"
    equals "$(ls "$TMPDIR")" ''
}

@test "work around fork, exec and posix_spawn is counted once, in its own process" {
    workload family
    run -0 --separate-stderr prec "${SIMULATE[@]}" -e branches ./family
    ran_once before_fork before_exec after_exec in_grandchild after_wait
    contains "$stderr" 'simulated instructions'
    lacks "$stderr" twice
    lacks "$stderr" lacks
    equals "$(prep --by process --format json | jq '[.rows[].pid] | unique | length')" 3
    prec "${SIMULATE[@]}" -e branches ./family spawn
    ran_once before_fork after_exec in_grandchild after_wait
}

@test "a thread is kept apart, and is not counted again in a forked child" {
    workload family
    prec "${SIMULATE[@]}" -e branches ./family thread
    ran_once before_fork in_thread before_exec after_wait
    equals "$(prep --by thread --format json | jq '.rows | length')" 3
}

@test "a fork or an exec that cannot be accounted for is warned of, in reports too" {
    workload family -static
    run -0 pcount "${SIMULATE[@]}" ./family raw
    contains "$output" 'counted twice'
    run -0 prec "${SIMULATE[@]}" ./family thread-exec
    contains "$output" 'what its other threads had done before is missing'
    run -0 prep
    contains "$output" 'what its other threads had done before is missing'
}

@test "OProfile's names for real events are simulated too" {
    pcount --simulate -e RETIRED_INSTRUCTIONS,BR_MISS_PRED_RETIRED,L1D_CACHE --format json -o counts true
    equals "$(jq -c '[.events[].name]' counts)" '["instructions","branch-misses","L1-dcache-loads"]'
}

@test "the grid misses as the published figures say, on the assignment" {
    workload grid -O0
    pcount "${SIMULATE[@]}" -e PAPI_L1_DCM --format json -o rows ./grid
    between "$(jq '.events[0].count' rows)" 123480 128520
    prec "${SIMULATE[@]}" -e l1d_cache_refill:10000 ./grid by-columns
    between "$(total L1-dcache-misses)" 1041740 1084260
    hottest=$(pannotate --source --format json ./grid | jq '.rows | max_by(.weight[0])')
    contains "$(jq -r .text <<<"$hottest")" 'grid[row][column] = column;'
    between "$(jq '.weight[0]' <<<"$hottest")" 990000 1000100
}

@test "walking the matrix by rows cuts its misses several times over" {
    example -DN=128
    prec "${SIMULATE[@]}" -e L1-dcache-misses --name columns ./matmul
    example -DN=128 -DROW_ORDER
    prec "${SIMULATE[@]}" -e L1-dcache-misses ./matmul
    between "$(total L1-dcache-misses session:columns) / $(total L1-dcache-misses)" 3 10
    difference=$(prep --diff --format json session:columns session:current)
    equals "$(jq -r '.noise' <<<"$difference")" none
    equals "$(jq -r '.rows[] | select(.symbol == "mat_mul") | .verdict' <<<"$difference")" less
}

@test "every view says simulated, with the geometry and no sampling rate" {
    example -DN=32
    run -0 prec "${SIMULATE[@]}" ./matmul
    contains "${lines[0]}" 'tens of times slower'
    for view in prep 'prep -l' 'prep -d' 'prep --lines' 'prep --info' 'prep --by thread' \
        'pannotate -s ./matmul' 'pannotate -a ./matmul'; do
        # shellcheck disable=SC2086 # a view is several words
        run -0 $view
        contains "${output,,}" simulated
        contains "$output" 'D1 32 KiB, 8-way, 64 B lines'
        lacks "$output" ' Hz'
    done
    contains "$(prep -l)" 'mat_mul [inlined]'
    for view in -c --tree --by=time; do
        run -1 prep "$view"
        contains "$output" simulated
    done
}

@test "pcount prints references, misses and rates" {
    workload grid -O0
    run -0 --separate-stderr pcount "${SIMULATE[@]}" ./grid
    equals "$output" ''
    for row in 'I1 \(instructions\)' D1 '  reads' '  writes' LL '  conditional' '  indirect'; do
        grep -E "^$row +[0-9,]+ +[0-9,]+ +[0-9.]+%$" <<<"$stderr"
    done
    grep -E '^  writes +[0-9,]{9} +125,[0-9]+ +[0-9]\.[0-9]+%$' <<<"$stderr"
}

@test "the command keeps its input, output and exit status, whatever valgrind's own settings" {
    export VALGRIND_OPTS=--leak-check=full
    run -7 --separate-stderr prec "${SIMULATE[@]}" sh -c 'read -r line; echo "<$line>"; echo oops >&2; exit 7' <<<in
    equals "$output" '<in>'
    contains "$stderr" oops
    lacks "$stderr" ==
    run -143 prec "${SIMULATE[@]}" sh -c 'kill -TERM $$'
    between "$(total instructions)" 10000 1e8
    run -127 prec "${SIMULATE[@]}" no-such-command
    contains "$output" 'command not found'
    touch plain
    run -126 pcount "${SIMULATE[@]}" ./plain
    echo '#!/no/such/shell' >script
    chmod +x script
    run -126 prec "${SIMULATE[@]}" ./script
    contains "$output" interpreter
    equals "$(ls "$TMPDIR")" ''
}

@test "a program gets the large stack that ulimit allows it" {
    ulimit -s 100000 || skip 'the stack limit cannot be raised'
    echo 'int main(void) { volatile char deep[50 << 20]; return deep[0] = 0; }' >deep.c
    gcc -o deep deep.c
    run -0 pcount "${SIMULATE[@]}" ./deep
    contains "$output" 'simulated cache'
}

@test "a signal to prec ends the command and keeps its counts" {
    start prec "${SIMULATE[@]}" sh -c ': >started; while :; do :; done'
    eventually test -e started
    kill -TERM $!
    status=0
    wait $! || status=$?
    equals "$status" 143
    between "$(total instructions)" 10000 1e12
    equals "$(ls "$TMPDIR")" ''
}

@test "a child that is killed, or that outlives the command, is warned of and the latter goes on" {
    mkfifo ready go
    run -0 pcount "${SIMULATE[@]}" sh -c '(echo >ready; read -r x <go) & read -r x <ready; kill -KILL $!; wait'
    contains "$output" 'killed by SIGKILL'
    pcount "${SIMULATE[@]}" sh -c '(read -r x <go; exec touch survived) &' >said 2>&1 3>&-
    echo >go
    contains "$(cat said)" 'outlived the command'
    eventually test -e survived
}

@test "a program that is replaced while it runs gets no wrong names" {
    cp /bin/sh shell
    example -DN=8
    run -0 prec "${SIMULATE[@]}" -e instructions ./shell -c 'mv matmul shell'
    contains "$output" 'shell was changed or removed'
    equals "$(prep -l --format json ./shell 2>/dev/null | jq -c '[.rows[].symbol]')" '["[unknown]"]'
}

@test "an instruction that valgrind does not know is named, with the remedy, and the last recording stays" {
    [[ $(uname -m) == x86_64 ]] || skip 'it needs x86-64'
    echo 'int main(void) { __asm__ volatile("vpxord %zmm0, %zmm0, %zmm0"); }' >wide.c
    gcc -g -o wide wide.c
    prec "${SIMULATE[@]}" true
    cp prec_data/current.prec before
    run -125 prec "${SIMULATE[@]}" ./wide
    contains "$output" '0x62 0xF1'
    contains "$output" 'main (wide.c:1)'
    contains "$output" -mno-avx512f
    cmp before prec_data/current.prec

    echo 'int main(void) { __builtin_trap(); }' >trap.c
    gcc -o trap trap.c
    ulimit -c 0
    run -132 pcount "${SIMULATE[@]}" ./trap
}

@test "damaged output is refused with its line" {
    after_valgrind 'sed -i "40s/.*/garbage/" "$folder"/*.out'
    run -125 prec "${SIMULATE[@]}" true
    contains "$output" 'is damaged: line 40: '
    equals "$(ls "$TMPDIR")" ''
}

@test "what cannot be simulated is refused with the remedy" {
    for tool in prec pcount; do
        run -125 env PATH=/nowhere "$PREC_BUILD/bin/$tool" --simulate /bin/true
        contains "$output" 'install valgrind'
        run -125 env TMPDIR=/nowhere $tool --simulate true
        contains "$output" 'Set TMPDIR'
        run -125 $tool --simulate -e cycles true
        contains "$output" L1-dcache-misses
        run -125 $tool --simulate -e instructions:k true
        contains "$output" 'user mode only'
        run -125 $tool --simulate --cache D1=48K,8,64 true
        contains "$output" 'power of two'
        run -125 $tool --simulate --cache L2=1M,8,64 true
        contains "$output" D1=32K,8,64
        run -125 $tool --cache D1=32K,8,64 true
        contains "$output" --simulate
    done
}
