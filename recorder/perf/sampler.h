/* The source of samples that uses perf_event_open: events on a held command, on every thread of running
 * processes, or on whole CPUs. */
#pragma once

#include "recorder/events/choose.h"
#include "recorder/pipeline/pipeline.h"
#include "recorder/pipeline/source.h"
#include "recorder/target/target.h"

/* What it points to must outlive the source. */
struct sampler_request {
    const event_list *events;
    const struct event_request *event_request; /* for advice */
    const struct target *target;
    pid_t command;   /* held before its exec; 0 for none */
    bool is_delayed; /* sampling is not to begin at once */
    enum stack_mode stacks;
    uint32_t stack_size; /* lowered where the rings are too small for it */
    bool is_stack_size_chosen;
    /* If set, this is called for each thread or cgroup on each online CPU, as our own events are opened. */
    struct error *(*also_open)(void *context, struct event_target on, size_t cpu_index);
    void *context;
};

/* Scans the processes that are running already, and appends what the user should be told to notices. */
MUST_CHECK struct error *sampler_open(struct sampler_request *request, struct pipeline *pipeline,
                                      text_vector *notices, struct sample_source **source);
