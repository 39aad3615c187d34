# Runs in a guest with two CPUs, as an ordinary user to whom perf_event_open is forbidden.
# shellcheck shell=sh source-path=SCRIPTDIR
. ./steps.sh

user_step ordeal 'cp ../many_calls . && ../ordeal 0 8 200 prec -g'
for mode in huge timeouts sandbox; do
    user_step "${mode}_plain" "../touchy $mode"
    user_step "$mode" "prec -g ../touchy $mode"
done
# When the host holds up the emulator during a stop, the thread can get its CPU back while prec is attached.
user_step debugger_plain '../touchy debugger'
for _ in 1 2 3; do
    user_step debugger 'prec -g ../touchy debugger'
    ! cmp -s /job/debugger.out /job/debugger_plain.out || break
done
user_step mixed 'prec ../crowd mixed 1000 && prep -l --format json'
