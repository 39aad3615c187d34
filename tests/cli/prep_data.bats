#!/usr/bin/env bats
# --by data and data:NAME on made-up recordings.

load common
load prep

rows() { query '[.rows[] | [.name, .samples[0]]]' --by data "$@"; }

@test "each object has its commonest level and mean latency, and every sample has a row" {
    made <<'END'
sample 2 f
object global _ZN4grid5cellsE /bin/app 4096
data 0x10 100 6
sample 3 f
data 0x20 300 4
sample 1 g
object unknown
data 0x7000 0 0
sample 1 g
object file /srv/a.db
data 0x2040 4 1
sample 5 g
END
    shows --by data <<'END'
samples  %        found in      latency  kind       data
5        41.6667  L1 100%       4        file       a.db
4        33.3333  RAM 75%       150      global     grid::cells
3        25.0000                         unknown    [unknown]
END
    equals "$(query '.rows[1] | [.level, .level_percents, .size, .image]' --by data)" '["RAM",{"L3":25,"RAM":75},4096,"app"]'
    equals "$(query '[.rows[] | [.offset, .samples[0]]]' -d --by data 'data:cells,[unknown]')" \
        '[["0x10",3],[null,2],["0x20",1],["0x7000",1]]'
    equals "$(rows 'data:*.db')" '[["/srv/a.db",5]]'
    equals "$(rows 'data:[global]')" '[["grid::cells",4]]'
    refuses 1 "no sampled data is called 'ells'" data:ells
    refuses 1 'none of the selected samples touched' data:a.db -l time:..1ms
}

@test "a heap block is named by the line that allocated it, past wrappers, and by the caller that tells it apart" {
    made <<'END'
object heap main@@/src/a.c:10+0;load@@/src/a.c:20+0;xmalloc@@/src/a.c:1+0
sample 9 f
object heap main@@/src/a.c:10+1;grow@@/src/a.c:40+0;table_new@@/src/a.c:30+0
sample 7 f
object heap main@@/src/a.c:10+2;grow@@/src/a.c:40+0;table_new@@/src/a.c:30+0
sample 5 g
object heap start@@/src/a.c:50+0;main@@/src/a.c:10+2;grow@@/src/a.c:40+0;table_new@@/src/a.c:30+0
sample 1 g
object heap
sample 2 g
END
    equals "$(rows)" '[["a.c:20",9],["a.c:30 < a.c:11",7],["a.c:30 < a.c:12",6],["[heap]",2]]'
    equals "$(rows -i g)" '[["a.c:30 < a.c:12",6],["[heap]",2]]'
    equals "$(query '.events[0].samples' data:a.c:30)" 13
    equals "$(query '.events[0].samples' data:/src/a.c:11)" 7
    equals "$(query '.events[0].samples' 'data:a.c:30 < a.c:12')" 6
    equals "$(query '.events[0].samples' 'data:[heap]')" 24
    refuses 1 'no sampled data is called' data:a.c:3
}

@test "estimates by data have intervals, and a comparison may lack the object on one side" {
    local burst
    for burst in 1 2 3; do
        printf '%s\n' 'burst 10' 'object global b' "sample $((100 * burst)) f" 'object global c' 'sample 100 f'
    done | cat <(echo 'event L1 modelled') - | made old
    printf '%s\n' 'event L1 modelled' 'object global c' 'burst 10' 'sample 100 f' 'burst 10' 'sample 100 f' | made
    equals "$(query '.rows[0] | [.name, .weight[0], .low[0] < 60, .high[0] > 70]' --by data session:old)" '["b",600,true,true]'
    equals "$(query '.total | [.old.weight[0], .new.weight[0]]' --diff prec_data/old.prec data:b)" '[600,0]'
    refuses 1 "no sampled data is called 'z'" --diff prec_data/old.prec data:z
}
