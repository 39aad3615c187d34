/* Turns a weighed burst into the pipeline's samples: one for each instruction, stack and event, and for each
 * address too where those are wanted. */
#pragma once

#include "recorder/bursts/plan.h"
#include "recorder/bursts/replayer.h"
#include "recorder/bursts/weighting.h"
#include "recorder/unwind/unwinder.h"

struct weighed_burst {
    struct raw_sample
        stop; /* the thread when it was stopped; with the burst's number and the time of its end */
    struct replayed replayed;
    struct weighing weighing;
};

/* It leaves the burst's samples in disorder. */
void delivery_feed(struct weighed_burst *burst, const struct burst_plan *plan, bool wants_addresses,
                   struct pipeline *pipeline);

/* A sample's stack: the calls made in the burst, and then those frames of the stop's stack from which the
 * thread had not returned. frames has room for STACK_MAX_FRAMES. */
struct unwound_stack delivery_join_stack(const struct replay_sample *sample, const struct replay_call *calls,
                                         const struct unwound_stack *at_stop, struct unwind_frame *frames);
