#include "recorder/simulate/caches.h"

#include "base/quantity.h"
#include "base/text.h"

#include <inttypes.h>
#include <strings.h>

/* valgrind's limits: a size is an int, and no access may touch more than two lines. */
#define MOST_BYTES (1 * GIB)
#if defined(__x86_64__)
#define LEAST_LINE_BYTES 32
#else
#define LEAST_LINE_BYTES 16
#endif

const char *const cache_level_names[] = {"I1", "D1", "LL", NULL};

static bool is_power_of_two(uint64_t number)
{
    return number && !(number & (number - 1));
}

static struct error *check_geometry(const struct cache_geometry *cache)
{
    if (cache->size > MOST_BYTES)
        return error_new("a simulated cache holds at most %s", quantity_size(MOST_BYTES).text);
    if (cache->line_size < LEAST_LINE_BYTES || !is_power_of_two(cache->line_size))
        return error_new("the line size must be a power of two, from %d bytes up", LEAST_LINE_BYTES);
    if (cache->size <= cache->line_size)
        return error_new("the cache must be larger than a line");
    if (!cache->ways || cache->ways > cache->size / cache->line_size)
        return error_new("the ways must be from 1 to the number of lines, %" PRIu64,
                         cache->size / cache->line_size);
    const uint64_t set_size = cache->ways * cache->line_size;
    if (cache->size % set_size || !is_power_of_two(cache->size / set_size))
        return error_new("the number of sets, SIZE / (WAYS x LINE), must be a power of two, as in 32K,8,64 "
                         "or 48K,12,64");
    return NULL;
}

struct error *option_cache(void *field, const char *value)
{
    struct caches *caches = field;
    size_t level = 0;
    while (level < CACHE_LEVELS && strncasecmp(value, cache_level_names[level], 2) != 0)
        level++;
    CLEANUP(text_vector_free) text_vector numbers = {0};
    if (level < CACHE_LEVELS && value[2] == '=')
        text_split(value + 3, ',', &numbers);
    if (numbers.count != 3)
        return error_new("expected I1, D1 or LL, then =SIZE,WAYS,LINE, as in D1=32K,8,64");

    struct cache_geometry cache;
    TRY(quantity_parse_size(numbers.items[0], &cache.size));
    TRY(quantity_parse_number(numbers.items[1], &cache.ways));
    TRY(quantity_parse_size(numbers.items[2], &cache.line_size));
    TRY(check_geometry(&cache));
    caches->level[level] = cache;
    return NULL;
}

bool caches_are_set(const struct caches *caches)
{
    return caches->level[CACHE_I1].size || caches->level[CACHE_D1].size || caches->level[CACHE_LL].size;
}

char *caches_level_text(const struct caches *caches, enum cache_level level)
{
    const struct cache_geometry *cache = &caches->level[level];
    const uint64_t unit = cache->size % MIB == 0 ? MIB : cache->size % KIB == 0 ? KIB : 1;
    const char *unit_name = unit == MIB ? "MiB" : unit == KIB ? "KiB" : "B";
    return text_format("%s %" PRIu64 " %s, %" PRIu64 "-way, %" PRIu64 " B lines", cache_level_names[level],
                       cache->size / unit, unit_name, cache->ways, cache->line_size);
}

char *caches_text(const struct caches *caches)
{
    AUTO_FREE char *i1 = caches_level_text(caches, CACHE_I1);
    AUTO_FREE char *d1 = caches_level_text(caches, CACHE_D1);
    AUTO_FREE char *ll = caches_level_text(caches, CACHE_LL);
    return text_format("%s; %s; %s", i1, d1, ll);
}
