/* One set-associative cache that evicts the least recently used line, and allocates on reads and writes. */
#pragma once

#include "recorder/replay/protocol.h"

#include <stddef.h>

struct cache {
    uint64_t *tags; /* for each set, its lines from the most recently used; 0 is a free way */
    uint64_t set_mask;
    uint32_t ways, line_bits;
};

enum cache_result {
    CACHE_HIT,
    CACHE_MISS,
    CACHE_COLD_MISS, /* the set had a free way */
};

void cache_init(struct cache *cache, struct replay_cache geometry);
void cache_free(struct cache *cache);
void cache_empty(struct cache *cache);

/* A line is an address shifted right by line_bits. It is never 0, since no program has memory there. */
static inline enum cache_result cache_touch(const struct cache *cache, uint64_t line)
{
    uint64_t *const set = cache->tags + (line & cache->set_mask) * cache->ways;
    uint64_t moved = set[0];
    if (moved == line)
        return CACHE_HIT;
    set[0] = line;
    for (uint32_t way = 1, ways = cache->ways; way < ways; way++) {
        const uint64_t found = set[way];
        set[way] = moved;
        if (found == line)
            return CACHE_HIT;
        moved = found;
    }
    return moved ? CACHE_MISS : CACHE_COLD_MISS;
}

/* An access that spans several lines touches them all, and is at most one miss. */
static inline enum cache_result cache_access(const struct cache *cache, uint64_t address, uint32_t size)
{
    const uint64_t first = address >> cache->line_bits, last = (address + size - 1) >> cache->line_bits;
    enum cache_result result = cache_touch(cache, first);
    for (uint64_t line = first; line < last;) {
        const enum cache_result next = cache_touch(cache, ++line);
        result = next > result ? next : result;
    }
    return result;
}
