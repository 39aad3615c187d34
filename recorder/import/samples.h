/* Turns the samples of a perf.data file into those that a live recording would have had: with their true
 * weights, one for each counter that was read, and with their registers in the unwinder's order. */
#pragma once

#include "recorder/import/event_table.h"
#include "recorder/import/processes.h"
#include "recorder/perf/periods.h"

#include <sys/utsname.h>

/* Fill in the first part, and leave the rest zero. */
struct imported_samples {
    struct pipeline *pipeline;
    struct imported_processes *processes;
    const struct description *description;
    bool is_system_wide;

    event_table events;
    uint64_t malformed, left_out;
    bool has_foreign_stacks; /* some copies of the stack are of an architecture that we cannot unwind */
    bool has_named_idle_task;

    struct utsname this_system;
    struct periods periods;
    struct id_map counters; /* indexes counter_values */
    VECTOR(uint64_t) counter_values;
    VECTOR(uint64_t) chain;
    uint64_t registers[64];
};

/* Whether the record can be read. If not, it is counted as malformed. */
bool imported_samples_check(struct imported_samples *samples, const struct queued *record);
/* time_ns takes the place of the sample's own time. */
void imported_samples_take(struct imported_samples *samples, const struct queued *record, uint64_t time_ns);
void imported_samples_free(struct imported_samples *samples);
