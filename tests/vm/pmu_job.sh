# Runs in the guest that has a PMU, where a cycle is an instruction and a nanosecond.
# shellcheck shell=sh source-path=SCRIPTDIR
. ./steps.sh
# shellcheck source=tests/cli/sysfs.bash
. ./sysfs.bash

# The emulated CPUs take turns on one clock, so counts are exact only while there is one.
echo 0 >/sys/devices/system/cpu/cpu1/online

step default 'prec --images-size 0 -o /job/matmul.prec ./matmul'
step functions 'prep -l --format json /job/matmul.prec ./matmul'
step lines 'pannotate --source --format json -d /work /job/matmul.prec'
step period 'prec -e CPU_CYCLES:100003 ./loops && prep -l --format json'
step period_user 'prec -e CPU_CYCLES:100003:0:0:1 ./loops && prep -l --format json'
step stacks 'prec -g ./loops && prep --format folded'
step two_events 'prec -e cycles:100003,instructions:100003 ./loops && prep -l'
step silent 'prec -e L1D_CACHE_REFILL:10000 ./loops'
step missing 'prec -e cache-misses ./loops'
step list 'prec --list-events'
step check 'prec --check'
step deep 'prec --check=deep'
step brood 'prec -F 997 ./brood 400 && prep -l --inline none --format json'
nine=r8,r08,r008,r0008,r00008,r000008,r0000008,r00000008,r000000008
step sampled_in_turns "prec -e $(echo $nine, | sed 's/,/:9000001,/g; s/,$//') ./loops && prep --format json"

step count 'pcount -o - --format json -e instructions:u,cycles:u ./loops'
ten=$(yes instructions:u | head -n 10 | xargs | tr ' ' ,)
step multiplexed "pcount -o - --format json -e $ten ./loops"
step multiplexed_text "pcount -o - -e $ten ./loops"
step refill 'pcount -V -e L1D_CACHE_REFILL ./loops'
names=L1D_CACHE_REFILL,PAPI_L2_TCM,l2d_cache_wb,BUS_ACCESS
step a53_names "pcount -V -e $names true"
step a57_names "LIBPFM_FORCE_PMU=arm_ac57 pcount -V -e $names,L1D_READ_REFILL true"
step n1_names "LIBPFM_FORCE_PMU=arm_n1 pcount -V -e $names,L3D_CACHE_REFILL,PAPI_L3_TCM,LLC_MISSES true"

levels=PAPI_L1_DCM,L1D_CACHE_REFILL,PAPI_L2_TCM,PAPI_L3_TCM,LLC_MISSES,LLC_REFS
aliases() {
    tool=$1
    shift
    for core; do
        echo "LIBPFM_FORCE_PMU=$core $tool -V -e $levels true 2>&1 | sed -n 's/^pcount:/$core/p'"
    done
}
step aliases "$(aliases pcount arm_ac53 arm_ac57 arm_xgene arm_thunderx2 arm_a64fx arm_kunpeng arm_n1 arm_n2 arm_v1 arm_v2
    aliases armhf/pcount arm_1176 arm_ac7 arm_ac8 arm_ac9 arm_ac15 qcom_krait)"

six=$(yes instructions:u | head -n 6 | xargs | tr ' ' ,)
step budget "pcount -o - --format json -e $six sh -c './regions loop'"
step region_read 'pcount -o - --format json -e instructions:u ./regions loop'
set_kernel perf_user_access 1
step region_direct 'pcount -o - --format json -e instructions:u ./regions loop'

step tools32 'armhf/prec -e CPU_CYCLES:100003:u armhf/loops && armhf/prep -l --format json'
step count32 'armhf/pcount -o - --format json -e instructions:u armhf/loops'
step program32 'prec -g armhf/loops && prep -l --format json'

set_kernel perf_event_paranoid 2
user_step user 'prec ../loops && prep -l --format json'

echo 1 >/sys/devices/system/cpu/cpu1/online
both='taskset -c 0 ./loops; taskset -c 1 ./loops'
step system "prec -s sh -c '$both' && prep -l --format json comm:loops"
step system_cpus 'prep --by cpu --format json comm:loops'
step system_count 'pcount -o - --format json -s -c -e instructions:u taskset -c 1 ./loops'

# Reading a file of the host's keeps the 9p modules busy.
step modules "prec sh -c 'for i in \$(seq 200); do cat /job/job.sh; done >/dev/null' && prep -l --format json"

# The one real PMU, presented as two core types.
pmu_type=$(cat /sys/bus/event_source/devices/armv8*/type)
made_up_pmu armv8_big "$pmu_type" cpus=0 events/cpu_cycles=config=0x11
made_up_pmu armv8_little "$pmu_type" cpus=1 events/cpu_cycles=config=0x11
step hybrid "prec sh -c '$both' && prep --by cpu --format json"
