/* Puts a thread's script frames in their places among its native frames. Each call of the interpreter's loop
 * on the native stack is running one or more script frames, and they become that call's callees. */
#pragma once

#include "recorder/interpreters/language.h"
#include "recorder/unwind/unwinder.h"

struct script_stack {
    const struct script_frame *frames; /* innermost first */
    size_t count;
    /* The process switches stacks, so the outer calls of the loop may be those of another coroutine. */
    bool may_lack_callers;
};

/* script is NULL if the frames were not read. In that case, and when they do not fit the calls of the loop,
 * the native stack gets SCRIPT_UNREAD_OFFSET above it. woven has room for STACK_MAX_FRAMES, and holds the
 * result. */
struct unwound_stack weave(const struct interpreter *interpreter, const struct unwound_stack *native,
                           const struct script_stack *script, struct unwind_frame *woven);
