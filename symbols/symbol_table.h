/* Address -> ELF symbol, from every table that an image and its debug file have. Names are as the linker
 * knows them, less any version. A symbol covers its size and no more; one without a size, as assembly
 * code leaves them, runs up to the next, and only if the table is complete enough to tell. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/problems.h"
#include "symbols/symbol.h"

struct symbol_table;

/* Either file may be NULL; both must outlive the table. */
struct symbol_table *symbol_table_read(struct elf_file *image, struct elf_file *debug,
                                       struct problems *problems);

/* A table of just these, whose names must outlive it. */
struct symbol_table *symbol_table_from_list(const symbol_vector *symbols);

/* NULL is allowed. */
void symbol_table_free(struct symbol_table *table);

/* Adds names for code that no ELF symbol with a size covers. They must outlive the table. */
void symbol_table_add(struct symbol_table *table, const symbol_vector *symbols);

/* Of nested symbols the innermost, and of aliases the most public. */
bool symbol_table_find(struct symbol_table *table, uint64_t address, struct symbol *symbol);

/* The most public name of the function that starts at address, or NULL. Among equals, known_name wins.
 * Several threads may call this at once, while none makes another call. */
const char *symbol_table_alias(struct symbol_table *table, uint64_t address, const char *known_name,
                               bool *is_global);

/* Appends, by start, every symbol that symbol_table_find can give. */
void symbol_table_list(struct symbol_table *table, symbol_vector *symbols);
