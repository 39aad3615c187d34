/* ptrace-clock: samples by interrupting running threads through ptrace, for systems that forbid
 * perf_event_open. Each sample weighs the CPU time that its thread used since the one before. */
#pragma once

#include "recorder/pipeline/pipeline.h"
#include "recorder/pipeline/source.h"
#include "recorder/target/launch.h"
#include "recorder/target/target.h"

struct ptrace_options {
    uint64_t period_ns;
    enum stack_mode stacks;
    uint32_t stack_size;
    struct launch *launch;       /* a held command; NULL to attach to the target's pids */
    const struct target *target; /* not system-wide */
};

/* Its samples are of event 0. What the options point to, and the pipeline, must outlive the source. Only
 * one can be open at a time. Once it is closed, a command that still runs is for launch_wait. */
MUST_CHECK struct error *ptrace_source_open(const struct ptrace_options *options, struct pipeline *pipeline,
                                            struct sample_source **source);
