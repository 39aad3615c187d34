#include "recorder/replay/cache.h"

#include "base/memory.h"

#include <string.h>

void cache_init(struct cache *cache, struct replay_cache geometry)
{
    *cache = (struct cache){.tags = memory_new((size_t)geometry.sets * geometry.ways, sizeof *cache->tags),
                            .set_mask = geometry.sets - 1,
                            .ways = geometry.ways,
                            .line_bits = (uint32_t)__builtin_ctz(geometry.line_size)};
}

void cache_free(struct cache *cache)
{
    memory_release(&cache->tags);
}

void cache_empty(struct cache *cache)
{
    memset(cache->tags, 0, (size_t)(cache->set_mask + 1) * cache->ways * sizeof *cache->tags);
}
