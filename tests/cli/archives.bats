#!/usr/bin/env bats
# Archives, and several recordings read as one.

load common

views() {
    prep "$@"
    prep -l "$@"
    prep -l --inline=none "$@"
    prep --lines "$@"
    prep --tree "$@"
    pannotate --source ./matmul "$@"
    pannotate --source --assembly ./matmul "$@"
}

@test "an archive gives the same reports with no binary or source at hand" {
    mkdir board laptop
    cd board
    example
    prec -g ./matmul
    views prec_data/current.prec | grep -v 'Command line' >../before
    prep --archive - >../laptop/run.archive
    cd ../laptop
    rm -r ../board
    views run.archive | grep -v 'Command line' >../after
    diff ../before ../after
    grep -qF 'c[i][j] += a[i][k] * b[k][j];' ../after
    prep --archive again.archive run.archive
    views again.archive | grep -v 'Command line' | diff ../before -
}

@test "an archive refuses a selection rather than hold more than was asked" {
    synthesize one.prec <<<'sample 300 hot'
    run -1 prep --archive out.archive one.prec tid:10
    contains "$output" 'whole recordings'
    [[ ! -e out.archive ]]
}

@test "recordings are merged by build-id, whatever the binary was called" {
    workload spin
    mkdir elsewhere
    cp spin elsewhere/renamed
    prec -o one.prec ./spin 100
    prec -o two.prec elsewhere/renamed 100
    rm -r one.prec.images spin elsewhere
    count() { prep -l --format json "$@" | jq -c '[.rows[] | select(.symbol == "spin") | .samples[0]]'; }
    prep --archive both.archive one.prec two.prec
    merged=$(count one.prec two.prec)
    equals "$(jq length <<<"$merged")" 1
    between "$(jq add <<<"$merged") / $(count two.prec | jq add)" 1.6 2.4
    equals "$(count both.archive)" "$merged"
    equals "$(count one.prec two.prec one.prec)" "$merged"
}

@test "more recordings can be merged than the soft limit on open files" {
    workload spin
    prec -o one.prec ./spin 30
    for rank in {1..80}; do
        cp one.prec "rank$rank.prec"
    done
    samples() { prep --format json "$@" | jq '.events[0].samples'; }
    equals "$(ulimit -Sn 64 && samples rank*.prec)" "$((80 * $(samples one.prec)))"
    run -1 bash -c 'ulimit -n 64 && prep rank*.prec'
    contains "$output" "Raise ulimit -Hn"
}

@test "an archive is for its owner alone, like the recording" {
    synthesize one.prec <<<'sample 300 hot'
    (umask 022 && prep --archive out.archive one.prec)
    equals "$(stat -c %a out.archive)" 600
}

@test "an archive of a recording in progress says so, and stays as it was" {
    workload spin
    start prec -o live.prec ./spin 60000
    has_samples() { [[ $(prep --format json live.prec 2>/dev/null | jq '.events[0].samples > 50') == true ]]; }
    eventually has_samples
    prep --archive live.archive live.prec
    kill "$!"
    wait "$!" || true
    prep --archive again.archive live.archive
    for archive in live.archive again.archive; do
        run -0 prep -l "$archive"
        contains "$output" 'was archived while it was still being recorded'
        lacks "$output" killed
        lacks "$output" damaged
        between "$(share spin "$archive")" 50 100
    done
}
