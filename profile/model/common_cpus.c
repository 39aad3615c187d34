#include "profile/model/common_cpus.h"

#include "base/quantity.h"

void common_cpus_find(struct common_cpus *common, const struct run_record *run)
{
    common_cpus_free(common);
    for (uint32_t event = 0; event < run->event_count; event++) {
        if (!*run->events[event].cpus)
            continue;
        CLEANUP(id_vector_free) id_vector cpus = {0};
        /* A damaged list gives the CPUs before the damage. */
        error_free(quantity_parse_ids(run->events[event].cpus, &cpus));
        vector_each(cpu, &cpus)
            if (id_map_intern(&common->by_cpu, *cpu, 0) == common->partial_events)
                id_map_put(&common->by_cpu, *cpu, common->partial_events + 1);
        common->partial_events++;
    }
}

void common_cpus_free(struct common_cpus *common)
{
    id_map_free(&common->by_cpu);
    *common = (struct common_cpus){0};
}
