# What the tests of the emulated board share: one boot for each file, and ways to read what its steps left.
#
# To add a job, write NAME_job.sh, which runs in the guest and uses steps.sh, and NAME.bats, which judges what the
# steps left. Its setup_file calls cross_build for each program of its own, and then boot_with.
# shellcheck shell=bash source-path=SCRIPTDIR
# shellcheck source=tests/cli/common.bash
source "$BATS_TEST_DIRNAME/../cli/common.bash"

JOB=$BATS_FILE_TMPDIR/job

# cross_build NAME SOURCE [FLAG...]: builds a program for the guest's /work.
cross_build() {
    mkdir -p "$JOB/bin"
    (cd "$JOB/bin" && aarch64-linux-gnu-gcc --sysroot="$("$ROOT/tests/vm/fetch" arm64)" -O2 -g -pthread \
        -D_GNU_SOURCE -fdebug-prefix-map="$JOB/bin=/work" -o "$@")
}

# boot_with JOB_SCRIPT [QEMU OPTION...]
boot_with() {
    mkdir -p "$JOB/bin"
    cp "$ROOT/tests/vm/$1" "$JOB/job.sh"
    cp "$ROOT"/{examples/matmul.c,tests/vm/steps.sh,tests/cli/sysfs.bash} "$JOB/bin/"
    cross_build matmul matmul.c -DN=256
    cross_build loops "$ROOT/tests/vm/loops.c"
    cross_build split "$ROOT/tests/workloads/split.c"
    cross_build regions "$ROOT/tests/workloads/regions.c" -O0 -I"$PREC_BUILD/arm64/include" \
        "$PREC_BUILD/arm64/lib/libprec.a"
    cp -r "$PREC_BUILD/armhf/bin" "$JOB/bin/armhf"
    arm-linux-gnueabihf-gcc --sysroot="$("$ROOT/tests/vm/fetch" armhf)" -O2 -g -o "$JOB/bin/armhf/loops" \
        "$ROOT/tests/vm/loops.c"
    "$ROOT/tests/vm/boot" "$JOB" "${@:2}"
}

# outcome STEP [STATUS]: checks the step's exit status, and puts its stdout in $out and its stderr in $err.
outcome() {
    out=$(cat "$JOB/$1.out")
    err=$(cat "$JOB/$1.err")
    [[ $(cat "$JOB/$1.status") == "${2:-0}" ]] || fail "step $1 ended with $(cat "$JOB/$1.status"): $err"$'\n'"$out"
}

value() { jq -c "$1" <<<"$out"; }
percent_in() { value "[.rows[] | select(.symbol == \"$1\").percent[0]] | add // 0"; }
samples_in() { value ".rows[] | select(.symbol == \"$1\").samples[0]"; }
hottest_line() { value '.rows | max_by(.weight[0]).text'; }

# The percentage of folded stacks that hold those frames in a row.
percent_through() {
    awk -v frames=";$1" '{ all += $NF } index($0, frames) && !/^\[cut\]/ { some += $NF } END { print 100 * some / all }' <<<"$out"
}
