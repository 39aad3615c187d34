#include "recorder/unwind/rule_cache.h"

#include "base/interner.h"

#include <pthread.h>
#include <stdatomic.h>

/* An offset may be in any slot of its bucket, which is one line of the CPU's cache. */
#define BUCKET_SLOTS 8
#define LEAST_BUCKETS 64
#define MOST_BUCKETS 32768
/* A C++ compiler then fills a quarter of the slots. */
#define IMAGE_BYTES_PER_BUCKET 2048
#define RULES_PER_CHUNK 64
#define MOST_CHUNKS 256
/* A slot has a rule's id in its low bits, and above them the offset plus 1. It is 0 while free. */
#define ID_BITS 16

struct bucket {
    _Atomic uint64_t slots[BUCKET_SLOTS];
};

struct rule_cache {
    void *memory;
    struct bucket *buckets; /* the aligned part of memory */
    size_t bucket_count;
    struct rule *chunks[MOST_CHUNKS]; /* a rule never moves, and is stored before any slot has its id */

    pthread_mutex_t lock; /* held to add a rule */
    struct id_map id_by_hash;
};

struct rule_cache *rule_cache_new(uint64_t image_bytes)
{
    struct rule_cache *cache = memory_new(1, sizeof *cache);
    cache->bucket_count = LEAST_BUCKETS;
    while (cache->bucket_count < MOST_BUCKETS &&
           2 * cache->bucket_count <= image_bytes / IMAGE_BYTES_PER_BUCKET)
        cache->bucket_count *= 2;
    cache->memory = memory_new(cache->bucket_count + 1, sizeof(struct bucket));
    cache->buckets = (void *)((char *)cache->memory + -(uintptr_t)cache->memory % sizeof(struct bucket));
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void rule_cache_free(struct rule_cache *cache)
{
    for (size_t i = 0; i < MOST_CHUNKS; i++)
        free(cache->chunks[i]);
    id_map_free(&cache->id_by_hash);
    free(cache->memory);
    free(cache);
}

static struct bucket *bucket_of(const struct rule_cache *cache, uint64_t offset)
{
    return &cache->buckets[(size_t)(offset * UINT64_C(0x9e3779b97f4a7c15) >> 40) & (cache->bucket_count - 1)];
}

static struct rule *rule_with_id(const struct rule_cache *cache, uint32_t id)
{
    return &cache->chunks[id / RULES_PER_CHUNK][id % RULES_PER_CHUNK];
}

const struct rule *rule_cache_find(const struct rule_cache *cache, uint64_t offset)
{
    struct bucket *bucket = bucket_of(cache, offset);
    for (size_t i = 0; i < BUCKET_SLOTS; i++) {
        const uint64_t slot = atomic_load_explicit(&bucket->slots[i], memory_order_acquire);
        if (!slot)
            break;
        if ((slot >> ID_BITS) - 1 == offset)
            return rule_with_id(cache, (uint16_t)slot);
    }
    return NULL;
}

/* NO_ID if there is no room, or another rule has the same hash. */
static uint32_t store_rule(struct rule_cache *cache, const struct rule *rule)
{
    const uint64_t hash = interner_hash(rule, sizeof *rule);
    uint32_t id = id_map_get(&cache->id_by_hash, hash);
    /* Padding that differs only makes a rule be stored twice. */
    if (id != NO_ID)
        return memcmp((const void *)rule_with_id(cache, id), (const void *)rule, sizeof *rule) == 0 ? id
                                                                                                    : NO_ID;
    id = (uint32_t)cache->id_by_hash.count;
    if (id == MOST_CHUNKS * RULES_PER_CHUNK)
        return NO_ID;
    if (id % RULES_PER_CHUNK == 0)
        cache->chunks[id / RULES_PER_CHUNK] = memory_new(RULES_PER_CHUNK, sizeof *rule);
    memcpy(rule_with_id(cache, id), rule, sizeof *rule);
    id_map_put(&cache->id_by_hash, hash, id);
    return id;
}

/* Two threads may choose the same slot. The offset that loses is simply worked out again. */
void rule_cache_add(struct rule_cache *cache, uint64_t offset, const struct rule *rule)
{
    if (offset >= UINT64_MAX >> ID_BITS)
        return;
    pthread_mutex_lock(&cache->lock);
    const uint32_t id = store_rule(cache, rule);
    pthread_mutex_unlock(&cache->lock);
    if (id == NO_ID)
        return;
    struct bucket *bucket = bucket_of(cache, offset);
    size_t index = 0;
    while (index < BUCKET_SLOTS && atomic_load_explicit(&bucket->slots[index], memory_order_relaxed))
        index++;
    atomic_store_explicit(&bucket->slots[index < BUCKET_SLOTS ? index : offset % BUCKET_SLOTS],
                          (offset + 1) << ID_BITS | id, memory_order_release);
}
