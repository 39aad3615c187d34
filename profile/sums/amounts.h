/* What views ask of a row's amounts, which are one for each of the profile's events. */
#pragma once

#include "profile/model/profile.h"

/* A row that has no number, beside others that have, counts as having samples: left out, it would read as 0.
 */
static inline bool amounts_have_samples(const struct profile *profile, const struct amount *amounts)
{
    for (size_t event = 0; event < profile->events.count; event++)
        if (amounts[event].samples || (amounts[event].spread && !amount_has_number(&amounts[event]) &&
                                       event_has_number(&profile->events.items[event])))
            return true;
    return false;
}

/* Whether any event has at least that share of the selection. */
static inline bool amounts_reach(const struct profile *profile, const struct amount *amounts, double percent)
{
    for (size_t event = 0; event < profile->events.count; event++)
        if (amount_percent(&amounts[event], &profile->events.items[event].total) >= percent)
            return true;
    return false;
}

/* Hottest first, by each event in turn. */
static inline int amounts_order(const struct profile *profile, const struct amount *left,
                                const struct amount *right)
{
    for (size_t event = 0; event < profile->events.count; event++)
        if (left[event].weight != right[event].weight)
            return ORDER(right[event].weight, left[event].weight);
    return 0;
}

/* Whether counts land on an instruction after the one that earned them, as those of any timer do. */
static inline bool event_lands_late(const struct event_record *event)
{
    return event->flags & EVENT_SKIDS || event->measure != MEASURE_OCCURRENCES;
}
