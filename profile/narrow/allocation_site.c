#include "profile/narrow/allocation_site.h"

#include "profile/model/function_names.h"
#include "profile/narrow/own_code.h"

#include <sys/param.h>

/* The stacks that come to one line. */
struct meeting {
    size_t first;  /* an object that has one */
    size_t shared; /* how many calls they all have in common, from that line outwards */
};

/* Only the last part of the name counts, since a class such as Allocator has other work too. */
static bool is_wrapper(const struct profile *profile, uint32_t function)
{
    static const char *const words[] = {"alloc", "memalign", "strdup", "strndup", "memdup", "operator new"};
    const char *name = profile_qualified_name(profile, function), *colon = strrchr(name, ':');
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(colon ?: name, words[i]))
            return true;
    return false;
}

/* The positions of a stack, the innermost first. is_own is NULL for all of them. */
static void list_calls(const struct profile *profile, const id_vector *stack, const bool *is_own,
                       id_vector *calls)
{
    vector_each(id, stack) {
        const struct location *location = &profile->locations.items[*id];
        for (uint32_t i = location->position_count; i-- > 0;)
            if (!is_own || is_own[profile->positions.items[location->first_position + i].function])
                vector_push(calls, location->first_position + i);
    }
}

static void drop_wrappers(const struct profile *profile, id_vector *calls)
{
    size_t wrappers = 0;
    while (wrappers + 1 < calls->count &&
           is_wrapper(profile, profile->positions.items[calls->items[wrappers]].function))
        wrappers++;
    calls->count -= wrappers;
    for (size_t i = 0; i < calls->count; i++)
        calls->items[i] = calls->items[i + wrappers];
}

/* Copies of a line that the compiler made are one line. */
static uint64_t line_key(const struct profile *profile, uint32_t id)
{
    const struct position *position = &profile->positions.items[id];
    return position->line ? id_pair(position->file, position->line) : id_pair(NO_ID, position->function);
}

/* SIZE_MAX if one stack is only the start of the other, as when it was cut. */
static size_t first_difference(const struct profile *profile, const id_vector *one, const id_vector *other)
{
    for (size_t i = 0; i < MIN(one->count, other->count); i++)
        if (line_key(profile, one->items[i]) != line_key(profile, other->items[i]))
            return i;
    return SIZE_MAX;
}

struct allocation_site *allocation_sites_find(const struct profile *profile, const id_vector *stacks)
{
    const size_t count = profile->objects.count;
    AUTO_FREE bool *is_own = own_code_find(profile);
    AUTO_FREE id_vector *calls = memory_new(count + 1, sizeof *calls);
    AUTO_FREE struct meeting *meetings = memory_new(count + 1, sizeof *meetings);
    CLEANUP(id_map_free) struct id_map by_line = {0};
    for (size_t id = 0; id < count; id++) {
        list_calls(profile, &stacks[id], is_own, &calls[id]);
        if (!calls[id].count)
            list_calls(profile, &stacks[id], NULL, &calls[id]);
        drop_wrappers(profile, &calls[id]);
        meetings[id] = (struct meeting){id, SIZE_MAX};
        if (!calls[id].count)
            continue;
        struct meeting *meeting =
            &meetings[id_map_intern(&by_line, line_key(profile, calls[id].items[0]), id)];
        meeting->shared = MIN(meeting->shared, first_difference(profile, &calls[meeting->first], &calls[id]));
        if (calls[id].count > calls[meeting->first].count)
            meeting->first = id;
    }
    struct allocation_site *sites = memory_new(count + 1, sizeof *sites);
    for (size_t id = 0; id < count; id++) {
        sites[id] = (struct allocation_site){NO_ID, NO_ID};
        if (calls[id].count) {
            const size_t shared =
                meetings[id_map_get(&by_line, line_key(profile, calls[id].items[0]))].shared;
            sites[id] = (struct allocation_site){calls[id].items[0],
                                                 shared < calls[id].count ? calls[id].items[shared] : NO_ID};
        }
        vector_free(&calls[id]);
    }
    return sites;
}
