/* One process's executable mappings. The kernel announces no unmapping, so a mapping lasts until a later
 * one covers it. All zero is an empty space. */
#pragma once

#include "base/vector.h"
#include "recorder/unwind/unwinder.h"

struct image;

struct mapping {
    uint64_t start, end, offset;
    struct image *image; /* NULL for code that no file backs */
};

/* Code that no file backs is known to the unwinder by its address. */
static inline struct unwind_mapping
mapping_for_unwinder(const struct mapping *mapping, struct unwind_tables *tables, struct inference *inference)
{
    return (struct unwind_mapping){
        mapping->start, mapping->end, mapping->image ? mapping->offset : mapping->start,
        tables,         inference,    .is_generated = !mapping->image};
}

struct address_space {
    VECTOR(struct mapping) mappings; /* sorted, without overlaps */
};

void address_space_add(struct address_space *space, struct mapping mapping);
/* NULL if none holds the address. Valid until the next change. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t address);
void address_space_copy(struct address_space *to, const struct address_space *from);
void address_space_free(struct address_space *space);
