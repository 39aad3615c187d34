#!/usr/bin/env bats
# prep on made-up recordings of elapsed time, processes, data addresses and script frames, checked exactly.

load common
load prep

# waits PID TID NAME MILLISECONDS WAIT STACK: one wait of that length, from the start of the run.
waits() {
    printf 'thread %s %s %s app\ntime 0\nweight %s000000\nwait %s\nsample 1 %s\n' "$@"
}

# One thread, for 1 s: it runs, waits for a lock, reads a file, and has waits too short to read.
one_second() {
    made <<'END'
event wall-clock
wall 1000
weight 100000000
step 100000
sample 1 main;compute
wait lock holder 11 writer table_lock
sample 1 main;update
wait lock continues holder 11 writer table_lock
sample 4 main;update
wait disk /var/db/wal
sample 3 main;commit
wait other short
sample 1 main
END
}

# A thread that is slow for 10 s, in 100 waits for the disk.
slow_thread() {
    printf 'event wall-clock\nwall 10000\nweight 100000000\nstep 100000\nwait disk /var/db/wal\nsample 100 main;commit\n'
}

@test "--by state and --by wait share out the elapsed time" {
    one_second
    shows --by state <<'END'
samples  %        state
500      50.0000  lock
300      30.0000  disk
100      10.0000  other
100      10.0000  running
END
    contains "$(<stderr)" '10.0% of the time is in [short waits]'
    lacks "$(<stderr)" 'without -g'
    shows --by wait <<'END'
samples  %        state       waited for               held by
500      50.0000  lock        table_lock               writer (tid 11)
300      30.0000  disk        /var/db/wal
100      10.0000  other       [short waits]
END
    equals "$(query '.rows[0] | [.state, .name, .holder_tid, .holder, .weight[0]]' --by wait)" '["lock","table_lock",11,"writer",500000000]'
}

@test "a waiting stack ends in its state, and state: selects" {
    one_second
    equals "$(prep --format folded | sort)" $'[short waits] 100\nmain;commit;[disk] 300\nmain;compute 100\nmain;update;[lock] 500'
    equals "$(prep --format folded state:disk,running | sort)" $'main;commit;[disk] 300\nmain;compute 100'
    equals "$(query '.events[0] | [.weight, .whole_weight]' state:lock)" '[500000000,1000000000]'
    equals "$(query .quality.unnamed -l)" 0
    refuses 2 'page-fault' state:locked
}

@test "a wait is cut at the edges of time: and of each step" {
    made <<<"event wall-clock"$'\nwall 1000\n'"$(waits 10 10 app 1000 sleep 'main;nap')"
    equals "$(query '.events[0] | [.samples, .weight, .whole_weight]' time:250ms..600ms)" '[350,350000000,1000000000]'
    equals "$(query '[.rows[].samples[0]]' --by time=300ms)" '[300,300,300,100]'
}

@test "views of waits refuse a recording without them" {
    made <<<'sample 5 main;f'
    refuses 1 'prec --wall' --by state
    refuses 1 'prec --wall' --by wait
    refuses 1 'prec --wall' state:lock
}

@test "200 sleepers are set apart from the slow thread, until they are asked for" {
    {
        slow_thread
        for tid in {100..299}; do waits 10 "$tid" pool 10000 'lock idle queue' 'worker;take_job'; done
    } | made
    equals "$(prep --format folded 2>stderr)" 'main;commit;[disk] 10000'
    contains "$(<stderr)" 'idle: 200 threads (pool) in worker > take_job [lock] on queue'
    equals "$(query '[.events[0].idle_weight / 1e9, (.idle_threads[] | .kind, .threads)]')" '[2000,"idle",200]'
    equals "$(query '[.rows[].name]' --by state)" '["disk"]'
    equals "$(query '.events[0] | [.samples, .idle_samples]' --idle)" '[2010000,0]'
    equals "$(query '.events[0].samples' tid:10,100)" 20000
    equals "$(query '.events[0].samples' comm:pool)" 2000000
    equals "$(query '.events[0] | [.samples, .idle_samples]' time:2s..4s)" '[2000,400000]'
}

@test "a deadlock is not set apart, and is named also beside a busy thread" {
    deadlock() {
        waits 10 11 left 10000 'lock holder 12 right second_lock' 'left;take'
        waits 10 12 right 10000 'lock holder 11 left first_lock' 'right;take'
    }
    { printf 'event wall-clock\nwall 10000\n' && deadlock; } | made
    equals "$(query '[.events[0].idle_weight, (.rows | map(.name) | sort)]' --by wait)" '[0,["first_lock","second_lock"]]'
    { slow_thread && deadlock; } | made
    equals "$(query '[.idle_threads[] | [.kind, .object, .holder_tid]]')" '[["hung","second_lock",12],["hung","first_lock",11]]'
    contains "$(<stderr)" 'may be hung, in one wait for nearly all the time: thread 11 (left) in left > take [lock] on second_lock, held by thread 12 (right)'
}

@test "a long sleep stays in when only a moment of other work would be left" {
    {
        printf 'event wall-clock\nwall 2000\n'
        waits 10 10 sh 2000 child 'main;wait'
        waits 11 11 ls 5 running 'main;list'
        waits 12 12 sleep 1990 sleep 'main;nap'
    } | made
    equals "$(query '.events[0] | [.samples, .idle_samples]')" '[3995,0]'
}

@test "a pool's wait for work is set apart, and a wait inside its work is not" {
    pool() {
        printf 'event wall-clock\nwall 10000\nstep 100000\nweight 100000000\n'
        for pid in 21 22 23 24; do
            printf 'thread %s %s backend app\ntime 0\nwait poll idle\nsample 70 %s\n' "$pid" "$pid" "$1"
            printf 'wait running\nsample 10 loop;query;execute\nwait disk\nsample 20 loop;query;commit\n'
        done
    }
    pool 'loop;next_request' | made
    equals "$(query '[.events[0].samples, (.idle_threads[] | .kind, .threads, .stack)]')" '[12000,"workers",4,"loop > next_request"]'
    pool 'loop;query;execute;await_row' | made
    equals "$(query '[.events[0].samples, .idle_threads]')" '[40000,[]]'
    pool 'loop;LockAcquire' | made
    equals "$(query '[.events[0].samples, .idle_threads]')" '[40000,[]]'
}

@test "what was waited for stays text" {
    made <<<"event wall-clock"$'\n'"$(waits 10 10 app 100 'disk /tmp/a\x1b[2J\x0ab' 'main;read')"
    run -0 prep --by wait
    contains "$output" '/tmp/a\x1b[2J\x0ab'
}

@test "--by process gives each one's parent, lifetime and command" {
    made <<'END'
wall 900
thread 20 20 make make
process 1 -100000 0 make -j2
sample 10 main
thread 21 21 cc1 cc1
process 20 100000 350000 cc1 slow.c
sample 30 main
END
    equals "$(query '[.rows[] | [.pid, .parent_pid, .wall_ns, .command]]' --by process)" \
        '[[21,20,250000000,"cc1 slow.c"],[20,1,1000000000,"make -j2"]]'
    run -0 prep --by process
    [[ $output =~ cc1\ +20\ +250\ ms\ +cc1\ slow\.c ]]
}

@test "--native gives what a recording without script frames would" {
    made <<'END'
sample 3 main;eval;[python]`top@@/a.py:1;work@@/a.py:5
sample 2 main;eval;[python]`top@@/a.py:1;app`call;eval;[python]`inner@@/a.py:9;app`add
sample 1 unread;app`main;eval
END
    equals "$(prep --format folded | sort)" $'[python frames not read];main;eval 1\nmain;eval;top;call;eval;inner;add 2\nmain;eval;top;work 3'
    equals "$(prep --format folded --native | sort)" $'main;eval 4\nmain;eval;call;eval;add 2'
    equals "$(query '[.rows[] | select(.samples[0] > 0) | [.symbol, .samples[0]]]' -l --native app)" '[["eval",4],["add",2]]'
}

@test "a run keeps all of its notes, up to a limit that it states" {
    { echo 'sample 1 f' && printf 'note number %s\n' {1..80}; } | made
    equals "$(query '[.quality.warnings[] | select(startswith("number"))] | length')" 80
    { echo 'sample 1 f' && printf 'note number %s\n' {1..1100}; } | made
    equals "$(query '[.rows[] | select(.name == "note") | .value] | [length, .[999]]' --info)" '[1001,"number 1000"]'
    contains "$(<actual.json)" 'too many notes'
}
