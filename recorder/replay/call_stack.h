/* Follows the calls and returns of a burst, relative to the stack that the thread had at the stop. A frame is
 * known by the slot that holds its return address, so one that longjmp or an exception has skipped is dropped
 * at the next call or return. */
#pragma once

#include "base/id_map.h"
#include "recorder/replay/protocol.h"

#define CALL_STACK_MOST_FRAMES 4096

struct call_frame {
    uint64_t slot, return_address;
    uint32_t call; /* CALL_NONE_YET until a sample needs it */
};

struct call_stack {
    struct call_frame frames[CALL_STACK_MOST_FRAMES];
    uint32_t depth;
    uint32_t lost_depth;    /* of the calls for which frames had no room */
    struct call_frame base; /* the last return from a frame that is older than the burst */
    uint32_t returns;       /* how many of those there have been */

    struct replay_call calls[REPLAY_MOST_CALLS];
    uint32_t call_count;
    struct id_map call_ids;
};

/* For one that is all zero. Nothing is allocated afterwards. */
void call_stack_init(struct call_stack *stack);
void call_stack_free(struct call_stack *stack);
void call_stack_begin(struct call_stack *stack);

void call_stack_call(struct call_stack *stack, uint64_t slot, uint64_t return_address);
void call_stack_return(struct call_stack *stack, uint64_t slot, uint64_t return_address);

/* The innermost frame, as a replay_sample names it. */
uint32_t call_stack_current(struct call_stack *stack);
