/* The variables of one binary, by their link-time addresses. They are read while recording, so that a report
 * needs nothing but their names. */
#pragma once

#include "base/interner.h"
#include "symbols/elf_file.h"

struct global {
    uint64_t start, size;
    const char
        *name; /* as the linker has it; empty for a section, which stands for its data without a symbol */
};
typedef VECTOR(struct global) global_vector;

/* All zero has none. */
struct globals {
    global_vector symbols, sections; /* sorted by start */
    VECTOR(struct load_segment) code;
    struct interner names;
};

/* debug is the binary's separate debug file, or NULL. */
void globals_read(struct globals *globals, struct elf_file *file, struct elf_file *debug);
void globals_free(struct globals *globals);

/* What a process adds to link-time addresses, given that it has mapped the code at these file offsets from
 * that address. False if the binary has no code there. */
bool globals_bias(const struct globals *globals, uint64_t address, uint64_t offset, uint64_t size,
                  uint64_t *bias);

/* NULL outside the binary's data. */
const struct global *globals_find(const struct globals *globals, uint64_t address);
