# What the tests of other languages share.
# shellcheck shell=bash

load ../cli/common
load ../cli/names
load ../cli/stacks

export HERE=$ROOT/tests/languages

setup() {
    common_setup
    needs_dwarf_walker
    needs_perf
}

# Runtimes leave their maps in /tmp.
teardown() {
    if [[ -s pid ]]; then rm -f "/tmp/perf-$(cat pid).map"; fi
    common_teardown
}

# record_runtime PREC_OPTIONS COMMAND...
record_runtime() {
    if [[ -s pid ]]; then rm -f "/tmp/perf-$(cat pid).map"; fi
    # shellcheck disable=SC2016,SC2086 # a script for sh, and a list of options
    record $1 sh -c 'echo $$ >pid; exec "$@"' sh "${@:2}"
}

whole_share() { prep --format json "$@" 2>/dev/null | jq '100 - 100 * .quality.cut_stacks / .events[0].samples'; }

# callers FUNCTION: the functions that call it in any stack, on one line.
callers() {
    prep --format folded 2>/dev/null | sed 's/ [0-9]*$//' |
        awk -F ';' -v name="$1" '{ for (i = 2; i <= NF; i++) if ($i == name) print $(i - 1) }' |
        grep -vxF -e '[cut]' -e '[unknown]' | LC_ALL=C sort -u | paste -sd ' '
}
