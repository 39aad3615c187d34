/* The table of functions that the Go linker puts in every program for the runtime's own use (.gopclntab), as
 * Go 1.18 and later write it. Stripping leaves it in place. Addresses are link-time addresses. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol.h"

struct go_table;

struct go_function {
    const char *name; /* lives as long as the table */
    uint64_t start, end;
    bool is_outermost;   /* it is the first frame of a goroutine or a thread */
    bool switches_stack; /* it sets the stack pointer, so that its frame size does not lead to its caller */
    uint32_t record;     /* where the table describes it */
};

/* Whether the file's sections say that it was linked from Go code. Reads nothing. */
bool go_table_is_likely(const struct elf_file *file);

/* NULL if the file is NULL or has no such table. Only go_table_chain uses the file again. */
struct go_table *go_table_read(struct elf_file *file);
/* NULL is allowed. */
void go_table_free(struct go_table *table);

size_t go_table_count(const struct go_table *table);
/* False for an entry that is damaged or describes no code. */
bool go_table_function(const struct go_table *table, size_t index, struct go_function *function);
/* False if the table is NULL, or the address is not in Go code. */
bool go_table_find(const struct go_table *table, uint64_t address, struct go_function *function);

/* How far the stack pointer at an address is below its value at the function's entry. Negative if unknown. */
int32_t go_table_frame_size(const struct go_table *table, const struct go_function *function,
                            uint64_t address);

/* Fills an empty chain with the functions that the address lies in, outermost first. */
void go_table_chain(struct go_table *table, const struct go_function *function, uint64_t address,
                    inline_chain *chain);
