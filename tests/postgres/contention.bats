#!/usr/bin/env bats
# The case that docs/waits.md works through: clients that all update one row. The server is the test's own, and
# listens only on a socket in the test's folder.

load ../cli/common
load ../cli/recording

setup() {
    common_setup
    local folder
    for folder in /usr/lib/postgresql/*/bin; do PATH=$folder:$PATH; done
    needs initdb pg_ctl psql pgbench
    needs_perf
    export PGHOST=$PWD PGPORT=5432 PGDATABASE=postgres LC_ALL=C
    unset PGUSER PGHOSTADDR PGSERVICE
    as_user initdb --no-sync --auth=trust -D data >/dev/null
    as_user pg_ctl -D data -l server.log -o "-k '$PWD' -c listen_addresses=" -w start >/dev/null 3>&-
    as_user psql -qc 'create table counter as select 0 as n'
    echo 'update counter set n = n + 1' >one_row.sql
    start as_user pgbench -n -f one_row.sql -c 8 -T 120 >/dev/null 2>&1
    eventually has_all_clients
}

teardown() {
    [[ ! -e data/postmaster.pid ]] || as_user pg_ctl -D data -m immediate -w stop >/dev/null
    common_teardown
}

has_all_clients() {
    [[ $(as_user psql -Atc "select count(*) from pg_stat_activity where query like 'update%'") == 8 ]]
}

postmaster() { head -1 data/postmaster.pid; }

# ms_through PATTERN: the time of the stacks in the file "stacks" that match.
ms_through() { awk -v pattern="$1" '$0 ~ pattern { sum += $NF } END { print sum + 0 }' stacks; }

shows_lock_and_flush() {
    prep --format folded >stacks 2>/dev/null
    local polled
    polled=$(ms_through ';PostgresMain;.*[[]poll[]]')
    between "$polled" 1000 1e9
    between "$(ms_through '^_start;.*;PostgresMain;.*;LockAcquireExtended;.*ProcSleep;.*[[]poll[]]')" "$polled / 2" "$polled"
    between "$(ms_through '^[[]cut[]].*[[](poll|disk|lock|sleep)[]]')" 0 "$polled / 100"
    between "$(ms_through ';XactLockTableWait;')" 1 1e9
    [[ $(stat -fc %T .) != tmpfs ]] || skip "the lock wait shows, but nothing waits for a flush on tmpfs"
    between "$(ms_through '^_start;.*;CommitTransactionCommand;.*;XLogFlush;.*fdatasync;[[]disk[]]')" 1 1e9
    contains "$(prep --by wait 2>/dev/null)" "data/pg_wal/0000"
}

@test "the row lock and the WAL flush show under the functions that cause them" {
    prec --wall -p "$(postmaster)" --children --duration 3s
    shows_lock_and_flush
    contains "$(query '.rows[].command' --by process)" "postgres: "
}

@test "so they do for the server's own user" {
    as_user perf_probe user || skip "an ordinary user may not use perf events here"
    (($(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null || echo 0) == 0)) || skip "Yama forbids attaching"
    as_user prec --wall -p "$(postmaster)" --children --duration 3s
    shows_lock_and_flush
}

@test "attaching to the postmaster alone names --children" {
    run -0 prec -p "$(postmaster)" --duration 300ms
    contains "$output" "add --children"
}
