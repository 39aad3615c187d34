#include "recorder/data/blocks.h"

#include "base/sorted.h"

#define LEVELS 7
#define LOWEST_BUCKET_BITS 10
#define BITS_PER_LEVEL 6

static unsigned bucket_bits(unsigned level)
{
    return LOWEST_BUCKET_BITS + level * BITS_PER_LEVEL;
}

static uint64_t bucket_key(unsigned level, uint64_t address)
{
    return (address >> bucket_bits(level)) * LEVELS + level;
}

static block_vector *find_bucket(const struct blocks *blocks, unsigned level, uint64_t address)
{
    const uint32_t id = blocks->used_levels >> level & 1
                            ? id_map_get(&blocks->bucket_ids, bucket_key(level, address))
                            : NO_ID;
    return id == NO_ID ? NULL : &blocks->buckets.items[id];
}

void blocks_add(struct blocks *blocks, struct block block)
{
    unsigned level = 0;
    while (level + 1 < LEVELS && block.size > UINT64_C(1) << bucket_bits(level))
        level++;
    blocks->used_levels |= 1U << level;
    const uint32_t id =
        id_map_intern(&blocks->bucket_ids, bucket_key(level, block.start), blocks->buckets.count);
    if (id == blocks->buckets.count)
        vector_resize(&blocks->buckets, id + 1);
    block_vector *bucket = &blocks->buckets.items[id];
    const size_t above = sorted_first_above(bucket, start, block.start);
    if (above && bucket->items[above - 1].start == block.start) {
        bucket->items[above - 1] = block;
        return;
    }
    vector_push(bucket, block);
    memmove(bucket->items + above + 1, bucket->items + above, (bucket->count - 1 - above) * sizeof block);
    bucket->items[above] = block;
}

void blocks_remove(struct blocks *blocks, uint64_t start)
{
    for (unsigned level = 0; level < LEVELS; level++) {
        block_vector *bucket = find_bucket(blocks, level, start);
        const size_t above = bucket ? sorted_first_above(bucket, start, start) : 0;
        if (above && bucket->items[above - 1].start == start) {
            memmove(bucket->items + above - 1, bucket->items + above,
                    (bucket->count-- - above) * sizeof *bucket->items);
            return;
        }
    }
}

static const struct block *find_in(const block_vector *bucket, uint64_t address)
{
    const size_t above = bucket ? sorted_first_above(bucket, start, address) : 0;
    const struct block *block = above ? &bucket->items[above - 1] : NULL;
    return block && address - block->start < block->size ? block : NULL;
}

/* Blocks overlap only where the release of one was missed, and then the younger is the real one. */
const struct block *blocks_find(const struct blocks *blocks, uint64_t address)
{
    const struct block *youngest = NULL;
    for (unsigned level = 0; level < LEVELS; level++) {
        const uint64_t before = address - (UINT64_C(1) << bucket_bits(level));
        const struct block *block = find_in(find_bucket(blocks, level, address), address)
                                        ?: find_in(find_bucket(blocks, level, before), address);
        if (block && (!youngest || block->born_ns > youngest->born_ns))
            youngest = block;
    }
    return youngest;
}

void blocks_copy(struct blocks *to, const struct blocks *from, uint64_t time_ns)
{
    vector_each(bucket, &from->buckets)
        vector_each(block, bucket)
            if (block->born_ns <= time_ns)
                blocks_add(to, *block);
}

void blocks_free(struct blocks *blocks)
{
    vector_each(bucket, &blocks->buckets)
        vector_free(bucket);
    vector_free(&blocks->buckets);
    id_map_free(&blocks->bucket_ids);
    blocks->used_levels = 0;
}
