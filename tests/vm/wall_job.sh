# Runs prec --wall in the guest: as root, and as an ordinary user with perf events and without.
# shellcheck shell=sh source-path=SCRIPTDIR
. ./steps.sh

report='>truth && cat truth && prep --format folded --idle'
step root "prec --wall ./waiting turns 50 4 20 $report"
user_step polled "prec --wall ../waiting turns 200 2 5 $report"
set_kernel perf_event_paranoid 2
user_step user "prec --wall ../waiting_O0 turns 50 4 20 $report"

./waiting deadlock 0 &
until [ -e ready ]; do sleep 1; done
step deadlock "prec --wall -p $! --duration 2s && prep --by wait"
kill $!

step narrow 'prec --wall ./waiting_32 deep 500 1 && prep --format folded'

# Under Yama, a user may read only descendants. This orphan is one only because prec adopts it.
set_kernel yama/ptrace_scope 1
user_step orphan 'prec --wall sh -c "( (sleep 1; exec ../waiting deep 1000 1) &) | cat" && prep --format folded --idle'
