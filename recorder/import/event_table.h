/* Decides which of a perf.data file's events become the run's events, and under which names. */
#pragma once

#include "recorder/import/description.h"

/* Stands for the index of an event that the run does not have. */
#define EVENT_LEFT_OUT UINT32_MAX

struct imported_event {
    uint32_t index;      /* into the run's events, or EVENT_LEFT_OUT */
    bool is_cpu_counter; /* it is counted by the PMU of the CPU's cores */
    bool is_clock;
    bool has_next_periods; /* see periods.h */
};

/* Has one entry for each of the description's events, as it was when the table was filled. */
typedef VECTOR(struct imported_event) event_table;

/* Fills the table and the run's events, whose text goes into the description. Events that only track tasks or
 * fill a trace buffer are left out, and so are those beyond RUN_MAX_EVENTS. */
void event_table_fill(event_table *table, struct description *description, struct run_record *run);

/* The most events that competed for the counters of one PMU. */
size_t event_table_most_counters(const event_table *table, const struct description *description);

/* What the run's stacks are made from, and the size of its copies of the stack. */
enum stack_mode event_table_stacks(const struct description *description, uint32_t *stack_size);
