/* Keeps the names of the kernel proper in the user's cache, since the kernel takes tens of milliseconds to
 * print them and they hold until the next boot. Modules and generated code come and go, and are never kept.
 *
 * An entry must match the boot's id and the first page of /proc/kallsyms as this user sees it now. So it
 * is not used with another kernel or layout, nor once kernel.kptr_restrict hides the addresses. Only its
 * owner can read it. */
#pragma once

#include "recorder/host/host.h"
#include "recorder/images/kallsyms.h"

/* The names are kept in slices by address, so that a short run loads only the few that it needs. */
struct kernel_text;

/* Never fails: where nothing is kept, it names nothing. */
struct kernel_text *kernel_text_open(const struct host *host);
/* NULL is allowed. */
void kernel_text_close(struct kernel_text *text);

/* The slice that names an address. NULL if that is outside the kernel proper, or its slice is not kept. */
const struct kallsyms *kernel_text_slice(struct kernel_text *text, uint64_t address);
/* Whether something that should have been kept was found missing. */
bool kernel_text_is_lacking(const struct kernel_text *text);

/* Takes a whole reading, sorted. One whose addresses are hidden is not kept. */
void kernel_text_store(const struct host *host, const struct kallsyms *reading);
