/* The heap blocks that one process has, by address. All zero is empty. */
#pragma once

#include "base/id_map.h"
#include "base/vector.h"

struct block {
    uint64_t start, size;
    uint64_t born_ns;
    uint32_t site;
};
typedef VECTOR(struct block) block_vector;

/* A block lies in a bucket of the lowest level whose buckets are at least as large as it. So it reaches into
 * the next bucket at most, and a bucket has few blocks. */
struct blocks {
    struct id_map bucket_ids;
    VECTOR(block_vector) buckets; /* each sorted by start */
    unsigned used_levels;         /* a bit for each */
};

/* It replaces a block that starts at the same address. */
void blocks_add(struct blocks *blocks, struct block block);
void blocks_remove(struct blocks *blocks, uint64_t start);

/* The block that holds the address, or NULL. Valid until the next change. */
const struct block *blocks_find(const struct blocks *blocks, uint64_t address);

/* Adds the blocks that were born by that time. */
void blocks_copy(struct blocks *to, const struct blocks *from, uint64_t time_ns);
void blocks_free(struct blocks *blocks);
