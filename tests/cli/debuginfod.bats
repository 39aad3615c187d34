#!/usr/bin/env bats
# Debug information from a server that each test starts, reached on loopback, with a cache of its own.

load common
load names

setup() {
    common_setup
    needs python3
    export DEBUGINFOD_CACHE_PATH=$PWD/cache no_proxy=127.0.0.1
    mkdir served
}

# mock silent|FILE: a server that never answers, or gives that file for everything.
mock() {
    start python3 "$NAMES/server.py" "$1"
    eventually test -s port
    DEBUGINFOD_URLS=http://127.0.0.1:$(cat port)
    export DEBUGINFOD_URLS
}

stripped_recording() {
    build gcc -g
    split_off
    mv program.debug served
    record ./program
}

# private_network: makes a network with only loopback, and the command prefix INSIDE, which enters it.
private_network() {
    needs unshare nsenter ip
    local make=(unshare --net) enter=(nsenter --net) refusal
    if ((EUID != 0)); then
        make+=(--map-root-user)
        enter+=(--user --preserve-credentials)
    fi
    refusal=$("${make[@]}" ip link set lo up 2>&1) || skip "no private network can be made: $refusal"
    start "${make[@]}" sh -c 'ip link set lo up && touch network_is_up && exec sleep 600'
    INSIDE=("${enter[@]}" --target "$!")
    eventually test -e network_is_up
}

# is_ready BUILD_ID: whether the debuginfod in the private network has scanned that file.
is_ready() {
    "${INSIDE[@]}" python3 -c 'import sys, urllib.request as r; r.urlopen(sys.argv[1])' \
        "$DEBUGINFOD_URLS/buildid/$1/debuginfo" 2>/dev/null
}

@test "debuginfod: a debug file and its dwz file are fetched, and then come from the cache" {
    needs debuginfod dwz
    private_network
    build gcc -g
    cp program twin
    dwz -m served/shared.debug -M /nowhere/shared.debug program twin
    split_off
    mv program.debug served
    record ./program
    between "$(unnamed_share)" 90 100

    # debuginfod listens on every interface, so it and its clients are given only loopback.
    start "${INSIDE[@]}" debuginfod -p 8002 -d server.sqlite -F served 2>server.log
    server=$!
    # shellcheck disable=SC2120,SC2317,SC2329 # expect_profile calls it
    prep() { "${INSIDE[@]}" prep "$@"; }
    export DEBUGINFOD_URLS=http://127.0.0.1:8002
    eventually is_ready "$(build_id program)"
    eventually is_ready "$(build_id served/shared.debug)"
    expect_profile
    kill -KILL "$server"
    expect_profile
}

@test "debuginfod: a report without names asks for nothing" {
    stripped_recording
    mock served/program.debug
    expect_profile
    contains "$(cat requests)" "$(build_id program)"
    rm -r cache requests
    prep >/dev/null
    [[ ! -e requests ]]
}

@test "debuginfod: a file of another build is refused" {
    stripped_recording
    gcc -O2 -g -Dfar_outer=impostor -o other "$NAMES/main.c" "$NAMES/far.c"
    mock other
    contains "$(warnings)" "does not belong"
    between "$(unnamed_share)" 90 100
}

@test "debuginfod: a silent server times out, and the report is made without it" {
    stripped_recording
    mock silent
    contains "$(DEBUGINFOD_TIMEOUT=1 warnings)" "from debuginfod: it timed out"
}
