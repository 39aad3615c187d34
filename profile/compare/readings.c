#include "profile/compare/readings.h"

#include "base/quantity.h"

/* The recorder sees a command end about this much late. */
#define WALL_RESOLUTION_NS (100 * NS_PER_US)
/* The kernel adds up a process's resident pages in batches. */
#define MEMORY_RESOLUTION_BYTES (256 * KIB)

/* These give 0 where the run has no such figure. */
static uint64_t wall_ns(const struct run_status *status)
{
    return status->wall_ns;
}

static uint64_t peak_memory_bytes(const struct run_status *status)
{
    return status->peak_memory_bytes;
}

static struct reading judge(const struct comparison *comparison, uint64_t (*read)(const struct run_status *),
                            double resolution, double false_alarms)
{
    const id_vector *ids = comparison->runs.ids;
    AUTO_FREE double *values = memory_new(ids[SIDE_OLD].count + ids[SIDE_NEW].count + 1, sizeof *values);
    struct measurement sides[SIDE_COUNT];
    double *next = values;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        sides[side] = (struct measurement){.exposure = (double)ids[side].count,
                                           .usual_weight = resolution,
                                           .run_costs = next,
                                           .is_reading = true};
        vector_each(id, &ids[side]) {
            const uint64_t value = read(&comparison->profiles[side]->runs.items[*id].status);
            if (!value)
                return (struct reading){0};
            amount_add(&sides[side].amount, &(struct amount){.samples = 1, .weight = value});
            *next++ = (double)value;
        }
    }
    const struct test test = statistics_prepare(comparison->noise, (uint32_t)ids[SIDE_OLD].count,
                                                (uint32_t)ids[SIDE_NEW].count, false_alarms);
    return (struct reading){.is_known = true,
                            .change = statistics_judge(&test, &sides[SIDE_OLD], &sides[SIDE_NEW])};
}

void readings_judge(struct comparison *comparison, double wall_false_alarms, double memory_false_alarms)
{
    /* A simulator's time and memory are its own, and a stretch of a process's life has neither. */
    if (comparison->per_second || !profile_is_sampled(comparison->profiles[SIDE_NEW]))
        return;
    comparison->wall_time = judge(comparison, wall_ns, (double)WALL_RESOLUTION_NS, wall_false_alarms);
    comparison->peak_memory =
        judge(comparison, peak_memory_bytes, (double)MEMORY_RESOLUTION_BYTES, memory_false_alarms);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        vector_each(id, &comparison->runs.ids[side])
            comparison->peak_memory.is_bound[side] |=
                (comparison->profiles[side]->runs.items[*id].status.flags & RUN_PEAK_MEMORY_IS_BOUND) != 0;
}
