/* ptrace-clock samples CPU time on systems that forbid perf_event_open, by stopping threads through ptrace.
 *
 * The kernel treats such a stop like a signal, which can end a system call early, and it treats a thread that
 * has a tracer differently in other ways. So a thread is stopped only when it is known to be in user mode
 * (sentry.h), and has a tracer only during that stop (capture.h). All else is read from /proc (census.h). */
#pragma once

#include "recorder/pipeline/pipeline.h"
#include "recorder/pipeline/source.h"
#include "recorder/ptrace/visitor.h"
#include "recorder/target/launch.h"
#include "recorder/target/target.h"

struct ptrace_options {
    uint64_t period_ns;
    enum stack_mode stacks;
    uint32_t stack_size;
    struct launch *launch;          /* a held command; NULL to attach to the target's pids */
    const struct target *target;    /* not system-wide */
    struct ptrace_visitor *visitor; /* NULL for samples of CPU time */
};

/* Its samples are of event 0. What the options point to, and the pipeline, must outlive the source.
 * With a visitor, the pipeline may be NULL. Only one can be open at a time. */
MUST_CHECK struct error *ptrace_source_open(const struct ptrace_options *options, struct pipeline *pipeline,
                                            struct sample_source **source);
