#include "profile/narrow/by_data.h"

#include "base/text.h"
#include "profile/model/function_names.h"
#include "profile/narrow/totals.h"

#include <fnmatch.h>
#include <inttypes.h>

void by_data_widen_request(struct profile_request *request, const struct selection *selection)
{
    if (!selection->objects.count)
        return;
    request->keep |= KEEP_DATA;
    request->naming = NAME_LINES;
}

struct error *by_data_require(const struct profile *profile, const char *option)
{
    if (profile->has_data || !profile->cells.count)
        return NULL;
    return error_new(
        "%s needs data addresses, and this recording has none. Record again with prec --data and "
        "--simulate=fast, -e page-faults or a precise memory event, or import from perf record -d",
        option);
}

/* The whole name, or its last parts: b is also ns::b, and a.db is also /srv/a.db. */
static bool matches_name(const char *pattern, const char *name)
{
    if (text_ends_with(name, pattern)) {
        const size_t before = strlen(name) - strlen(pattern);
        if (!before || name[before - 1] == '/' || (before > 1 && strncmp(name + before - 2, "::", 2) == 0))
            return true;
    }
    /* Brackets are common in names, so they alone make no glob. */
    return strpbrk(pattern, "*?") &&
           (fnmatch(pattern, name, 0) == 0 || fnmatch(pattern, text_basename(name), 0) == 0);
}

static bool matches_call(const struct profile *profile, const char *pattern, uint32_t id)
{
    if (id == NO_ID)
        return false;
    const struct position *position = &profile->positions.items[id];
    AUTO_FREE char *place =
        position->line ? text_format("%s:%" PRIu32, profile->files.items[position->file].path, position->line)
                       : NULL;
    return place ? matches_name(pattern, place)
                 : matches_name(pattern, profile_qualified_name(profile, position->function));
}

static bool matches(const struct profile *profile, const char *pattern, const struct profile_object *object)
{
    AUTO_FREE char *kind = text_format("[%s]", object_kind_name(object->kind));
    return strcmp(pattern, kind) == 0 || matches_name(pattern, object->name) ||
           matches_call(profile, pattern, object->call) || matches_call(profile, pattern, object->caller);
}

/* is_marked may be NULL. False if nothing matches. */
static bool mark(const struct profile *profile, const char *pattern, bool *is_marked)
{
    bool has_match = false;
    for (size_t id = 0; id < profile->objects.count; id++) {
        const bool is_match = matches(profile, pattern, &profile->objects.items[id]);
        has_match |= is_match;
        if (is_marked)
            is_marked[id] |= is_match;
    }
    return has_match;
}

static struct error *refuse(const struct profile *profile, const char *pattern)
{
    const char *nearest = NULL;
    vector_each(object, &profile->objects)
        if (!nearest || text_distance(pattern, object->name) < text_distance(pattern, nearest))
            nearest = object->name;
    struct error *error = error_new("no sampled data is called '%s'", pattern);
    return nearest && text_distance(pattern, nearest) <= strlen(pattern) / 3
               ? error_advise(error, "Did you mean data:%s? prep --by data lists the names", nearest)
               : error_advise(error, "prep --by data lists the names");
}

struct error *by_data_select(struct profile *profile, const struct selection *selection)
{
    if (!selection->objects.count || !profile->cells.count)
        return NULL;
    TRY(by_data_require(profile, "data:"));
    const bool may_match_nothing = profile->request->last_us || profile->request->is_one_side;
    /* The entry after the last object is for the samples that have no address. */
    AUTO_FREE bool *is_marked = memory_new(profile->objects.count + 1, sizeof *is_marked);
    vector_each(pattern, &selection->objects) {
        const bool is_unknown = strcmp(*pattern, UNKNOWN_NAME) == 0;
        is_marked[profile->objects.count] |= is_unknown;
        if (!mark(profile, *pattern, is_marked) && !is_unknown && !may_match_nothing)
            return refuse(profile, *pattern);
    }
    size_t kept = 0;
    vector_each(cell, &profile->cells) {
        const uint32_t object = cell_access(profile, cell)->object;
        if (is_marked[object == NO_ID ? profile->objects.count : object])
            profile->cells.items[kept++] = *cell;
    }
    profile->cells.count = kept;
    totals_sum(profile);
    return kept || may_match_nothing ? NULL
                                     : error_new("none of the selected samples touched that data. prep --by "
                                                 "data with the other specs shows what they touched");
}

struct error *by_data_check_sides(const struct profile *old, const struct profile *new)
{
    CLEANUP(selection_free) struct selection selection = {0};
    TRY(selection_parse(&selection, new->request));
    vector_each(pattern, &selection.objects)
        if (strcmp(*pattern, UNKNOWN_NAME) != 0 && !mark(old, *pattern, NULL) && !mark(new, *pattern, NULL))
            return refuse(new, *pattern);
    return NULL;
}
