# Runs in the guest that has no PMU, at Debian's own perf_event_paranoid of 3, and with Ubuntu's Yama.
# shellcheck shell=sh source-path=SCRIPTDIR
. ./steps.sh

step fallback 'prec ./matmul >/dev/null && prep -l --format json ./matmul'
step check 'prec --check'
step count 'pcount -o - --format json ./loops'

set_kernel yama/ptrace_scope 1
user_step refused 'prec -e cpu-clock ../matmul'
user_step refused_system 'prec -s ../matmul'
user_step user_check 'prec --check'
user_step traced 'prec ../matmul >/dev/null && prep -l --format json ../matmul'
user_step traced_lines 'pannotate --source --format json -d /work'
user_step traced_split 'prec ../split 10000 && prep -l --format json'
user_step traced_stacks 'prec -g ../loops && prep --format folded'
user_step user_deep 'prec --check=deep'
# shellcheck disable=SC2016 # for the step's shell
user_step yama 'sleep 100 & prec -p $! --duration 100ms; status=$?; kill $!; exit $status'

set_kernel perf_event_paranoid 2
set_kernel perf_event_mlock_kb 68
user_step locked 'ulimit -l 0 && prec --check'
