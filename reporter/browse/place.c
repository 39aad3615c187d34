#include "reporter/browse/place.h"

struct function_mark place_mark_function(const struct profile *profile, uint32_t id, struct interner *texts)
{
    if (id == NO_ID)
        return (struct function_mark){0};
    const struct profile_function *function = &profile->functions.items[id];
    const char *file = function->file == NO_ID ? NULL : profile->files.items[function->file].path;
    return (struct function_mark){interner_keep(texts, function->name),
                                  interner_keep(texts, profile->images.items[function->image].record.path),
                                  interner_keep(texts, file), function->line, id};
}

static bool is_marked(const struct profile *profile, uint32_t id, const struct function_mark *mark)
{
    const struct profile_function *function = &profile->functions.items[id];
    return strcmp(function->name, mark->name) == 0 &&
           strcmp(profile->images.items[function->image].record.path, mark->image) == 0 &&
           (!mark->file || (function->file != NO_ID && function->line == mark->line &&
                            strcmp(profile->files.items[function->file].path, mark->file) == 0));
}

uint32_t place_find_function(const struct profile *profile, const struct function_mark *mark)
{
    if (!mark->name)
        return NO_ID;
    if (mark->id < profile->functions.count && is_marked(profile, mark->id, mark))
        return mark->id;
    for (uint32_t id = 0; id < profile->functions.count; id++)
        if (is_marked(profile, id, mark))
            return id;
    return NO_ID;
}

uint32_t place_find_file(const struct profile *profile, const char *path)
{
    for (uint32_t id = 0; path && id < profile->files.count; id++)
        if (strcmp(profile->files.items[id].path, path) == 0)
            return id;
    return NO_ID;
}
