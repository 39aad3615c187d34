/* The variables of a binary that a profiled program has mapped, from any bytes. */
#include "recorder/data/globals.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    error_free(elf_file_from_memory(bytes, size, "fuzz", &file));
    if (!file)
        return 0;
    CLEANUP(globals_free) struct globals globals;
    globals_read(&globals, file, NULL);
    uint64_t bias;
    globals_bias(&globals, 0x400000, 0, 0x2000, &bias);
    vector_each(symbol, &globals.symbols) {
        const struct global *found = globals_find(&globals, symbol->start);
        if (found && symbol->start - found->start >= found->size)
            abort();
    }
    return 0;
}
