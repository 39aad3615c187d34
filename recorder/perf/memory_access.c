#include "recorder/perf/memory_access.h"

#include "base/text.h"
#include "recorder/unwind/unwinder.h"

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

static bool is_page_fault(const struct event_encoding *encoding)
{
    return encoding->type == PERF_TYPE_SOFTWARE && (encoding->config[0] == PERF_COUNT_SW_PAGE_FAULTS ||
                                                    encoding->config[0] == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                    encoding->config[0] == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* A precise event of a vendor's own may be about memory, which only its samples can show. */
static bool is_memory_event(const struct event *event, const struct event_encoding *encoding)
{
    if (encoding->pmu && strcmp(encoding->pmu, "ibs_op") == 0)
        return true;
    const char *generic = event->generic ?: "";
    return event->kind == KIND_HARDWARE && encoding->precise && !strstr(generic, "cycles") &&
           strcmp(generic, "instructions") != 0 && !text_starts_with(generic, "branch");
}

uint64_t memory_access_sample_type(const struct event *event)
{
    /* The stack pointer tells a thread's stack from other anonymous memory. */
    const uint64_t address = PERF_SAMPLE_ADDR | (unwinder_register_mask() ? PERF_SAMPLE_REGS_USER : 0);
    vector_each(encoding, &event->encodings) {
        if (is_page_fault(encoding))
            return address;
        if (is_memory_event(event, encoding))
            return address | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC;
    }
    return 0;
}

struct raw_access memory_access_of(const struct sample_details *details)
{
    return (struct raw_access){.address = details->data_address,
                               .latency_cycles =
                                   details->latency < UINT32_MAX ? (uint32_t)details->latency : UINT32_MAX,
                               .level = level_of((union perf_mem_data_src){.val = details->data_source})};
}
