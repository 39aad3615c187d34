#include "profile/sums/derived.h"

#include <math.h>

static const struct ratio {
    const char *title, *key, *numerator, *denominator;
    double factor;
} ratios[] = {
    {"IPC", "instructions_per_cycle", "instructions", "cycles", 1},
    {"miss%", "cache_miss_percent", "cache-misses", "cache-references", 100},
    {"rd miss%", "l1_load_miss_percent", "L1-dcache-load-misses", "L1-dcache-loads", 100},
    {"wr miss%", "l1_store_miss_percent", "L1-dcache-store-misses", "L1-dcache-stores", 100},
    {"LL miss%", "llc_load_miss_percent", "LLC-load-misses", "LLC-loads", 100},
    {"TLB miss%", "dtlb_load_miss_percent", "dTLB-load-misses", "dTLB-loads", 100},
    {"br miss%", "branch_miss_percent", "branch-misses", "branches", 100},
};

static uint32_t find_event(const struct profile *profile, const char *generic)
{
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const struct event_record *event = &profile->events.items[id].record;
        if (strcmp(*event->generic ? event->generic : event->name, generic) == 0)
            return id;
    }
    return NO_ID;
}

/* A ratio means something only between events that watched the same modes of the same runs. */
static bool were_counted_together(const struct profile *profile, const struct event_record *left,
                                  const struct event_record *right)
{
    vector_each(run, &profile->runs) {
        bool has_left = false, has_right = false;
        for (size_t i = 0; i < run->record.event_count; i++) {
            has_left |= strcmp(run->record.events[i].name, left->name) == 0;
            has_right |= strcmp(run->record.events[i].name, right->name) == 0;
        }
        if (has_left != has_right)
            return false;
    }
    return !((left->flags ^ right->flags) & (EVENT_USER | EVENT_KERNEL));
}

void derived_find(const struct profile *profile, derived_columns *columns)
{
    for (const struct ratio *ratio = ratios; ratio < ratios + COUNT_OF(ratios); ratio++) {
        const uint32_t numerator = find_event(profile, ratio->numerator),
                       denominator = find_event(profile, ratio->denominator);
        if (numerator != NO_ID && denominator != NO_ID &&
            were_counted_together(profile, &profile->events.items[numerator].record,
                                  &profile->events.items[denominator].record))
            vector_push(columns, (struct derived_column){
                                     ratio->title, ratio->key, numerator, denominator, ratio->factor,
                                     !event_has_number(&profile->events.items[numerator]) ||
                                         !event_has_number(&profile->events.items[denominator]),
                                     *profile->events.items[numerator].record.cpus ||
                                         *profile->events.items[denominator].record.cpus,
                                     profile_is_modelled(profile)});
    }
}

double derived_value(const struct derived_column *column, const struct amount *amounts)
{
    const struct amount *above = &amounts[column->numerator], *below = &amounts[column->denominator];
    if (column->lacks_number || !amount_has_number(above) || !amount_has_number(below))
        return NAN;
    const uint64_t numerator = above->weight - (column->is_of_some_cpus ? above->unpaired : 0);
    const uint64_t denominator = below->weight - (column->is_of_some_cpus ? below->unpaired : 0);
    if (!denominator)
        return NAN;
    return column->is_at_most_whole && numerator > denominator
               ? column->factor
               : column->factor * (double)numerator / (double)denominator;
}
