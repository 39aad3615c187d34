/* The kernel's counters for a set of events in a set of threads or CPUs, read as tables. */
#pragma once

#include "recorder/count/counts.h"

/* What read gives: a count, and for how long its event was wanted and had a counter. */
struct counter_value {
    uint64_t count, enabled_ns, running_ns;
};

/* An event's values in one thread or CPU, one for each PMU, as a reading. Where it shared a counter with
 * other events, the count is extrapolated. */
struct reading counter_reading(const struct event *event, const struct counter_value *values, size_t count);

struct counter {
    int fd;
    uint32_t place, event;
    bool is_unpaired; /* its core type lacks one of the other events */
    struct counter_value marked, latest;
};

struct counter_place {
    enum breakdown breakdown;
    uint32_t id;
    char *name;
};

/* Set the first two, and leave the rest zero. */
struct counters {
    const counted_events *events;
    const struct event_request *request;
    VECTOR(struct counter_place) places;
    VECTOR(struct counter) list; /* by place, then by event */
};

enum thread_watch {
    WATCH_FROM_EXEC, /* a held command and all that it starts; counting begins by itself */
    WATCH_FAMILY,    /* a running thread and all that it starts */
    WATCH_ALONE,
};

/* A thread that has just gone is passed over. */
MUST_CHECK struct error *counters_add_thread(struct counters *counters, pid_t tid, enum thread_watch watch);
MUST_CHECK struct error *counters_add_cpu(struct counters *counters, uint32_t cpu);
void counters_start(const struct counters *counters);

/* Reads them all. Their values from the previous update become the mark. */
void counters_update(struct counters *counters);

/* Appends the total, and if asked a table for each place: since the mark, or since the start. */
void counters_tabulate(const struct counters *counters, bool since_mark, bool by_place,
                       struct counts *counts);

void counters_close(struct counters *counters);
