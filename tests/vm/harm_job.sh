# Runs in a guest with two CPUs, as an ordinary user to whom perf_event_open is forbidden.
# shellcheck shell=sh source-path=SCRIPTDIR
. ./steps.sh

user_step ordeal 'cp ../many_calls . && ../ordeal 0 8 200 prec -g'
for mode in huge timeouts debugger sandbox; do
    user_step "${mode}_plain" "../touchy $mode"
    user_step "$mode" "prec -g ../touchy $mode"
done
user_step mixed 'prec ../crowd mixed 1000 && prep -l --format json'
