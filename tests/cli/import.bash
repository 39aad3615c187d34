# What the tests of prec --import share.
# shellcheck shell=bash

# perf's cache of binaries is in the home folder.
setup() {
    common_setup
    mkdir home
    export HOME=$PWD/home
}

# made_up: runs the Python on stdin, which has perf_data.py's names and an empty PerfData, p.
made_up() {
    needs python3
    PYTHONPATH=$ROOT/tests/cli python3 -B -c "from perf_data import *; p = PerfData()
$(cat)"
}

# report FILTER [PREP ARGUMENT...]: the report as JSON, through jq.
report() {
    prep --format json "${@:2}" 2>/dev/null | jq -cr "$1"
}

# images [PREP ARGUMENT...]: each image with the samples of each event, as in "app=3,1 libc.so.6=0,2".
images() {
    report '[.rows[] | "\(.image | split("/")[-1])=\(.samples | map(tostring) | join(","))"] | sort | join(" ")' \
        --merge lib "$@"
}

# functions [PREP ARGUMENT...]: likewise, for the first event.
functions() {
    report '[.rows[] | "\(.symbol)=\(.samples[0])"] | sort | join(" ")' -l --inline=none "$@"
}

build_id_of() { readelf -n "$1" | sed -n 's/.*Build ID: //p'; }

# cache_folder BUILD_ID: makes the folder where perf keeps that binary, and prints it.
cache_folder() {
    mkdir -p "$HOME/.debug/.build-id/${1:0:2}/${1:2}"
    echo "$HOME/.debug/.build-id/${1:0:2}/${1:2}"
}
