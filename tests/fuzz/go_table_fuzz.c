/* A Go program's table of functions, from any bytes. */
#include "symbols/go/table.h"

#define MOST_FUNCTIONS 64

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    error_free(elf_file_from_memory(bytes, size, "fuzz", &file));
    struct go_table *table = go_table_read(file);
    inline_chain chain = {0};
    struct go_function function;
    for (size_t i = 0; i < go_table_count(table) && i < MOST_FUNCTIONS; i++) {
        if (!go_table_function(table, i, &function))
            continue;
        const uint64_t address = function.end - 1;
        go_table_frame_size(table, &function, address);
        chain.count = 0;
        go_table_chain(table, &function, address, &chain);
        if (!chain.count || !chain.items[0].function ||
            (go_table_find(table, address, &function) && address < function.start))
            abort();
    }
    vector_free(&chain);
    go_table_free(table);
    return 0;
}
