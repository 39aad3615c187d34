/* Whatever a jitdump holds, each name that it gives covers the address that was asked for. */
#include "recorder/images/jitdump.h"

#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    CLEANUP(jit_map_free) struct jit_map map = {0};
    CLEANUP(jitdump_close) struct jitdump dump = {.fd = memfd_create("dump", 0)};
    if (write(dump.fd, bytes, size) != (ssize_t)size)
        abort();
    jitdump_read(&dump, &map, size / 2, (struct jit_arrival){0, 1000});
    jitdump_read(&dump, &map, size, (struct jit_arrival){1000, 2000});
    vector_each(layer, &map.layers) {
        vector_each(entry, layer) {
            const uint64_t address = entry->start + (entry->end - entry->start) / 2;
            struct name_record name = {entry->start, entry->end - entry->start, .text = entry->name};
            jitdump_describe(&dump, entry, address, &name);
            if (address - name.start >= name.size || !*name.text)
                abort();
        }
    }
    return 0;
}
