#!/usr/bin/env bats
# The exports, on made-up recordings and on the example, each through a reader that is not ours. What needs
# a browser or npm is in tests/browser.

load common

# 1,000 samples of 1 ms: recursion, a library, the kernel, a second thread and cut stacks.
story() {
    synthesize story.prec <<'EOF'
thread 10 10 app app
sample 400 _start;main;hot
sample 100 _start;main;hot+8
sample 200 _start;main;fib;fib;fib
sample 150 _start;main;libw.so`work;vmlinux`read
thread 10 11 helper app
sample 100 start_thread;hot
end 2
sample 50 deep;hot
EOF
}

odd_names() {
    synthesize odd.prec <<'EOF'
thread 10 10 [a\x20b] app
sample 4 main;<[u8\x3b\x204]>::len
sample 3 main;</script><b>&]]>"'
sample 2 main;line\x0abreak\x1b[2J\xff
sample 1 main;(7)\x20operator<
EOF
}

two_events() {
    synthesize two.prec <<'EOF'
event cycles period=1000
event cache-misses period=10
sample 3 main;a
sample 1 main;b
use 1
sample 5 main;b
EOF
}

pprof() {
    HOME=$BATS_TEST_TMPDIR GOCACHE=$BATS_RUN_TMPDIR/go GOPROXY=off GOTOOLCHAIN=local go tool pprof "$@"
}

# pprof_row FILE NAME [OPTION...]: its flat and cumulative values.
pprof_row() {
    pprof -top -nodefraction=0 "${@:3}" "$1" | awk -v name="$2" '$6 == name { print $1, $4 }'
}

# callgrind_cost FILE NAME [OPTION...]: the first event's.
callgrind_cost() {
    callgrind_annotate --threshold=100 --auto=no "${@:3}" "$1" | grep -E ":$2( |$)" | awk '{ print $1 }'
}

# frame_title FILE NAME, frame_attribute FILE NAME ATTRIBUTE: of the first frame with that name.
frame_title() {
    xmllint --xpath "string(//*[@data-span]/*[1][starts-with(., '$2"$'\n'"')])" "$1"
}
frame_attribute() {
    xmllint --xpath "string(//*[@data-span][starts-with(*[1], '$2"$'\n'"')]/*[2]/@$3)" "$1"
}

@test "folded has a line a stack, and marks cut ones" {
    story
    equals "$(prep --format folded story.prec | LC_ALL=C sort)" '[cut];deep;hot 50
_start;main;fib;fib;fib 200
_start;main;hot 500
_start;main;work;read 150
start_thread;hot 100'
}

@test "folded counts follow the weights and add up to the samples" {
    synthesize uneven.prec <<'EOF'
event cycles hz=1000
weight 900
sample 50 main;heavy
weight 100
sample 50 main;light
EOF
    equals "$(prep --format folded uneven.prec)" $'main;heavy 90\nmain;light 10'
}

@test "folded keeps odd names to one frame and one line" {
    odd_names
    run -0 --separate-stderr prep --format folded odd.prec
    equals "${#lines[@]}" 4
    equals "${lines[0]}" 'main;<[u8: 4]>::len 4'
    equals "${lines[2]}" 'main;line\x0abreak\x1b[2J\xff 2'
}

@test "folded shows the first event, or the one selected" {
    two_events
    equals "$(prep --format folded two.prec)" $'main;a 3\nmain;b 1'
    equals "$(prep --format folded two.prec event:cache-misses)" 'main;b 5'
}

@test "the flame graph's widths are shares, and it carries the warnings" {
    needs xmllint
    story
    prep --format svg story.prec >story.svg
    contains "$(frame_title story.svg main)" '85.00% (850 samples, 850 ms of CPU time), self 0.00%, in app'
    between "$(frame_attribute story.svg hot width) / $(frame_attribute story.svg all width)" 0.499 0.501
    between "($(frame_attribute story.svg fib x) - 16) / $(frame_attribute story.svg all width)" 0.499 0.501
    contains "$(frame_title story.svg '[cut]')" '5.00%'
    contains "$(xmllint --xpath "//*[@class='note']" story.svg)" '--stack-size'
}

@test "the flame graph keeps odd names as text" {
    needs xmllint
    odd_names
    prep --format svg odd.prec >odd.svg
    contains "$(frame_title odd.svg '<[u8; 4]>::len')" '40.00%'
    contains "$(xmllint --xpath "string(//*[@id='frames'])" odd.svg)" "</script><b>&]]>\"'"
    equals "$(xmllint --xpath "count(//*[local-name()='script' or local-name()='b'])" odd.svg)" 1
}

@test "the flame graph says when it leaves out narrow frames" {
    synthesize thin.prec <<<$'sample 20000 main;wide\nsample 1 main;sliver'
    run -0 prep --format svg thin.prec
    contains "$output" wide
    lacks "$output" sliver
    contains "$output" 'Frames under 0.01% of the whole are not drawn'
}

@test "the differential flame graph colours only changes beyond noise, where they happened" {
    needs xmllint
    synthesize old.prec <<<$'sample 1000 main;grew\nsample 900 main;side;grew\nsample 3000 main;shrank\nsample 1000 main;steady'
    synthesize new.prec <<<$'sample 4000 main;grew\nsample 900 main;side;grew\nsample 1000 main;shrank\nsample 1020 main;steady'
    prep --diff old.prec new.prec --format svg >diff.svg
    equals "$(frame_attribute diff.svg grew fill)" '#f4796b'
    equals "$(frame_attribute diff.svg shrank fill)" '#62a8ee'
    equals "$(frame_attribute diff.svg steady fill)" '#dfe2e7'
    equals "$(xmllint --xpath "string(//*[starts-with(@data-span, '3 ')]/*[2]/@fill)" diff.svg)" '#dfe2e7'
    contains "$(frame_title diff.svg shrank)" '(less)'
}

@test "pprof reads costs, recursion, cut stacks and labels" {
    needs go
    story
    prep --format pprof story.prec >story.pb.gz
    gzip -t story.pb.gz
    equals "$(pprof_row story.pb.gz hot -unit=ms)" '650ms 650ms'
    equals "$(pprof_row story.pb.gz main -sample_index=samples)" '0 850'
    equals "$(pprof_row story.pb.gz fib -sample_index=samples)" '200 200'
    equals "$(pprof_row story.pb.gz '[cut]' -sample_index=samples)" '0 50'
    equals "$(pprof_row story.pb.gz hot -sample_index=samples -tagfocus=thread=helper)" '150 150'
    equals "$(pprof_row story.pb.gz hot -sample_index=samples -tagfocus=tid=10)" '500 500'
    contains "$(pprof -comments story.pb.gz)" '--stack-size'
    contains "$(pprof -top story.pb.gz)" $'File: app\n'
}

@test "pprof reads each of several events, and odd names" {
    needs go
    two_events
    odd_names
    prep --format pprof two.prec >two.pb.gz
    equals "$(pprof_row two.pb.gz b)" '1000 1000'
    equals "$(pprof_row two.pb.gz b -sample_index=cache-misses)" '50 50'
    equals "$(pprof_row two.pb.gz b -sample_index=cache-misses_samples)" '5 5'
    prep --format pprof odd.prec >odd.pb.gz
    run -0 pprof -top odd.pb.gz
    contains "$output" '<[u8; 4]>::len'
    contains "$output" 'line\x0abreak\x1b[2J\xff'
}

@test "callgrind_annotate reads own and inclusive costs, with recursion counted once" {
    needs callgrind_annotate
    story
    prep --format callgrind story.prec >story.out
    run -0 callgrind_annotate --inclusive=yes --tree=both story.out
    lacks "$output" WARNING
    contains "$output" '1,000,000,000 (100.0%)  PROGRAM TOTALS'
    equals "$(callgrind_cost story.out hot)" 650,000,000
    equals "$(callgrind_cost story.out main --inclusive=yes)" 850,000,000
    equals "$(callgrind_cost story.out fib --inclusive=yes)" 200,000,000
    equals "$(callgrind_cost story.out '\[cut\]' --inclusive=yes)" 50,000,000
}

@test "callgrind_annotate reads each of several events, and odd names" {
    needs callgrind_annotate
    two_events
    odd_names
    prep --format callgrind two.prec >two.out
    equals "$(callgrind_cost two.out b --show=cache_misses)" 50
    prep --format callgrind odd.prec >odd.out
    run -0 callgrind_annotate --threshold=100 odd.out
    lacks "$output" WARNING
    contains "$output" ':(7) operator<'
    contains "$output" ':line\x0abreak'
}

@test "the example's build-id, inlined function and hot line reach pprof and callgrind_annotate" {
    needs go callgrind_annotate
    needs_perf
    # The size is a multiple of 4, since ld 2.44 writes a malformed note for any other.
    example -Wl,--build-id=0x0123456789abcdef01234567
    prec -g ./matmul
    prep --format pprof >matmul.pb.gz
    run -0 pprof -top matmul.pb.gz
    contains "$(pprof -raw matmul.pb.gz)" "$PWD/matmul 0123456789abcdef01234567"
    contains "$output" 'mat_mul (inline)'
    pprof -list=mat_mul matmul.pb.gz | grep -E '^ +[0-9.]+m?s .*c\[i\]\[j\] \+='
    prep --format callgrind >matmul.out
    callgrind_annotate matmul.out | grep -E '^ *[0-9,]+ \( ?[0-9.]+%\) .*c\[i\]\[j\] \+='
}

@test "a Firefox profile's tables are whole, and its samples in order" {
    story
    prep --format firefox story.prec >story.json
    jq -e '[.threads[] | .samples, .markers, .stackTable, .frameTable, .funcTable, .resourceTable, .nativeSymbols
            | .length as $rows | .[] | arrays | length == $rows] | all' story.json
    jq -e '[.threads[].samples.time | . == sort] | all' story.json
    equals "$(jq -c '[.threads[] | [.name, .tid, (.samples.weight | add), .samples.time[0]]]' story.json)" \
        '[["app","10",850,0],["helper","11",150,850]]'
}

@test "a callgrind file ends in totals that are the sum of its own costs" {
    story
    prep --format callgrind story.prec >story.out
    equals "$(tail -n 1 story.out)" 'totals: 1000000000'
    equals "$(awk '/^0x/ && !in_call { sum += $3 } { in_call = /^calls=/ } END { print sum }' story.out)" 1000000000
    grep -qx 'event: cpu_clock_ns : cpu-clock' story.out
}

@test "every export gives a wait its length" {
    needs go callgrind_annotate
    synthesize wall.prec <<'END'
event wall-clock
weight 250000000
step 250000
sample 1 main;work
wait lock table_lock
sample 3 main;update
weight 100000
wait disk
sample 1 main;save
END
    equals "$(prep --format folded wall.prec)" $'main;work 250\nmain;update;[lock] 750'
    contains "$(prep --format svg wall.prec)" '750 ms of elapsed time'
    prep --format pprof wall.prec >wall.pb.gz
    equals "$(pprof_row wall.pb.gz update -unit=ms)" '0 750ms'
    prep --format callgrind wall.prec >wall.out
    equals "$(callgrind_cost wall.out update --inclusive=yes)" 750,000,000
    run -1 grep '^calls=0 ' wall.out
    equals "$(prep --format firefox wall.prec | jq -c '.threads[0] | [.samples | .weightType, .time, .weight], .funcTable.resource')" \
        $'["tracing-ms",[0,250,500,750,1000],[250,250,250,250,0.1]]\n[0,0,0,-1,0,-1]'
}

@test "every format takes a flat, a simulated, a very deep and an empty recording" {
    synthesize flat.prec <<<'sample 5 lone'
    synthesize simulated.prec <<<$'event instructions simulated\nsample 5000000000 lone'
    synthesize deep.prec <<<"sample 5 $(printf 'a;b;%.0s' {1..2000})lone"
    synthesize empty.prec <<<'wall 10'
    local format recording
    for format in folded svg html pprof callgrind firefox; do
        for recording in flat simulated deep; do
            prep --format "$format" -o out "$recording.prec"
            gzip -dcf out | grep -c lone
        done
        prep --format "$format" -o out empty.prec
    done
    equals "$(prep --format folded simulated.prec)" 'lone 5000000000'
}
