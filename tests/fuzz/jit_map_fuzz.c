/* Whatever a perf-PID.map holds, each name that it gives covers the address that was asked for. */
#include "recorder/images/jit_map.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    CLEANUP(jit_map_free) struct jit_map map = {0};
    const char *text = (const char *)bytes;
    const size_t used = jit_map_add(&map, text, size / 2, (struct jit_arrival){0, 10});
    jit_map_add(&map, text + used, size - used, (struct jit_arrival){20, 30});
    vector_each(layer, &map.layers) {
        vector_each(entry, layer) {
            const uint64_t address = entry->end - 1;
            const struct jit_entry *found = jit_map_entry(&map, jit_map_layer(&map, address, 30), address);
            if (!found || address < found->start || address >= found->end || !*found->name)
                abort();
        }
    }
    return 0;
}
