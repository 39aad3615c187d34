# Runs in the guest that has 16 CPUs, mostly as an ordinary user with the limits of a stock Ubuntu or Fedora.
# shellcheck shell=sh source-path=SCRIPTDIR
# shellcheck disable=SC2016 # steps are expanded by their own shells
. ./steps.sh

set_kernel perf_event_paranoid 2
set_kernel yama/ptrace_scope 1
# shellcheck disable=SC3045 # BusyBox has it
ulimit -l 8192

user_step stacks 'prec -g taskset -c 11 ../loops && prep --format folded'
step replay './replay 16 4000 sh -c "./loops; ./matmul >/dev/null"'
for way in serial spread; do
    step $way "prep --format folded $way.prec && echo 'file bytes' \$(wc -c <$way.prec) 0"
done
user_step attach 'sh -c "while :; do :; done" & prec -p $! --duration 100ms; kill $!; prep --format json'

# Only root can switch a CPU, so commands ask for that through a pipe: `switch_cpu STATE` returns when it is done.
mkfifo -m 666 /tmp/ask /tmp/answer
printf '#!/bin/sh\necho $1 >/tmp/ask; cat /tmp/answer\n' >/bin/switch_cpu
chmod 755 /bin/switch_cpu
while state=$(cat /tmp/ask); do
    echo "$state" >/sys/devices/system/cpu/cpu15/online
    : >/tmp/answer
done &
switcher=$!

# The guest's clock counts instructions, so a sleep is no race: prec looks for returned CPUs five times in it.
# The short commands make prec switch to dense sampling and back. Where CPUs take turns on one clock, a switch can
# leave a gap of many milliseconds, so a program that is not judged runs first.
cp loops before
cp loops after
cat >there_and_back <<'SCRIPT'
taskset -c 15 /work/before
switch_cpu 0
switch_cpu 1
sleep 0.5
taskset -c 3 /work/loops
taskset -c 15 /work/after
SCRIPT
user_step user_hotplug 'prec sh ../there_and_back && prep --by process --format json cpu:15'
step system_hotplug 'prec -s -e cpu-clock sh there_and_back && prep --by process --format json cpu:15'
step count_hotplug 'pcount -o - --format csv -s -c -e cpu-clock sh there_and_back'

switch_cpu 0
user_step late 'prec sh -c "switch_cpu 1; taskset -c 15 ../loops" && prep --format json'
kill $switcher
