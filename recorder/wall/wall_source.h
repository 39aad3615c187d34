/* The source of --wall: every thread's elapsed time. It wraps the source that samples running code, and adds
 * the time that threads spend off the CPU.
 *
 *     wall_source_new, open the inner source, wall_source_wrap */
#pragma once

#include "recorder/events/event.h"
#include "recorder/pipeline/pipeline.h"
#include "recorder/pipeline/source.h"
#include "recorder/target/launch.h"
#include "recorder/target/target.h"

#define WALL_CLOCK_NAME "wall-clock"

/* What it points to must outlive the source. */
struct wall_options {
    const struct event *clock; /* what the inner source samples: a kernel clock or ptrace-clock */
    const struct target *target;
    struct launch *launch; /* a command that is held before its exec, or NULL */
    uint32_t stack_size;   /* how much to copy of a stack whose top cannot be found */
};

/* The event that the recording has in place of the clock's. */
struct event_record wall_event_record(const struct event *clock);

/* Close the source also after an error. */
MUST_CHECK struct error *wall_source_new(const struct wall_options *options, struct pipeline *pipeline,
                                         struct sample_source **source);

/* A sampler's also_open, whose context is the source: records switches wherever the sampler has events. */
MUST_CHECK struct error *wall_source_also_open(void *source, struct event_target on, size_t cpu_index);

/* Takes over the inner source, also after an error. */
MUST_CHECK struct error *wall_source_wrap(struct sample_source *source, struct sample_source *inner);
