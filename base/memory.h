/* Allocation that cannot fail, and scope guards. Sizes from outside are checked against their limits
 * before they get here, so running out of memory aborts. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MUST_CHECK __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

/* Runs function(&variable) when the variable leaves its scope. */
#define CLEANUP(function) __attribute__((cleanup(function)))
#define AUTO_FREE CLEANUP(memory_release)
#define AUTO_CLOSE CLEANUP(descriptor_release)

/* Says that memory has run out, and aborts. It is for allocations that a library makes. */
_Noreturn void memory_exhausted(void);

/* The new memory is zeroed. */
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
/* Memory that this adds is not zeroed. */
__attribute__((returns_nonnull)) void *memory_resize(void *old, size_t count, size_t size);
/* The copy is followed by a zero byte, so a copy of text is a string. */
__attribute__((returns_nonnull)) void *memory_copy(const void *bytes, size_t size);

/* For a process that builds large tables and soon ends: has the heap use huge pages, where the system gives
 * them only on request. Faulting in small pages is otherwise a quarter of a report's time. Call it before
 * starting any thread. */
void memory_prefer_huge_pages(void);

/* Zeroed memory that takes room only where it is written, or NULL. is_dense says that all of it will be, so
 * that huge pages pay. */
void *memory_map(size_t size, bool is_dense);
/* NULL is allowed. */
void memory_unmap(void *memory, size_t size);

/* Frees the pointer stored at the given address and clears it. */
void memory_release(void *pointer_address);
/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
void descriptor_release(int *fd);
