/* Any bytes are code, for either instruction set, and following them ends. */
#include "recorder/unwind/code/flow.h"

#include "base/cursor.h"
#include "base/memory.h"

static size_t read_code(void *context, uint64_t address, uint8_t *bytes, size_t size)
{
    struct cursor in = *(const struct cursor *)context;
    cursor_bytes(&in, address);
    size = size < in.left ? size : in.left;
    cursor_copy(&in, bytes, size);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct cursor in = cursor_over(bytes, size);
    const struct instruction_set *const sets[] = {&x86_64_instructions, &aarch64_instructions};
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        const struct code code = {sets[i], read_code, &in};
        struct effect effect;
        uint64_t site;
        flow_to_return(&code, 0, size & 1, &effect);
        flow_from_entry(&code, 0, size / 8 * 4, &effect);
        flow_has_fixed_frame(&code, 0, size);
        flow_count_calls(&code, 0, size, 0, &site);
        flow_call_before(&code, size);
    }
    return 0;
}
