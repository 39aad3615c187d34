/* What the unwinder asks of an image's tables. Several threads may ask at once. */
#pragma once

#include "recorder/unwind/inference.h"
#include "recorder/unwind/tables.h"
#include "symbols/frame_entries.h"

#include <sys/stat.h>

/* The rule at a file offset, from the cache if it was asked for before. */
struct rule tables_rule(struct unwind_tables *tables, uint64_t offset);

/* The file offsets that bound the function at an offset. False if tables is NULL or does not cover it. */
bool tables_function(struct unwind_tables *tables, uint64_t offset, struct function_bounds *function);

/* The file offset of a program's entry point. False if tables is NULL, or is that of a library. */
bool tables_entry_point(const struct unwind_tables *tables, uint64_t *offset);

/* The link-time address of a file offset. */
bool tables_address(const struct unwind_tables *tables, uint64_t offset, uint64_t *address);

const struct frame_section *tables_eh_frame(const struct unwind_tables *tables);

bool tables_are_of_file(const struct unwind_tables *tables, const struct stat *file);
