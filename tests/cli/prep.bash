# What the tests of prep on made-up recordings share.
# shellcheck shell=bash

export TZ=UTC

# made [NAME] < SCRIPT: the session's recording of that name, by default the current one.
made() {
    mkdir -p prec_data
    rm -f "prec_data/${1:-current}.prec"
    synthesize "prec_data/${1:-current}.prec"
}

# shows ARGUMENT... < EXPECTED: prep succeeds, with exactly that after the CPU and Counted lines.
shows() {
    prep "$@" >actual 2>stderr </dev/null || fail "prep $* failed: $(<stderr)"
    diff -u - <(grep -Ev '^(CPU: |Counted )' actual)
}

# reports PART ARGUMENT...: prints prep's stdout, and fails unless prep succeeded and PART is in it. Assign the result
# to a variable before comparing it, so that two failures or two empty outputs cannot pass as equal.
reports() {
    local report
    report=$(prep "${@:2}" 2>stderr) || fail "prep ${*:2} failed: $(<stderr)" || return
    contains "$report" "$1" && echo "$report"
}

# query FILTER ARGUMENT...: jq's answer on prep's JSON.
query() {
    prep --format json "${@:2}" >actual.json 2>stderr || fail "prep ${*:2} failed: $(<stderr)"
    jq -c "$1" actual.json
}

# refuses STATUS PART ARGUMENT...: prep exits so, with PART in its message and nothing on stdout.
refuses() {
    local status=0
    prep "${@:3}" >actual 2>stderr || status=$?
    equals "$status" "$1"
    contains "$(<stderr)" "$2"
    equals "$(<actual)" ""
}
