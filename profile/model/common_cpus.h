/* The CPUs that have all of a run's events. On a hybrid CPU an event may exist on one type of core only. */
#pragma once

#include "base/id_map.h"
#include "format/records.h"

/* All zero holds every CPU. */
struct common_cpus {
    uint32_t partial_events; /* how many events exist on only some CPUs */
    struct id_map by_cpu;    /* how many of those each CPU has */
};

/* Replaces what was known. */
void common_cpus_find(struct common_cpus *common, const struct run_record *run);
void common_cpus_free(struct common_cpus *common);

static inline bool common_cpus_hold(const struct common_cpus *common, uint32_t cpu)
{
    return !common->partial_events || id_map_get(&common->by_cpu, cpu) == common->partial_events;
}
