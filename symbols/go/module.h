/* Finds a Go program's table of functions, and the two addresses that the table counts from. Those are in the
 * runtime's record of the module (runtime.moduledata), which no symbol points to once the file is stripped.
 */
#pragma once

#include "symbols/elf_file.h"

#define GO_TABLE_MOST_BYTES (UINT64_C(1) << 30)

struct go_module {
    uint64_t table_offset, table_size; /* in the file */
    uint64_t text;                     /* the address of the first function */
    uint64_t function_data;            /* the address of go:func.*, which holds the trees of inlined calls */
    bool has_start_lines;              /* the layout is that of Go 1.20 and later, not that of 1.18 */
};

/* The words that follow the first 8 bytes of the table. All but the first three are offsets of its parts. */
enum go_header_word {
    GO_FUNCTION_COUNT,
    GO_FILE_COUNT,
    GO_UNUSED,
    GO_NAMES,
    GO_UNIT_FILES,
    GO_FILE_NAMES,
    GO_VALUE_TABLES,
    GO_FUNCTIONS,
    GO_HEADER_WORDS
};

bool go_module_find(struct elf_file *file, struct go_module *module);
