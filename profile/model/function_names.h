/* The names under which a profile's functions are shown and matched. They are worked out for all functions on
 * first use, and live as long as the profile. */
#pragma once

#include "profile/model/profile.h"

/* The qualified name with just enough detail to differ from the profile's other functions. */
const char *profile_short_name(const struct profile *profile, uint32_t function);

/* The name for text that people read: the short one if the request asks for that, else the function's own. */
const char *profile_shown_name(const struct profile *profile, uint32_t function);

/* The qualified name with no detail at all, which overloads and instances of a template share. */
const char *profile_qualified_name(const struct profile *profile, uint32_t function);

/* Chooses the short names of two profiles together, so that in a comparison one short name means one function
 * on both sides. Call it before any of their short names is used. */
void profile_share_short_names(const struct profile *one, const struct profile *other);

/* For the loader, which gives each profile a cache. */
struct name_cache *name_cache_new(void);
void name_cache_free(struct name_cache *cache);
