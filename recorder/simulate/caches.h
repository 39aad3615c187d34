/* The geometry of the simulated caches. */
#pragma once

#include "base/options.h"

enum cache_level {
    CACHE_I1,
    CACHE_D1,
    CACHE_LL,
    CACHE_LEVELS,
};

/* The names I1, D1 and LL, followed by NULL. */
extern const char *const cache_level_names[];

struct cache_geometry {
    uint64_t size, ways, line_size; /* all 0 stands for this machine's */
};

struct caches {
    struct cache_geometry level[CACHE_LEVELS];
};

/* For a struct caches: I1|D1|LL=SIZE,WAYS,LINE. Refuses what the simulator cannot model. */
option_setter option_cache;

bool caches_are_set(const struct caches *caches);

/* Both describe the geometry in words, for the caller to free. */
char *caches_level_text(const struct caches *caches, enum cache_level level);
char *caches_text(const struct caches *caches);
