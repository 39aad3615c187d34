#!/usr/bin/env bats
# Event names on CPUs that are not here. The codes are those of Intel's and AMD's event lists and of the Arm
# architecture manual. On x86, config is event | mask << 8 | invert << 23 | counter mask << 24. libpfm4 has
# its ARM tables only when built for ARM, so tests/vm checks those.

load common
load sysfs

encodes() { equals "$(encode_event "$1")" "$2"; }

refuses() {
    run -1 encode_event "$1"
    contains "$output" "$2"
}

force() {
    [[ $(uname -m) == x86_64 ]] || skip "libpfm4 has its x86 tables only on x86"
    export LIBPFM_FORCE_PMU=$1
}

intel() {
    made_up_x86 0000
    made_up_pmu cpu 4 format/event=config:0-7 format/umask=config:8-15 format/inv=config:23 \
        format/cmask=config:24-31 format/ldlat=config1:0-15 events/mem-loads=event=0xcd,umask=0x1,ldlat=3
}

amd() {
    made_up_x86 0002
    made_up_pmu cpu 4 format/event=config:0-7,32-35 format/umask=config:8-15
}

big_little() {
    local common=(format/event=config:0-15 events/cpu_cycles=event=0x0011 events/inst_retired=event=0x0008
        events/l1d_cache_refill=event=0x0003 events/l2d_cache_refill=event=0x0017 events/br_mis_pred=event=0x0010)
    made_up_pmu armv8_cortex_a55 8 cpus=0-3 "${common[@]}"
    made_up_pmu armv8_cortex_a76 9 cpus=4-7 "${common[@]}" events/l3d_cache_refill=event=0x002a
}

@test "generic and raw names, in any letter case" {
    intel
    encodes cycles 'type 0, config 0x0'
    encodes Cache-Misses:10000 'type 0, config 0x3'
    encodes l1-DCACHE-load-misses 'type 3, config 0x10000'
    encodes LLC-store-misses 'type 3, config 0x10102'
    encodes FAULTS 'type 1, config 0x2'
    encodes r412e 'type 4, config 0x412e'
    encodes R0x1A8:u 'type 4, config 0x1a8'
}

@test "sysfs names and fields" {
    intel
    encodes MEM-LOADS 'cpu: type 4, config 0x1cd, config1 0x3'
    encodes cpu/mem-loads,ldlat=30/pp 'cpu: type 4, config 0x1cd, config1 0x1e'
    encodes CPU/Event=0xc0,umask=1,inv,cmask=16/:5000 'cpu: type 4, config 0x108001c0'
    encodes cpu/config=0x1234,config2=5/ 'cpu: type 4, config 0x1234, config2 0x5'
    refuses cpu/event=0x100/ 'does not fit in 8 bits'
    refuses cpu/evnt=1/ 'Its fields are: cmask event inv ldlat umask'
    refuses cpu/event=zz/ "zz"
    refuses gpu/event=1/ "no PMU called 'gpu'"
}

@test "AMD's event number is split over two runs of bits" {
    amd
    encodes cpu/event=0x28f,umask=3/ 'cpu: type 4, config 0x20000038f'
}

@test "Skylake's own names and unit masks" {
    intel
    force skl
    encodes L2_RQSTS:MISS 'type 4, config 0x3f24'
    encodes l2_rqsts.miss 'type 4, config 0x3f24'
    encodes l2_rqsts:200003:0x3f:0:1 'type 4, config 0x3f24'
    encodes skl::MEM_LOAD_RETIRED:100003:L3_MISS 'type 4, config 0x20d1'
    encodes CYCLE_ACTIVITY:STALLS_L3_MISS 'type 4, config 0x60006a3'
    encodes UOPS_ISSUED:ANY:c=1:i=1 'type 4, config 0x180010e'
    encodes FP_ARITH_INST_RETIRED:100003:128B_PACKED_DOUBLE 'type 4, config 0x4c7'
    encodes FP_ARITH_INST_RETIRED:128B_PACKED_DOUBLE 'type 4, config 0x4c7'
    encodes INST_RETIRED:ANY_P 'type 4, config 0xc0'
    refuses L2_RQSTS:MIS 'The unit masks of L2_RQSTS are:'
    contains "$output" ' MISS '
    refuses MEM_LOAD_RETRIED:L3_MISS 'Did you mean MEM_LOAD_RETIRED?'
}

@test "OProfile's and PAPI's names on Intel" {
    intel
    force skl
    encodes CPU_CLK_UNHALTED:100000:0:1:1 'type 0, config 0x0'
    encodes cpu_cycles 'type 0, config 0x0'
    encodes PAPI_TOT_CYC 'type 0, config 0x0'
    encodes INST_RETIRED 'type 0, config 0x1'
    encodes papi_tot_ins 'type 0, config 0x1'
    encodes LLC_MISSES:6000:0x41 'type 0, config 0x3'
    encodes PAPI_L1_DCM 'type 4, config 0x151'
    encodes PAPI_L2_TCM 'type 4, config 0x3f24'
    encodes PAPI_L3_TCM 'type 0, config 0x3'
    encodes PAPI_BR_MSP 'type 0, config 0x5'
}

@test "on every Intel and AMD model that libpfm4 has, a name that states a cache level gets that level or nothing" {
    local generic='type 3, config 0x10000' none='no encoding on this machine' model checked=0
    # Older releases of libpfm4 lack the newest models, and then have no events at all.
    gcc -x c -o knows_model - -lpfm <<'END'
#include <perfmon/pfmlib.h>
int main(void)
{
    pfm_initialize();
    for (int id = 0; id < PFM_PMU_MAX; id++) {
        pfm_pmu_info_t pmu = {.size = sizeof pmu};
        if (pfm_get_pmu_info(id, &pmu) == PFM_SUCCESS && pmu.is_present)
            return 0;
    }
    return 1;
}
END
    levels() {
        local level1=$1 level2=$2 name
        for model in "${@:3}"; do
            force "$model"
            ./knows_model || continue
            checked=$((checked + 1))
            for name in PAPI_L1_DCM L1D_CACHE_REFILL L1-dcache-misses; do encodes "$name" "$level1"; done
            for name in PAPI_L2_TCM L2D_CACHE_REFILL; do encodes "$name" "$level2"; done
        done
    }
    intel
    levels 'type 4, config 0x151' 'type 4, config 0x2724' icl icx spr
    levels 'type 4, config 0x151' 'type 4, config 0x3f24' hsw hsw_ep bdw bdw_ep skl skx clx
    levels 'type 4, config 0x151' 'type 4, config 0xaa24' nhm nhm_ex wsm wsm_dp
    levels 'type 4, config 0x151' "$none" snb snb_ep ivb ivb_ep
    levels "$generic" "$none" netburst netburst_p ppro pii coreduo core atom slm glm tmt knc knl knm ix86arch
    amd
    levels "$generic" 'type 4, config 0x964' amd64_fam17h_zen{1,2} amd64_fam19h_zen{3,4}
    levels "$generic" 'type 4, config 0x37e' amd64_k8_rev{b,c,d,e,f,g} amd64_fam10h_{barcelona,shanghai,istanbul} \
        amd64_fam{11h_turion,12h_llano,14h_bobcat,15h_interlagos}
    levels "$generic" "$none" amd64_k7 amd64_fam16h
    between "$checked" 40 100
}

@test "Zen 2's names, and no last-level event where its cores have none" {
    amd
    force amd64_fam17h_zen2
    encodes RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED 'type 4, config 0xc3'
    encodes RETIRED_FUSED_INSTRUCTIONS 'type 4, config 0x1000000d0'
    encodes PAPI_L2_TCM 'type 4, config 0x964'
    encodes PAPI_L1_DCM 'type 3, config 0x10000'
    encodes PAPI_L3_TCM 'no encoding on this machine'
    encodes LLC_MISSES 'no encoding on this machine'
}

@test "an Intel CPU that libpfm4 does not know keeps the generic equivalents" {
    intel
    force amd64_k7
    encodes PAPI_L1_DCM 'type 3, config 0x10000'
    encodes PAPI_L2_TCM 'no encoding on this machine'
}

@test "a hybrid Intel CPU gets an encoding for each core type" {
    made_up_x86 0000
    made_up_pmu cpu_core 4 cpus=0-7 format/event=config:0-7 format/umask=config:8-15 events/slots=event=0,umask=4
    made_up_pmu cpu_atom 10 cpus=8-15 format/event=config:0-7 format/umask=config:8-15
    encodes cycles 'cpu_atom: type 0, config 0xa00000000; cpu_core: type 0, config 0x400000000'
    encodes LLC-loads 'cpu_atom: type 3, config 0xa00000002; cpu_core: type 3, config 0x400000002'
    encodes r3c 'cpu_atom: type 10, config 0x3c; cpu_core: type 4, config 0x3c'
    encodes cpu/event=0xc0/ 'cpu_atom: type 10, config 0xc0; cpu_core: type 4, config 0xc0'
    encodes cpu_atom/event=0xc0/ 'cpu_atom: type 10, config 0xc0'
    encodes slots 'cpu_core: type 4, config 0x400'
    encodes cpu-clock 'type 1, config 0x0'
}

@test "big.LITTLE gets Arm's architectural codes on each core type" {
    big_little
    both() { encodes "$1" "armv8_cortex_a55: type 8, config $2; armv8_cortex_a76: type 9, config $2"; }
    both cycles 0x11
    both CPU_CYCLES:100003 0x11
    both PAPI_TOT_INS 0x8
    both L1D_CACHE_REFILL:10000 0x3
    both PAPI_L1_DCM 0x3
    both PAPI_L2_TCM 0x17
    both PAPI_BR_MSP 0x10
    encodes PAPI_L3_TCM 'armv8_cortex_a76: type 9, config 0x2a'
}

@test "a core type whose CPUs are all offline is left out" {
    big_little
    made_up_pmu armv8_cortex_a76 9 cpus=
    encodes r11 'type 4, config 0x11'
}

@test "a misspelling gets a suggestion" {
    big_little
    refuses cylces 'Did you mean cycles?'
    refuses cache_misses 'Did you mean cache-misses?'
    refuses PAPI_TOT_CYCLE 'Did you mean PAPI_TOT_CYC?'
    refuses l3d_cache_refil 'Did you mean l3d_cache_refill?'
    refuses flux-capacitor 'See prec --list-events'
    refuses cycles:x "'x' is none of the modifiers"
    refuses cycles:1000:5 'takes no unit mask'
}
