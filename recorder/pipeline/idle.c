#include "recorder/pipeline/idle.h"

#define LONGEST_SUM_US 250000

struct sample idle_sums_add(struct idle_sums *idle, const struct sample *sample)
{
    const uint32_t id =
        id_map_intern(&idle->by_cpu_and_event, id_pair(sample->cpu, sample->event), idle->sums.count);
    if (id == idle->sums.count)
        vector_resize(&idle->sums, id + 1);
    struct sample *sum = &idle->sums.items[id];
    if (sum->count && sample->time_us <= sum->time_us + LONGEST_SUM_US) {
        sum->count++;
        sum->weight += sample->weight;
        return (struct sample){0};
    }
    const struct sample finished = *sum;
    *sum = *sample;
    return finished;
}

void idle_sums_free(struct idle_sums *idle)
{
    vector_free(&idle->sums);
    id_map_free(&idle->by_cpu_and_event);
}
