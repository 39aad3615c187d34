/* Address -> inline chain and line, from one binary's DWARF. A unit is read when an address first falls
 * in it, so the cost follows the units that were sampled. */
#pragma once

#include "symbols/dwarf/split.h"
#include "symbols/symbol_table.h"

struct debug_info;

/* shared is the dwz file, or NULL. All arguments must outlive the result. */
struct debug_info *debug_info_open(struct elf_file *file, struct elf_file *shared,
                                   const struct split_search *search, struct symbol_table *symbols,
                                   struct problems *problems);
/* NULL is allowed. */
void debug_info_close(struct debug_info *info);

/* Inflates sections and reads these addresses' units ahead of time, in parallel. */
void debug_info_prepare(struct debug_info *info, const uint64_t *addresses, size_t count);

/* Whether a unit was read whose DWARF is in a .dwo or .dwp file. */
bool debug_info_has_split_units(const struct debug_info *info);

/* False once a file has proved damaged or changed. */
bool debug_info_is_intact(const struct debug_info *info);

/* Fills an empty chain as binary_chain does, with names that are not demangled. With a line but no
 * function, there is one level without a name. Gives nothing once a file has proved damaged or changed. */
void debug_info_chain(struct debug_info *info, uint64_t address, inline_chain *chain);
