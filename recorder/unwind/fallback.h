/* Steps over one frame with libunwind, where the rule is a DWARF expression: a signal frame, a realigned
 * stack, a lazy PLT stub. */
#pragma once

#include "recorder/unwind/state.h"
#include "symbols/frame_entries.h"

struct fallback;

struct fallback_frame {
    const struct frame_section *eh_frame;
    uint32_t entry_offset;
    uint64_t address; /* at which the rule was looked up */
    uint64_t bias;    /* from link-time addresses to the process's */
    bool is_signal;
};

struct fallback *fallback_new(void);
void fallback_free(struct fallback *fallback);

/* On success the registers are the caller's; otherwise they are unchanged. */
enum step_result fallback_step(struct fallback *fallback, const struct fallback_frame *frame,
                               const struct stack_copy *stack, struct registers *registers);
