/* Address -> inline chain and line, from one binary's DWARF. A unit is read when an address first falls
 * in it, so the cost follows the units that were sampled. */
#pragma once

#include "symbols/dwarf/split.h"
#include "symbols/symbol_table.h"

struct debug_info;

/* shared is the dwz file, or NULL. cache, which may be NULL too, holds inflated sections. All arguments must
 * outlive the result. */
struct debug_info *debug_info_open(struct elf_file *file, struct elf_file *shared,
                                   const struct split_search *search, struct cache *cache,
                                   struct problems *problems);
/* NULL is allowed. */
void debug_info_close(struct debug_info *info);

/* Gives the binary's symbol table, on any thread. Here and below, that is one table, which outlives the debug
 * information. */
struct symbol_source {
    struct symbol_table *(*read)(void *context);
    void *context;
};

/* Inflates sections, and reads the symbols and these addresses' units, ahead of time and in parallel. */
void debug_info_prepare(struct debug_info *info, struct symbol_source symbols, const uint64_t *addresses,
                        size_t count);

/* Whether a unit was read whose DWARF is in a .dwo or .dwp file. */
bool debug_info_has_split_units(const struct debug_info *info);

/* False once a file has proved damaged or changed. */
bool debug_info_is_intact(const struct debug_info *info);

/* Fills an empty chain as binary_chain does, with names that are not demangled. With a line but no
 * function, there is one level without a name. Gives nothing once a file has proved damaged or changed. */
void debug_info_chain(struct debug_info *info, struct symbol_table *symbols, uint64_t address,
                      inline_chain *chain);
