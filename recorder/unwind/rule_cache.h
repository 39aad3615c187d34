/* Remembers an image's rules by offset. Any number of threads may use it at once.
 *
 * Its size is fixed, so that finding a rule takes no lock. A program has few distinct rules, and each is
 * stored once, so finding one misses the CPU's caches once at most. */
#pragma once

#include "recorder/unwind/rule.h"

struct rule_cache;

struct rule_cache *rule_cache_new(uint64_t image_bytes);
void rule_cache_free(struct rule_cache *cache);

/* NULL if it was never added, or has had to make room. The result lives as long as the cache. */
const struct rule *rule_cache_find(const struct rule_cache *cache, uint64_t offset);
void rule_cache_add(struct rule_cache *cache, uint64_t offset, const struct rule *rule);
