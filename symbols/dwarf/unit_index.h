/* Address -> compilation unit. .debug_aranges answers without touching the units. clang writes none, so
 * at the first address that it lacks, the first DIE of each unit that it does not list is read. */
#pragma once

#include "symbols/dwarf/reader.h"

/* Zero but for reader to begin. */
struct unit_index {
    struct reader *reader;
    VECTOR(uint64_t) offsets; /* by id */
    struct id_map id_by_offset;
    struct range_index listed, unlisted;
    bool has_listed, has_unlisted;
};

/* Whether .debug_aranges has the address, so that finding it is cheap. */
bool unit_index_lists(struct unit_index *index, uint64_t address);

/* The unit's id, or NO_ID. */
uint32_t unit_index_find(struct unit_index *index, uint64_t address);
void unit_index_free(struct unit_index *index);
