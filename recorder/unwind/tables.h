/* One image's unwind tables. They are read into memory at once, so the file may then be closed, truncated
 * or rewritten. An image that has none, or is damaged, gives tables with no rules. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct unwind_tables;

/* fd stays the caller's, and its position is not moved. */
__attribute__((returns_nonnull)) struct unwind_tables *unwind_tables_from_file(int fd);
/* For the vdso. The bytes are not needed afterwards. */
__attribute__((returns_nonnull)) struct unwind_tables *unwind_tables_from_memory(const void *bytes,
                                                                                 size_t size);
/* NULL is allowed. */
void unwind_tables_free(struct unwind_tables *tables);

/* Whether the image is code for this machine, and not, say, a 32-bit program. */
bool unwind_tables_are_native(const struct unwind_tables *tables);

/* An image without a .debug_frame of its own may have one in its separate debug file. Add that before the
 * first walk. fd stays the caller's. */
bool unwind_tables_want_debug_file(const struct unwind_tables *tables);
void unwind_tables_add_debug_file(struct unwind_tables *tables, int fd);
