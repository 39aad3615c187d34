/* Adds up the samples of idle CPUs, which have no stack and would otherwise fill a system-wide recording. */
#pragma once

#include "base/id_map.h"
#include "base/vector.h"
#include "format/records.h"

/* One running sum for each CPU and event. All zero is empty. */
struct idle_sums {
    VECTOR(struct sample) sums; /* a count of 0 means that nothing is pending */
    struct id_map by_cpu_and_event;
};

/* Adds the sample to its sum. A sum covers a quarter of a second at most, so that timelines stay true: if the
 * sample starts a new one, the old sum is returned. Otherwise the result has a count of 0. */
struct sample idle_sums_add(struct idle_sums *idle, const struct sample *sample);
void idle_sums_free(struct idle_sums *idle);
