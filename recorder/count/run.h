/* One run of pcount: starts or attaches to what is counted, writes intervals, and gathers the totals. */
#pragma once

#include "recorder/bursts/totals.h"
#include "recorder/count/output.h"
#include "recorder/simulate/caches.h"
#include "recorder/target/launch.h"
#include "recorder/target/target.h"

struct count_interval {
    uint64_t step_ns; /* 0 for no intervals */
    uint64_t limit;   /* how many, or 0 */
};

struct count_job {
    char *const *command; /* or NULL */
    struct target target;
    id_vector threads; /* counted without what they start */
    bool by_thread, by_cpu;
    struct count_interval interval;
    uint64_t duration_ns;     /* or 0 */
    enum event_method method; /* as --simulate chooses it */
    struct caches caches;

    struct event_request request;
    struct signals signals;
    counted_events events;
    text_vector warnings;
    char *simulation;       /* set by a simulated run: the simulator and its caches */
    struct burst_plan plan; /* these two are for --simulate=fast */
    struct burst_totals bursts;
};

struct run_outcome {
    int exit_status; /* for the tool to exit with, also after an error */
    bool stopped;    /* by a signal to the tool */
};

/* The caller frees the counts in either case. */
MUST_CHECK struct error *run_count(struct count_job *job, struct count_output *output, struct counts *counts,
                                   struct run_outcome *outcome);

/* Takes the text over, and drops it if it is there already. */
void run_add_warning(struct count_job *job, char *text);
