#!/usr/bin/env bats
# prec --import, on what perf itself records here.

load common
load import

needs_perf_tool() {
    needs perf python3
    needs_perf user
    perf record -q -o probe.data -e cpu-clock:u true 2>probe.log || skip "perf cannot record: $(cat probe.log)"
}

perf_record() { perf record -q --no-bpf-event "$@"; }

@test "the samples of each event, process and image are those of perf script, in each of perf's forms" {
    needs_perf_tool
    example -DN=300
    workload family
    command=(sh -c './matmul >/dev/null; ./family')
    perf_record -o flat.data -e cpu-clock:u "${command[@]}"
    perf_record -o two.data -e cpu-clock:u,page-faults:u -c 100000 -d --sample-cpu "${command[@]}"
    perf_record -o group.data -e '{cpu-clock:u,page-faults:u}:S' ./matmul
    perf_record -o - -g -e task-clock:u "${command[@]}" >pipe.data
    perf version --build-options | grep -q 'zstd: \[ on' &&
        perf_record -o packed.data -z --call-graph dwarf,1024 -F 999 -e cpu-clock:u "${command[@]}"
    perf record -h 2>&1 | grep -q -e '--threads' && perf_record -o folder.data --threads -e cpu-clock:u "${command[@]}"
    rm probe.data
    run -0 "$ROOT/tests/peers/compare-import" ./*.data
    between "$(grep -c 'samples agree' <<<"$output")" 4 6
}

@test "copies of the stack are unwound, and the recording outlives the binary" {
    needs_perf_tool
    [[ $(uname -m) == x86_64 || $(uname -m) == aarch64 ]] || skip 'it needs x86-64 or aarch64'
    example -DN=320 -fomit-frame-pointer
    perf_record -e cpu-clock:u -F 2000 --call-graph dwarf ./matmul
    run -0 prec --import perf.data
    contains "${lines[-1]}" 'Next: prep --tree'
    rm -r matmul "$HOME/.debug"
    folded=$(prep --format folded 2>/dev/null)
    contains "$folded" ';main;mat_mul'
    equals "$(grep mat_mul <<<"$folded" | grep -vc '^_start;.*;main;mat_mul')" 0
    contains "$(prep --lines --limit 2)" 'c[i][j] += a[i][k] * b[k][j];'
}

@test "a pipe from perf has names without build-ids, until the binary is rebuilt" {
    needs_perf_tool
    example -DN=320
    perf_record -o - -k monotonic -e cpu-clock:u ./matmul 2>/dev/null | tee pipe.data | prec --import -
    prec --import pipe.data
    between "$(share mat_mul)" 50 100
    touch -d '1 minute ago' pipe.data
    example -DN=300
    prec --import pipe.data
    between "$(share '[unknown]')" 50 100
}

@test "the running kernel names its own recording" {
    needs_perf_tool
    needs_perf kernel
    grep -qv '^0* ' /proc/kallsyms || skip '/proc/kallsyms hides its addresses'
    perf_record -N -e cpu-clock:k dd if=/dev/zero of=/dev/null bs=1 count=100000 status=none
    run -0 prec --import perf.data
    lacks "$output" 'no names'
    perf script -F ip,sym | awk '{ count[$2]++ } END { for (name in count) print name "=" count[name] }' >theirs
    functions | tr ' ' '\n' >ours
    # A function with several names may go by another one here.
    between "$(grep -cFxf theirs ours) / $(wc -l <theirs)" 0.5 1
}

@test "the file of a perf that was killed is read as far as it goes" {
    needs_perf_tool
    # shellcheck disable=SC2016 # the inner shell expands these
    start perf record -q --no-bpf-event -m 1 -e cpu-clock:u sh -c 'echo $$ >pid; while :; do :; done'
    recorder=$!
    eventually test -s pid
    STARTED+=("$(cat pid)")
    has_grown() { (($(stat -c %s perf.data) > 20000)); }
    eventually has_grown
    kill -KILL "$recorder" "$(cat pid)"
    run -0 prec --import perf.data
    contains "$output" 'perf was killed'
    equals "$(report '[.events[0].name, .events[0].samples > 100, .quality.complete]')" '["cpu-clock:u",true,false]'
}
