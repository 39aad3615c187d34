/* A section's contents, inflated, at a fixed place in memory that is filled only where it is asked for:
 * the rest reads as zeros and takes no room. This gives what mapping the file would, for compressed
 * sections too, and what was once read stays right whatever becomes of the file. Any thread may load. */
#pragma once

#include "base/cursor.h"
#include "symbols/cache/cache.h"
#include "symbols/elf_file.h"

/* Up to this size, a compressed section is inflated whole at its first use. */
#define SECTION_WHOLE_MAX_BYTES (32 * MIB)
#define SECTION_SCATTERED_WHOLE_MAX_BYTES (256 * MIB)
#define SECTION_MAX_BYTES (64 * GIB)

struct section_data;

/* NULL if section is. The calls below take NULL as an empty section. The file must outlive the data. */
struct section_data *section_data_open(struct elf_file *file, const struct elf_section *section);
/* For a section that is read all over, as strings are, so that stepping would come to inflate it twice. */
struct section_data *section_data_open_scattered(struct elf_file *file, const struct elf_section *section);
void section_data_close(struct section_data *data);

/* Before the first load: if the section is inflated whole, its bytes come from the cache, or go into it. The
 * cache may be NULL, and must outlive the data. */
void section_data_use_cache(struct section_data *data, struct cache *cache);

/* All of it, loaded or not. A zero byte follows. */
struct cursor section_data_span(const struct section_data *data);

/* Loads that part, cut at the section's end. The cursor has failed if the part starts beyond the end or
 * cannot be read. */
struct cursor section_data_load(struct section_data *data, uint64_t offset, uint64_t size);

/* Loads the string at offset. NULL on failure. */
const char *section_data_text(struct section_data *data, uint64_t offset);

/* How many compressed bytes the first load will inflate at once; 0 if it will not, or did already. */
uint64_t section_data_pending(const struct section_data *data);

/* Whether a load met a changed file or damaged data. */
bool section_data_has_failed(const struct section_data *data);
