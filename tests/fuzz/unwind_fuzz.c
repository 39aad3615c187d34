/* Whatever an image, the registers and the stack hold, a walk ends. The input is all three at once. */
#include "recorder/unwind/architecture.h"
#include "recorder/unwind/unwinder.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>

static bool find_mapping(void *tables, uint64_t address, struct unwind_mapping *mapping)
{
    *mapping = (struct unwind_mapping){0, 1 << 20, 0, .tables = tables};
    return address < mapping->end;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static struct unwinder *unwinder;
    uint64_t registers[REGISTER_COUNT];
    if (size < sizeof registers)
        return 0;
    if (!unwinder)
        unwinder = unwinder_new(STACKS_DWARF);
    memcpy(registers, bytes + size - sizeof registers, sizeof registers);
    struct unwind_tables *tables = unwind_tables_from_memory(bytes, size);
    for (uint64_t ip = 0; ip < 512; ip += 4) {
        for (unsigned i = 0; i < REGISTER_COUNT; i++)
            registers[i] = sampled_registers[i] == REGISTER_PC ? ip : registers[i];
        const struct raw_sample sample = {.ip = ip,
                                          .register_abi = PERF_SAMPLE_REGS_ABI_64,
                                          .registers = registers,
                                          .stack = bytes,
                                          .stack_size = size};
        if (unwinder_walk(unwinder, &sample,
                          &(struct unwind_process){find_mapping, tables, .is_kernel = false})
                    .count -
                1 >=
            STACK_MAX_FRAMES)
            abort();
    }
    unwind_tables_free(tables);
    return 0;
}
