#!/usr/bin/env bats
# How reports show the estimates of a modelled recording, on made-up bursts.

load common
load prep

FITS_CACHE=1 TOO_SHORT=2 NOT_TIMED=3

# steady SCALE: 62 like bursts, in which hot has three quarters.
steady() {
    printf '%s\n' 'event L1 modelled' stacks
    for _ in {1..62}; do
        printf '%s\n' 'burst 10' "sample $((300 * $1)) main;hot@@a.c:1+1" 'sample 100 main;cold@@a.c:5+1'
    done
}

# The same totals, but a burst is all of one function.
phased() {
    printf '%s\n' 'event L1 modelled' stacks
    for burst in {1..31}; do
        if ((burst % 4)); then
            printf '%s\n' 'burst 20' 'sample 775 main;hot@@a.c:1+1'
        else
            printf '%s\n' 'burst 20' 'sample 885 main;cold@@a.c:5+1'
        fi
    done
}

# gappy GAP TENTHS: in that part of the run, which comes first, small runs and LL has that gap.
gappy() {
    printf '%s\n' 'event L1 modelled generic=cache-references' 'event LL modelled generic=cache-misses' stacks
    for burst in {0..99}; do
        if ((burst < 10 * $2)); then
            printf '%s\n' "burst 10 0 $1" 'use 0' 'sample 900 main;small@@a.c:5+1' 'use 1' 'sample 7 main;small@@a.c:5+1'
        else
            printf '%s\n' 'burst 10' 'use 0' 'sample 1000 main;big@@a.c:1+1' 'use 1' 'sample 500 main;big@@a.c:1+1'
        fi
    done
}

@test "figures are marked as estimates, and bursts that agree give no spread" {
    steady 1 | made
    shows -l <<'END'
Simulated: bursts, with D1 32 KiB, 8-way, 64-byte lines
Estimated L1 events (L1): about 24,800 (24,800 to 24,800), from 62 bursts
estimate %        +-     total %  symbol name
18600    75.0000  +-0.00 75.0000  hot
6200     25.0000  +-0.00 25.0000  cold
0              0         100.000  main
END
    equals "$(query '.events[0] | [.simulated, .estimated, .weight, .bursts, .covered_percent]')" '[true,true,24800,62,100]'
    equals "$(wc -l <stderr)" 1
    contains "$(<stderr)" 'trust the shares more than the counts'
}

@test "bursts that differ widen the interval, which is the same in every view" {
    phased | made
    local hot='[.rows[] | select(.symbol == "hot")][0] | [.low[0], .high[0]] | map(. * 10 | round)' view expected
    expected=$(query "$hot" -l)
    # 24 of 31 bursts with 775 each against 7 with 885: t(30) times a standard error of 8.2 points.
    equals "$expected" '[558,877]'
    for view in --lines --tree -c '-l --focus main' '-l comm:app'; do
        # shellcheck disable=SC2086
        equals "$(query "$hot" $view)" "$expected"
    done
    equals "$(pannotate --format json 2>/dev/null | jq -c "$hot")" "$expected"
    contains "$(reports '95% interval' -l --ci)" 55.
    contains "$(reports weight_low -l --format csv)" total_weight_high
    contains "$(<stderr)" 'estimates'
}

@test "a row from the part without a number has none, and the rest keep theirs" {
    gappy "$FITS_CACHE" 5 | made
    equals "$(query '[.rows[] | [.symbol, .weight, .percent[1], .cache_miss_percent]][:2]' -l)" \
        '[["big",[50000,25000],100,50],["small",[45000,null],null,null]]'
    contains "$(<stderr)" "LL: no number for 50% of the run's CPU time, because the data fits"
    contains "$(<stderr)" 'prec --simulate'
    equals "$(jq -c '.events[1] | [.covered_percent, .gap_percents, .weight_high]' actual.json)" '[50,{"fits_cache":50},25350]'
    [[ $(reports small -l) =~ -\ +-\ +-\ +-\ +small ]]
    [[ $(reports small -l event:LL) =~ -\ +-\ +-\ +small ]]
    contains "$(prep -l --format csv 2>/dev/null | grep small)" 45000,,45000,,
}

@test "an eighth of the run may call the kernel too often, and a third may have another gap" {
    weight_with() { gappy "$@" | made && query '.events[1].weight' -l; }
    equals "$(weight_with "$TOO_SHORT" 1) $(weight_with "$TOO_SHORT" 2)" '45000 null'
    equals "$(weight_with "$NOT_TIMED" 3) $(weight_with "$NOT_TIMED" 4)" '35000 null'
}

@test "an event that lacks too much of the run has no number anywhere" {
    gappy "$TOO_SHORT" 5 | made
    equals "$(query '[.events[1].weight, .rows[].weight[1], .rows[].high[1]] | unique' -l)" '[null]'
    contains "$(<stderr)" 'calls the kernel too often'
    reports 'Estimated LL events (LL): no number' -l
    reports 'no number' --info
    local view
    for view in -d --lines -c --tree '--by thread' '--by time'; do
        # shellcheck disable=SC2086
        equals "$(query '[.rows[].weight[0]] - [null]' $view event:LL)" '[]'
    done
    equals "$(prep --format folded event:LL 2>stderr)" ''
    contains "$(<stderr)" 'no number for 50%'
    lacks "$(prep --format callgrind event:LL 2>/dev/null)" 25000
    lacks "$(prep --format svg event:LL 2>/dev/null)" 25,000
    equals "$(pannotate --format json 2>/dev/null | jq -c '[.rows[].weight[1]] | unique')" '[null]'
}

@test "a selection of the time that has numbers gets them" {
    gappy "$TOO_SHORT" 5 | made
    equals "$(query '.events[1] | [.weight, .covered_percent]' time:500ms..)" '[25000,100]'
    equals "$(query '[.rows[].weight[1]] | unique' --by time=100ms)" '[null]'
}

@test "exports and listings say that they are estimates" {
    steady 1 | made
    contains "$(prep --format svg)" '75.00% +-0.00 (about 18,600 L1, estimated)'
    contains "$(prep --format callgrind 2>/dev/null)" 'Estimated L1 events'
    contains "$(prep --format firefox 2>/dev/null | zcat -f)" '(estimated)'
    contains "$(prep --format pprof 2>/dev/null | zcat | tr -d '\0')" 'Estimated L1 events'
    equals "$(prep --format folded 2>stderr)" $'main;hot 18600\nmain;cold 6200'
    contains "$(<stderr)" 'estimates'
    seq 9 >a.c
    contains "$(pannotate 2>/dev/null)" ' 18600 75.0000 +-0.00 :2'
}

@test "an estimated miss rate is never above 100%" {
    printf '%s\n' 'event loads modelled generic=L1-dcache-loads' 'event misses modelled generic=L1-dcache-load-misses' \
        'burst 10' 'use 0' 'sample 100 all' 'sample 200 half' 'use 1' 'sample 104 all' 'sample 100 half' | made
    equals "$(prep -l --format json 2>/dev/null | jq -c '[.rows[].l1_load_miss_percent]')" '[50,100]'
}

@test "a few bursts are warned of" {
    printf '%s\n' 'event L1 modelled' 'burst 10' 'sample 5 f' | made
    equals "$(query '.rows[0] | [.low[0], .high[0], .weight_high[0]]' -l)" '[0,100,null]'
    contains "$(<stderr)" 'only 1 burst,'
}

@test "--diff judges by the spread between bursts" {
    steady 1 | made old
    steady 2 | made new
    equals "$(query '[.rows[] | [.symbol, .verdict]][:2]' --diff prec_data/{old,new}.prec)" '[["hot","more"],["cold","same"]]'
    # One burst that alone doubles the total is no evidence.
    { steady 1 && printf '%s\n' 'burst 10' 'sample 18600 main;hot@@a.c:1+1'; } | made new
    equals "$(query '.rows[0] | [.symbol, .change_percent[0], .verdict]' --diff prec_data/{old,new}.prec)" '["hot",100,"same"]'
}

@test "--diff sees a function go, and gives no verdict where a side has no number" {
    steady 1 | made old
    steady 0 | made new
    equals "$(query '.rows[0] | [.symbol, .verdict]' --diff prec_data/{old,new}.prec)" '["hot","gone"]'
    gappy "$FITS_CACHE" 0 | made old
    gappy "$FITS_CACHE" 10 | made new
    equals "$(query '.total | [.old.cost[1], .new.cost[1], .change_percent[1], .verdicts[1]]' --diff prec_data/{old,new}.prec)" \
        '[50000,null,null,"unknown"]'
    reports 'Estimated total LL per run: 50000 -> -, unknown' --diff prec_data/{old,new}.prec
    lacks "$(prep --diff prec_data/{old,new}.prec event:LL --format svg 2>/dev/null)" 'less)'
}

@test "a gap on one side is not taken for a change" {
    gappy "$NOT_TIMED" 0 | made old
    gappy "$NOT_TIMED" 3 | made new
    equals "$(query '.total | [.change_percent[1], .verdicts[1]]' --diff prec_data/{old,new}.prec)" '[-30,"same"]'
}

@test "estimates do not mix with exact counts" {
    steady 1 | made old
    printf '%s\n' 'event L1 simulated' 'sample 5 hot' | made new
    refuses 1 'Record both with --simulate=fast' --diff prec_data/{old,new}.prec
    refuses 1 'cannot be merged' prec_data/{old,new}.prec
}
