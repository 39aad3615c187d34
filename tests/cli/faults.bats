#!/usr/bin/env bats
# Damaged and mistaken input to prep and pannotate. The unit tests try every byte; these check what a user sees.

load common

made_up() {
    synthesize "$1" <<'END'
sample 300 hot
run
sample 100 cold
END
}

# flip FILE OFFSET
flip() {
    local byte
    byte=$(od -An -tu1 -j "$2" -N1 "$1")
    printf %b "\\0$(printf %o $((byte ^ 4)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# Either a refusal, or a report that admits to what it lacks.
expect_honest() {
    run --separate-stderr prep -l --format json "$1"
    contains "$stderr" "$1"
    if ((status)); then
        equals "$status" 1
    else
        equals "$(jq '.quality | (.complete | not) and (.warnings | length > 0)' <<<"$output")" true
    fi
}

@test "a missing, empty or foreign file is refused with the cause, by both tools" {
    : >empty.prec
    echo 'some notes' >notes.txt
    printf 'PERFILE2%100s' '' >perf.data
    mkdir -p oprofile_data/samples/current folder.prec
    mkfifo pipe.prec
    printf '#!/bin/sh\n' >run.sh
    for tool in prep pannotate; do
        while IFS='|' read -r arguments cause; do
            # shellcheck disable=SC2086
            run -1 --separate-stderr "$tool" $arguments
            equals "$output" ''
            contains "$stderr" "$cause"
        done <<'END'
|prec_data/current.prec does not exist (perf.data is perf's
gone.prec|gone.prec does not exist
session:previous|no previous recording
empty.prec|it is empty
notes.txt|not a prec recording
perf.data|perf report
oprofile_data|OProfile's samples
--session-dir oprofile_data|OProfile's samples
folder.prec|is a folder
pipe.prec|not a regular file
./run.sh|it is a script
END
    done
}

@test "a recording that may not be read says whose it is to share" {
    made_up secret.prec
    chmod 0 secret.prec
    run -1 as_user prep secret.prec
    contains "$output" 'Permission denied'
}

@test "a cut recording gives its whole blocks and a warning" {
    made_up whole.prec
    size=$(stat -c %s whole.prec)
    head -c $((size - 1)) whole.prec >cut.prec
    run -0 --separate-stderr prep -l --format json cut.prec
    equals "$(jq -c '[.rows[].symbol, .events[0].samples, .quality.complete]' <<<"$output")" '["hot",300,false]'
    contains "$stderr" 'cut off or damaged'
    for ((length = 1; length < size; length += 23)); do
        head -c "$length" whole.prec >cut.prec
        expect_honest cut.prec
    done
}

@test "a flipped bit is never a silently different number" {
    made_up whole.prec
    for ((offset = 0; offset < $(stat -c %s whole.prec); offset += 19)); do
        cp whole.prec flipped.prec
        flip flipped.prec "$offset"
        expect_honest flipped.prec
    done
}

@test "a newer format is refused by its version" {
    made_up new.prec
    flip new.prec 8
    run -1 prep new.prec
    contains "$output" 'format version 5.1'
    contains "$output" 'Use a newer prec'
}

@test "a cut archive is refused" {
    made_up whole.prec
    prep --archive - whole.prec | head -c -10 >cut.archive
    run -1 prep cut.archive
    contains "$output" 'the archive is cut off or damaged'
}

@test "a huge file is refused by its first bytes, under a cap on memory" {
    ! is_sanitized || skip "sanitizers need more address space than the cap"
    truncate -s 200G huge.prec || skip "this file system has no large sparse files"
    run -1 bash -c 'ulimit -v 200000 -t 5; prep huge.prec'
    contains "$output" 'not a prec recording'
    made_up huge.prec
    truncate -s 200G huge.prec
    run -0 bash -c 'ulimit -v 200000 -t 5; prep -l huge.prec'
    contains "$output" 'hot'
    contains "$output" 'damaged'
}

@test "a full disk under a report is an error" {
    made_up whole.prec
    run -1 bash -c 'prep -l whole.prec >/dev/full'
    contains "$output" 'No space left on device'
    run -1 bash -c 'prep --archive - whole.prec >/dev/full'
    contains "$output" 'No space left on device'
}

@test "running out of memory is named, wherever it happens" {
    ! is_sanitized || skip "sanitizers need more address space than the cap"
    workload spin
    prec -g ./spin 50
    local kibibytes failures=0
    for kibibytes in 16000 24000 32000 40000 48000 56000; do
        run bash -c "ulimit -c 0 -v $kibibytes; exec prep --format html -o page.html"
        # Under 127 the loader has said what it could not map.
        ((status != 0 && status != 127)) || continue
        contains "$output" "limited to $kibibytes KiB. Raise ulimit -v"
        failures=$((failures + 1))
    done
    ((failures)) || skip "the page fits in 16 MB here, where libc has no debug info"
}

@test "a recording that could not be written says that, and does not call the command idle" {
    workload split
    # The limit lets the header through, and no sample.
    prec -o empty.prec --delay 1h true
    run -125 prlimit --fsize="$(stat -c %s empty.prec)" prec -g -o cut.prec ./split 300
    contains "$output" 'File too large'
    run -0 prep cut.prec
    contains "$output" 'could not write'
    lacks "$output" 'CPU time in'
}

@test "running out of descriptors is named, and not blamed on setuid" {
    ! is_sanitized || skip "sanitizers need descriptors of their own"
    workload spin
    local limit said=''
    for limit in 10 12 14 16 18; do
        rm -rf prec_data
        said+=$(prlimit --nofile="$limit" prec -e ptrace-clock sh -c './spin 20; ./spin 20' 2>&1 3>&- 4>&-; prep 2>&1 || true)
    done
    contains "$said" 'ptrace-clock missed some samples: too many open files'
    lacks "$said" setuid
}
