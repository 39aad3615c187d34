/* --simulate=fast: estimates cache misses from short bursts of the program's own instructions.
 *
 * ptrace-clock's machinery stops a thread where that is safe (ptrace/visitor.h). While it stands still, a
 * helper process runs its next few million instructions on copies of its memory and feeds their addresses to
 * a cache model (replay/). The thread then runs those same instructions itself and is timed (stopwatch.h),
 * which gives the burst its weight (weighting.h). Nothing is ever written to the program. */
#pragma once

#include "recorder/bursts/totals.h"
#include "recorder/ptrace/ptrace_source.h"

struct burst_options {
    const struct burst_plan *plan;
    enum stack_mode stacks;
    uint32_t stack_size;
    bool wants_addresses;
    struct launch *launch; /* a held command; NULL to attach to the target's pids */
    const struct target *target;
    struct burst_totals *totals; /* is added to, and is complete once the source is closed */
};

/* NULL if bursts can be taken of a command here. Otherwise the error gives the cause and the remedy. */
MUST_CHECK struct error *burst_source_check(const struct burst_plan *plan);

/* A live source. Without a pipeline it only adds to the totals. What the options point to must outlive it. */
MUST_CHECK struct error *burst_source_open(const struct burst_options *options, struct pipeline *pipeline,
                                           struct sample_source **source);

/* For a tool to say before it opens one. */
const char *burst_source_notice(const struct target *target);
