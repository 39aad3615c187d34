#include "profile/model/function_names.h"

#include "base/text.h"
#include "symbols/short/short_names.h"

#include <inttypes.h>

struct name_cache {
    struct interner texts;
    VECTOR(const char *) short_names, qualified_names; /* by function */
};

typedef VECTOR(struct name_to_shorten) name_list;

struct name_cache *name_cache_new(void)
{
    return memory_new(1, sizeof(struct name_cache));
}

void name_cache_free(struct name_cache *cache)
{
    interner_free(&cache->texts);
    vector_free(&cache->short_names);
    vector_free(&cache->qualified_names);
    free(cache);
}

/* GCC gives a lambda no line of definition, so the first of its lines that was seen stands in for that. */
static void list_names(const struct profile *profile, name_list *names)
{
    const size_t first = names->count;
    vector_each(function, &profile->functions)
        vector_push(names, (struct name_to_shorten){function->name, function->line, NULL});
    vector_each(position, &profile->positions) {
        uint32_t *line = &names->items[first + position->function].line;
        if (position->line && !profile->functions.items[position->function].line &&
            (!*line || position->line < *line))
            *line = position->line;
    }
}

static uint32_t count_in(struct id_map *counts, uint64_t key, uint32_t increase)
{
    const uint32_t count = id_map_intern(counts, key, 0) + increase;
    id_map_put(counts, key, count);
    return count;
}

/* Functions of one image can have the very same name, as static functions do. Those get their file, or where
 * that is not enough their address. Between images, the image's name tells them apart. */
static void mark_namesakes(const struct profile *profile)
{
    struct name_cache *cache = profile->name_cache;
    for (int by_address = 0; by_address < 2; by_address++) {
        CLEANUP(id_map_free) struct id_map counts = {0};
        CLEANUP(id_vector_free) id_vector texts = {0};
        for (size_t id = 0; id < profile->functions.count; id++) {
            vector_push(&texts, interner_add_text(&cache->texts, cache->short_names.items[id]));
            count_in(&counts, id_pair(profile->functions.items[id].image, texts.items[id]), 1);
        }
        for (size_t id = 0; id < profile->functions.count; id++) {
            const struct profile_function *function = &profile->functions.items[id];
            const char **name = &cache->short_names.items[id];
            if (count_in(&counts, id_pair(function->image, texts.items[id]), 0) == 1 ||
                (!by_address && function->file == NO_ID))
                continue;
            AUTO_FREE char *marked =
                by_address
                    ? text_format("%s (0x%" PRIx64 ")", *name, function->address)
                    : text_format("%s (%s)", *name, text_basename(profile->files.items[function->file].path));
            *name = interner_keep(&cache->texts, marked);
        }
    }
}

static void choose_short_names(const struct profile *const *profiles, size_t count)
{
    name_list names = {0};
    vector_reserve(&names, profiles[0]->functions.count);
    for (size_t i = 0; i < count; i++)
        list_names(profiles[i], &names);
    short_names_choose(names.items, names.count);
    size_t next = 0;
    for (size_t i = 0; i < count; i++) {
        struct name_cache *cache = profiles[i]->name_cache;
        vector_resize(&cache->short_names, profiles[i]->functions.count);
        vector_each(name, &cache->short_names)
            *name = interner_keep(&cache->texts, names.items[next++].short_name);
        mark_namesakes(profiles[i]);
    }
    vector_each(name, &names)
        free(name->short_name);
    vector_free(&names);
}

/* A listing can add functions after the names were chosen. Asking for one of those chooses all names again.
 */
const char *profile_short_name(const struct profile *profile, uint32_t function)
{
    if (function >= profile->name_cache->short_names.count)
        choose_short_names(&profile, 1);
    return profile->name_cache->short_names.items[function];
}

const char *profile_shown_name(const struct profile *profile, uint32_t function)
{
    return profile->request->name_length == NAMES_SHORT ? profile_short_name(profile, function)
                                                        : profile->functions.items[function].name;
}

const char *profile_qualified_name(const struct profile *profile, uint32_t function)
{
    struct name_cache *cache = profile->name_cache;
    while (cache->qualified_names.count <= function) {
        AUTO_FREE char *name =
            short_names_qualified(profile->functions.items[cache->qualified_names.count].name);
        vector_push(&cache->qualified_names, interner_keep(&cache->texts, name));
    }
    return cache->qualified_names.items[function];
}

void profile_share_short_names(const struct profile *one, const struct profile *other)
{
    choose_short_names((const struct profile *const[]){one, other}, 2);
}
