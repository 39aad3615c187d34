#!/usr/bin/env bats
# Programs that we did not write, against tools that we did not write.

load common
load names

setup() {
    common_setup
    needs_perf user
}

needs_debug_package() {
    local id
    id=$(build_id "$1")
    [[ -e /usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug ]] || skip "$1 has no debug package installed"
}

use_python() {
    [[ -x /usr/bin/python3 ]] || skip "/usr/bin/python3 is not installed"
    PROGRAM=$(realpath /usr/bin/python3)
    needs_debug_package "$PROGRAM"
    COMMAND=("$PROGRAM" "$ROOT/tests/workloads/mixed.py" 6)
}

use_cc1() {
    PROGRAM=$(realpath "$(gcc -print-prog-name=cc1)")
    cat "$ROOT"/base/*.c "$ROOT"/symbols/dwarf/line_table.c |
        gcc -E -D_GNU_SOURCE -DPREC_VERSION='""' -I "$ROOT" - >input.i
    COMMAND=("$PROGRAM" -quiet -O2 -fpreprocessed input.i -o output.s)
}

# Both profilers watch the same run. Each of either's top ten must have shares within four standard errors.
agrees_with_perf() {
    needs perf
    perf record -q --no-bpf-event -N -e cpu-clock:u -c 270000 -o perf.data -- \
        prec -e cpu-clock:u -- "${COMMAND[@]}" >/dev/null 2>record.log || fail "$(cat record.log)"
    # Two static functions of one name are one row to us.
    perf report -i perf.data --stdio -q --no-demangle --dsos "${PROGRAM##*/}" -F sample,sym |
        jq -Rn '[inputs | capture("^ *(?<count>[0-9]+) +\\[\\.\\] (?<name>[^ ]+)")] |
            reduce .[] as $row ({}; .[$row.name | sub("^0x.*"; "[unknown]")] += ($row.count | tonumber))' >theirs
    prep -l --inline=none --demangle none --format json "$PROGRAM" |
        jq 'reduce .rows[] as $row ({};
            .[$row.symbol | sub("^.*\\+0x[0-9a-f]+$"; "[unknown]")] += $row.samples[0])' >ours
    between "$(jq add ours)" 1000 1e9
    between "$(jq add theirs)" 1000 1e9
    # shellcheck disable=SC2016 # the variables are jq's
    run -0 jq -nr --slurpfile ours ours --slurpfile theirs theirs '
        def top: to_entries | sort_by(-.value)[:10][].key;
        $ours[0] as $a | $theirs[0] as $b | ($a | add) as $m | ($b | add) as $n |
        [($a, $b) | top] | unique[] | ($a[.] // 0) as $x | ($b[.] // 0) as $y | (($x + $y) / ($m + $n)) as $p |
        select(($x / $m - $y / $n | fabs) > 4 * ($p * (1 - $p) * (1 / $m + 1 / $n) | sqrt)) |
        "\(.): \($x) of \($m) here, \($y) of \($n) in perf"'
    equals "$output" ""
}

# chains_agree IMAGE LEAST_ADDRESSES: on the file and line at each level of every sampled address.
chains_agree() {
    needs_symbolizer
    prep -d --inline=all --format json "$1" >report.json
    jq -r '.rows[].address' report.json >addresses
    between "$(wc -l <addresses)" "$2" 1e9
    local place='if .line > 0 then "\(.file | split("/")[-1]):\(.line)" else "?" end'
    jq -c ".rows[] | (.inline_chain // [.]) | map($place) | reverse" report.json >ours
    llvm-symbolizer --functions=short --output-style=JSON --obj="$1" <addresses >theirs.json
    jq -c ".Symbol | map({file: .FileName, line: .Line} | $place)" theirs.json >theirs
    equals "$(wc -l <ours)" "$(wc -l <addresses)"
    diff <(paste addresses ours) <(paste addresses theirs)
}

@test "python: the top functions are perf's" {
    use_python
    agrees_with_perf
}

@test "cc1: the top functions are perf's" {
    use_cc1
    agrees_with_perf
}

@test "python: every sampled address has llvm-symbolizer's lines, inline chain and inlined names" {
    use_python
    record "${COMMAND[@]}"
    chains_agree "$PROGRAM" 300
    jq -c '.rows[] | (.inline_chain // [])[1:] | map(.symbol) | reverse' report.json >our_names
    jq -c '.Symbol[:-1] | map(.FunctionName)' theirs.json >their_names
    between "$(grep -cvFx '[]' our_names)" 10 1e9
    diff our_names their_names
}

@test "cc1: every sampled address, in it and in the C library, has llvm-symbolizer's lines and inline chain" {
    use_cc1
    libc=$(realpath "$(gcc -print-file-name=libc.so.6)")
    needs_debug_package "$libc"
    record "${COMMAND[@]}"
    chains_agree "$PROGRAM" 300
    chains_agree "$libc" 10
    grep -q '\.[cSh]:[0-9]' ours
}
