#include "recorder/import/memory_access.h"

/* Values of mem_lvl_num that the oldest kernel headers that we build with lack. */
enum {
    NUMBER_CXL = 0x09,
    NUMBER_IO = 0x0a,
};

static const struct level_code {
    uint16_t flags; /* of the older field, mem_lvl */
    uint8_t number;
    enum memory_level local, remote;
} level_codes[] = {
    {PERF_MEM_LVL_L1, PERF_MEM_LVLNUM_L1, LEVEL_L1, LEVEL_REMOTE_CACHE},
    {PERF_MEM_LVL_LFB, PERF_MEM_LVLNUM_LFB, LEVEL_FILL_BUFFER, LEVEL_REMOTE_CACHE},
    {PERF_MEM_LVL_L2, PERF_MEM_LVLNUM_L2, LEVEL_L2, LEVEL_REMOTE_CACHE},
    {PERF_MEM_LVL_L3, PERF_MEM_LVLNUM_L3, LEVEL_L3, LEVEL_REMOTE_CACHE},
    {PERF_MEM_LVL_LOC_RAM, PERF_MEM_LVLNUM_RAM, LEVEL_RAM, LEVEL_REMOTE_RAM},
    {PERF_MEM_LVL_IO, NUMBER_IO, LEVEL_IO, LEVEL_IO},
    {PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2, 0, LEVEL_REMOTE_RAM, LEVEL_REMOTE_RAM},
    {PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2, 0, LEVEL_REMOTE_CACHE, LEVEL_REMOTE_CACHE},
    {0, PERF_MEM_LVLNUM_L4, LEVEL_OTHER_CACHE, LEVEL_REMOTE_CACHE},
    {0, PERF_MEM_LVLNUM_ANY_CACHE, LEVEL_OTHER_CACHE, LEVEL_REMOTE_CACHE},
    {0, PERF_MEM_LVLNUM_PMEM, LEVEL_RAM, LEVEL_REMOTE_RAM},
    {0, NUMBER_CXL, LEVEL_RAM, LEVEL_REMOTE_RAM},
};

static enum memory_level level_of(union perf_mem_data_src source)
{
    /* A miss says where the data was not. */
    if ((source.mem_lvl & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) == PERF_MEM_LVL_MISS)
        return LEVEL_UNKNOWN;
    for (size_t i = 0; source.mem_lvl_num && i < COUNT_OF(level_codes); i++)
        if (level_codes[i].number == source.mem_lvl_num)
            return source.mem_remote ? level_codes[i].remote : level_codes[i].local;
    for (size_t i = 0; i < COUNT_OF(level_codes); i++)
        if (level_codes[i].flags & source.mem_lvl)
            return level_codes[i].local;
    return LEVEL_UNKNOWN;
}

struct raw_access memory_access_of(const struct sample_details *details)
{
    return (struct raw_access){.address = details->data_address,
                               .latency_cycles =
                                   details->latency < UINT32_MAX ? (uint32_t)details->latency : UINT32_MAX,
                               .level = level_of((union perf_mem_data_src){.val = details->data_source})};
}
