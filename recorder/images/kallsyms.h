/* The kernel's functions, from the text of /proc/kallsyms. That gives no sizes, so a function reaches to
 * the next symbol, but never past the end of the kernel's text. All zero is an empty table. */
#pragma once

#include "base/buffer.h"
#include "format/records.h"

struct kernel_symbol {
    uint64_t address;
    uint32_t name;        /* an offset into names */
    uint32_t rank : 8;    /* of several names for one address, that with the lowest is used */
    uint32_t module : 24; /* a hash of the name of its module, or 0 */
};

struct kallsyms {
    VECTOR(struct kernel_symbol) symbols;
    byte_buffer names;
    uint64_t text_start, text_end; /* of the kernel proper, without modules and generated code */
};

/* Takes one line, which it changes. A symbol whose address is hidden, and so 0, is left out. */
void kallsyms_add(struct kallsyms *table, char *line);
/* Call it after the last line. */
void kallsyms_sort(struct kallsyms *table);

/* Empty for a symbol that is no code. */
const char *kallsyms_name(const struct kallsyms *table, const struct kernel_symbol *symbol);

bool kallsyms_find(const struct kallsyms *table, uint64_t address, struct name_record *name);
/* The same, but only for a function of that module. */
bool kallsyms_find_in(const struct kallsyms *table, const char *module, uint64_t address,
                      struct name_record *name);
void kallsyms_free(struct kallsyms *table);
