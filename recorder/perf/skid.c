#include "recorder/perf/skid.h"

#include "base/memory.h"
#include "recorder/host/perf_abi.h"
#include "recorder/unwind/architecture.h"

static uint64_t user_address(const struct raw_sample *sample)
{
    for (size_t i = 0; i + 1 < sample->chain_count; i++)
        if (sample->chain[i] == (uint64_t)PERF_CONTEXT_USER)
            return sample->chain[i + 1];
    if (HAS_DWARF_WALKER && sample->registers && sample->register_abi == PERF_SAMPLE_REGS_ABI_64)
        for (size_t i = 0; i < REGISTER_COUNT; i++)
            if (sampled_registers[i] == REGISTER_PC)
                return sample->registers[i];
    return IP_SKIDDED;
}

void skid_correct(struct raw_sample *sample, bool user, bool kernel)
{
    if (sample->in_kernel ? kernel : user)
        return;
    sample->ip = sample->in_kernel ? user_address(sample) : IP_SKIDDED;
    sample->in_kernel = false;
}
