#include "profile/narrow/event_map.h"

/* The first event of that name that no earlier event of the run has taken, or else the end of the list. */
static uint32_t find_free(const struct event_map *map, uint32_t index, const char *name,
                          const profile_events *events)
{
    uint32_t id = 0;
    for (; id < events->count; id++) {
        bool is_free = strcmp(events->items[id].record.name, name) == 0;
        for (uint32_t earlier = 0; earlier < index; earlier++)
            is_free &= map->ids[earlier] != id;
        if (is_free)
            break;
    }
    return id;
}

struct error *event_map_build(struct event_map *map, const struct run_record *run,
                              const struct selection *selection, profile_events *events)
{
    for (uint32_t index = 0; index < run->event_count; index++) {
        const struct event_record *record = &run->events[index];
        map->ids[index] = NO_ID;
        if (selection_event_rank(selection, record) == NO_ID)
            continue;
        const uint32_t id = find_free(map, index, record->name, events);
        if (id == PROFILE_MAX_EVENTS)
            return error_new("the recordings hold more than the limit of %d events. Choose some with event:",
                             PROFILE_MAX_EVENTS);
        if (id == events->count)
            vector_push(events, (struct profile_event){.record = *record});
        events->items[id].record.flags |= record->flags;
        map->ids[index] = id;
    }
    return NULL;
}
