#include "recorder/events/names.h"

#include <strings.h>

#define HARDWARE(id) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##id
#define SOFTWARE(id) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##id
#define CACHE(id, operation, result)                                                                         \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##id | PERF_COUNT_HW_CACHE_OP_##operation << 8 |                 \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

/* clang-format off */
const struct generic_event generic_events[] = {
    {"cycles", "cpu-cycles", "cpu_cycles", HARDWARE(CPU_CYCLES), "CPU cycles"},
    {"instructions", NULL, "inst_retired", HARDWARE(INSTRUCTIONS), "instructions completed"},
    {"cache-references", NULL, "l1d_cache", HARDWARE(CACHE_REFERENCES), "cache accesses; the level depends on the CPU"},
    {"cache-misses", NULL, "l1d_cache_refill", HARDWARE(CACHE_MISSES), "cache misses; the level depends on the CPU"},
    {"branches", "branch-instructions", "br_retired", HARDWARE(BRANCH_INSTRUCTIONS), "branches completed"},
    {"branch-misses", NULL, "br_mis_pred", HARDWARE(BRANCH_MISSES), "mispredicted branches"},
    {"bus-cycles", NULL, "bus_cycles", HARDWARE(BUS_CYCLES), "bus cycles"},
    {"stalled-cycles-frontend", "idle-cycles-frontend", "stall_frontend", HARDWARE(STALLED_CYCLES_FRONTEND), "cycles with no instruction to issue"},
    {"stalled-cycles-backend", "idle-cycles-backend", "stall_backend", HARDWARE(STALLED_CYCLES_BACKEND), "cycles spent waiting for data or a free unit"},
    {"ref-cycles", NULL, NULL, HARDWARE(REF_CPU_CYCLES), "cycles at the CPU's nominal speed"},

    {"L1-dcache-loads", NULL, "l1d_cache", CACHE(L1D, READ, ACCESS), "level 1 data cache reads"},
    {"L1-dcache-load-misses", NULL, "l1d_cache_refill", CACHE(L1D, READ, MISS), "level 1 data cache read misses"},
    {"L1-dcache-stores", NULL, NULL, CACHE(L1D, WRITE, ACCESS), "level 1 data cache writes"},
    {"L1-dcache-store-misses", NULL, NULL, CACHE(L1D, WRITE, MISS), "level 1 data cache write misses"},
    {"L1-dcache-prefetches", NULL, NULL, CACHE(L1D, PREFETCH, ACCESS), "level 1 data cache prefetches"},
    {"L1-dcache-prefetch-misses", NULL, NULL, CACHE(L1D, PREFETCH, MISS), "level 1 data cache prefetch misses"},
    {"L1-icache-loads", NULL, "l1i_cache", CACHE(L1I, READ, ACCESS), "level 1 instruction cache reads"},
    {"L1-icache-load-misses", "L1-icache-misses", "l1i_cache_refill", CACHE(L1I, READ, MISS), "level 1 instruction cache misses"},
    {"L1-icache-prefetches", NULL, NULL, CACHE(L1I, PREFETCH, ACCESS), "level 1 instruction cache prefetches"},
    {"L1-icache-prefetch-misses", NULL, NULL, CACHE(L1I, PREFETCH, MISS), "level 1 instruction cache prefetch misses"},
    {"LLC-loads", NULL, "ll_cache_rd", CACHE(LL, READ, ACCESS), "last level cache reads"},
    {"LLC-load-misses", NULL, "ll_cache_miss_rd", CACHE(LL, READ, MISS), "last level cache read misses"},
    {"LLC-stores", NULL, NULL, CACHE(LL, WRITE, ACCESS), "last level cache writes"},
    {"LLC-store-misses", NULL, NULL, CACHE(LL, WRITE, MISS), "last level cache write misses"},
    {"LLC-prefetches", NULL, NULL, CACHE(LL, PREFETCH, ACCESS), "last level cache prefetches"},
    {"LLC-prefetch-misses", NULL, NULL, CACHE(LL, PREFETCH, MISS), "last level cache prefetch misses"},
    {"dTLB-loads", NULL, "l1d_tlb", CACHE(DTLB, READ, ACCESS), "data TLB reads"},
    {"dTLB-load-misses", NULL, "l1d_tlb_refill", CACHE(DTLB, READ, MISS), "data TLB read misses"},
    {"dTLB-stores", NULL, NULL, CACHE(DTLB, WRITE, ACCESS), "data TLB writes"},
    {"dTLB-store-misses", NULL, NULL, CACHE(DTLB, WRITE, MISS), "data TLB write misses"},
    {"dTLB-prefetches", NULL, NULL, CACHE(DTLB, PREFETCH, ACCESS), "data TLB prefetches"},
    {"dTLB-prefetch-misses", NULL, NULL, CACHE(DTLB, PREFETCH, MISS), "data TLB prefetch misses"},
    {"iTLB-loads", NULL, "l1i_tlb", CACHE(ITLB, READ, ACCESS), "instruction TLB reads"},
    {"iTLB-load-misses", NULL, "l1i_tlb_refill", CACHE(ITLB, READ, MISS), "instruction TLB misses"},
    {"branch-loads", NULL, "br_pred", CACHE(BPU, READ, ACCESS), "branch predictor reads"},
    {"branch-load-misses", NULL, "br_mis_pred", CACHE(BPU, READ, MISS), "branch predictor misses"},
    {"node-loads", NULL, NULL, CACHE(NODE, READ, ACCESS), "reads from memory"},
    {"node-load-misses", NULL, NULL, CACHE(NODE, READ, MISS), "reads from another NUMA node's memory"},
    {"node-stores", NULL, NULL, CACHE(NODE, WRITE, ACCESS), "writes to memory"},
    {"node-store-misses", NULL, NULL, CACHE(NODE, WRITE, MISS), "writes to another NUMA node's memory"},
    {"node-prefetches", NULL, NULL, CACHE(NODE, PREFETCH, ACCESS), "prefetches from memory"},
    {"node-prefetch-misses", NULL, NULL, CACHE(NODE, PREFETCH, MISS), "prefetches from another NUMA node's memory"},

    {"cpu-clock", NULL, NULL, SOFTWARE(CPU_CLOCK), "CPU time"},
    {"task-clock", NULL, NULL, SOFTWARE(TASK_CLOCK), "CPU time"},
    {"page-faults", "faults", NULL, SOFTWARE(PAGE_FAULTS), "page faults"},
    {"minor-faults", NULL, NULL, SOFTWARE(PAGE_FAULTS_MIN), "page faults served from memory"},
    {"major-faults", NULL, NULL, SOFTWARE(PAGE_FAULTS_MAJ), "page faults that waited for a disk"},
    {"context-switches", "cs", NULL, SOFTWARE(CONTEXT_SWITCHES), "context switches"},
    {"cpu-migrations", "migrations", NULL, SOFTWARE(CPU_MIGRATIONS), "moves to another CPU"},
    {"alignment-faults", NULL, NULL, SOFTWARE(ALIGNMENT_FAULTS), "unaligned accesses that the kernel fixed up"},
    {"emulation-faults", NULL, NULL, SOFTWARE(EMULATION_FAULTS), "instructions that the kernel emulated"},
    {0},
};

/* The generic cache-misses counts the last level on Intel, but level 2 on AMD and level 1 on ARM, so names
 * that state a level cannot just stand for it. AMD counts level 3 outside its cores. */
#define BY_VENDOR(other, intel, amd, arm) {[VENDOR_OTHER] = (other), [VENDOR_INTEL] = (intel), [VENDOR_AMD] = (amd), [VENDOR_ARM] = (arm)}
#define L1D_MISSES BY_VENDOR("L1-dcache-load-misses", "L1D:REPLACEMENT L1D:REPL L1-dcache-load-misses", "L1-dcache-load-misses", "L1D_CACHE_REFILL L1-dcache-load-misses")
#define L2_MISSES BY_VENDOR("", "L2_RQSTS:MISS L2_RQSTS:ALL_DEMAND_MISS", "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS:LS_RD_BLK_C:IC_FILL_MISS L2_CACHE_MISS:INSTRUCTIONS:DATA", "L2D_CACHE_REFILL")

const struct portable_event portable_events[] = {
    {"CPU_CYCLES", "cycles", 0, {0}, "CPU cycles"},
    {"CPU_CLK_UNHALTED", "cycles", 0, {0}, "CPU cycles"},
    {"UNHALTED_REFERENCE_CYCLES", "ref-cycles", 0x01, {0}, "cycles at the CPU's nominal speed"},
    {"INST_RETIRED", "instructions", 0, {0}, "instructions completed"},
    {"RETIRED_INSTRUCTIONS", "instructions", 0, {0}, "instructions completed"},
    {"BR_INST_RETIRED", "branches", 0, {0}, "branches completed"},
    {"BR_MISS_PRED_RETIRED", "branch-misses", 0, {0}, "mispredicted branches"},
    {"BR_MIS_PRED", "branch-misses", 0, {0}, "mispredicted branches"},
    {"LLC_REFS", "cache-references", 0x4f, BY_VENDOR("", NULL, "", "LL_CACHE LL_CACHE_RD"), "last level cache accesses"},
    {"LLC_MISSES", "cache-misses", 0x41, BY_VENDOR("", NULL, "", "LL_CACHE_MISS LL_CACHE_MISS_RD"), "last level cache misses"},
    {"L1D_CACHE", "L1-dcache-loads", 0, {0}, "level 1 data cache accesses"},
    {"L1D_CACHE_REFILL", "L1-dcache-misses", 0, L1D_MISSES, "level 1 data cache misses"},
    {"L1-dcache-misses", "L1-dcache-misses", 0, L1D_MISSES, "level 1 data cache misses"},
    {"L1I_CACHE_REFILL", "L1-icache-load-misses", 0, {0}, "level 1 instruction cache misses"},
    {"L2D_CACHE_REFILL", NULL, 0, L2_MISSES, "level 2 cache misses"},
    {"PAPI_TOT_CYC", "cycles", 0, {0}, "CPU cycles"},
    {"PAPI_REF_CYC", "ref-cycles", 0, {0}, "cycles at the CPU's nominal speed"},
    {"PAPI_TOT_INS", "instructions", 0, {0}, "instructions completed"},
    {"PAPI_BR_INS", "branches", 0, {0}, "branches completed"},
    {"PAPI_BR_MSP", "branch-misses", 0, {0}, "mispredicted branches"},
    {"PAPI_L1_DCM", "L1-dcache-misses", 0, L1D_MISSES, "level 1 data cache misses"},
    {"PAPI_L1_ICM", "L1-icache-load-misses", 0, {0}, "level 1 instruction cache misses"},
    {"PAPI_L2_TCM", NULL, 0, L2_MISSES, "level 2 cache misses"},
    {"PAPI_L3_TCM", "cache-misses", 0, BY_VENDOR("", NULL, "", "L3D_CACHE_REFILL"), "level 3 cache misses"},
    {"PAPI_TLB_DM", "dTLB-load-misses", 0, {0}, "data TLB misses"},
    {"PAPI_TLB_IM", "iTLB-load-misses", 0, {0}, "instruction TLB misses"},
    {0},
};
/* clang-format on */

const struct generic_event *generic_event_find(const char *name)
{
    for (const struct generic_event *row = generic_events; row->name; row++)
        if (strcasecmp(name, row->name) == 0 || (row->synonym && strcasecmp(name, row->synonym) == 0))
            return row;
    return NULL;
}

const struct portable_event *portable_event_find(const char *name)
{
    for (const struct portable_event *row = portable_events; row->name; row++)
        if (strcasecmp(name, row->name) == 0)
            return row;
    return NULL;
}
