/* What pcount found: the events that it was asked for, and tables of their counts. */
#pragma once

#include "recorder/events/choose.h"
#include "recorder/events/costs.h"

enum count_source {
    SOURCE_NONE, /* the event is absent */
    SOURCE_COUNTER,
    SOURCE_RUSAGE, /* the kernel's accounts of a finished command, where its counter is forbidden */
    SOURCE_SIMULATOR,
    SOURCE_BURSTS,
};

struct counted_event {
    struct event event;
    char *absent_cause; /* why it has no counter, or NULL */
    const struct simulated_event *simulated;
    enum count_source source;
    bool is_total_only; /* regions do without it: see budget.h */
};
typedef VECTOR(struct counted_event) counted_events;

struct reading {
    bool known; /* if not, it is shown as absent */
    uint64_t count;
    double share;      /* of the time for which it was counted */
    bool scaled;       /* count was extrapolated from that share */
    double deviation;  /* the standard deviation between runs, of which count is then the mean */
    double low, high;  /* the 95% interval of an estimate from bursts; high is infinite with too few */
    uint64_t unpaired; /* the part of count that is from core types which lack one of the other events */
};

enum breakdown {
    BREAKDOWN_TOTAL,
    BREAKDOWN_CPU,
    BREAKDOWN_THREAD,
    BREAKDOWN_REGION
};

struct count_table {
    enum breakdown breakdown;
    uint32_t id;    /* of a CPU or thread */
    char *name;     /* of a thread or region, as the program gave it */
    uint64_t calls; /* of a region */
    struct reading of[RUN_MAX_EVENTS];
};

/* One run or interval, or the mean of runs. */
struct counts {
    VECTOR(struct count_table) tables; /* the total comes first */
    uint64_t wall_ns, user_ns, system_ns;
    double wall_deviation_ns;
    bool has_cpu_times;
    struct costs costs; /* if simulated */
};
typedef VECTOR(struct counts) count_runs;

/* Needs at least one run. A region that a run never entered counts as zero in it. */
void counts_mean(const count_runs *runs, size_t event_count, struct counts *mean);

void counts_free(struct counts *counts);
void count_runs_free(count_runs *runs);
void counted_events_free(counted_events *events);
