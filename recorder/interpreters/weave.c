#include "recorder/interpreters/weave.h"

static bool is_loop(const struct interpreter *interpreter, struct unwind_frame frame)
{
    const uint64_t address = frame.address - frame.is_return - interpreter->bias;
    return !frame.in_kernel && (address_range_holds(interpreter->build.loop, address) ||
                                address_range_holds(interpreter->build.cold_loop, address));
}

static struct unwind_frame script_frame(uint32_t line)
{
    return (struct unwind_frame){.address = line, .is_script = true};
}

static struct unwound_stack mark_unread(const struct unwound_stack *native, struct unwind_frame *woven)
{
    struct unwound_stack stack = *native;
    if (stack.count == STACK_MAX_FRAMES)
        return stack;
    stack.frames = memcpy(woven, native->frames, native->count * sizeof *woven);
    woven[stack.count++] = script_frame(SCRIPT_UNREAD_OFFSET);
    return stack;
}

struct unwound_stack weave(const struct interpreter *interpreter, const struct unwound_stack *native,
                           const struct script_stack *script, struct unwind_frame *woven)
{
    size_t loops = 0, groups = 0;
    for (size_t i = 0; i < native->count; i++)
        loops += is_loop(interpreter, native->frames[i]);
    const bool is_whole = native->end == STACK_WHOLE;
    /* A thread that is not inside the loop is running no script, so it needs no reading. */
    if (is_whole && !loops && !(script && script->count))
        return *native;
    for (size_t i = 0; script && i < script->count; i++)
        groups += script->frames[i].is_first_in_loop;
    /* The innermost call may be just starting or ending, and then has no frame. A cut stack lacks outer
     * calls. */
    if (!script || (loops > groups + 1 && !script->may_lack_callers) || (is_whole && loops < groups) ||
        native->count + script->count > STACK_MAX_FRAMES)
        return mark_unread(native, woven);

    bool skips_loop = loops > groups && !script->may_lack_callers;
    size_t count = 0, next = 0;
    for (size_t i = 0; i < native->count; i++) {
        if (is_loop(interpreter, native->frames[i])) {
            for (bool is_done = skips_loop; !is_done && next < script->count; next++) {
                woven[count++] = script_frame(script->frames[next].line);
                is_done = script->frames[next].is_first_in_loop;
            }
            skips_loop = false;
        }
        woven[count++] = native->frames[i];
    }
    /* Beyond a cut, the script's callers are still known. */
    while (next < script->count)
        woven[count++] = script_frame(script->frames[next++].line);
    struct unwound_stack stack = *native;
    stack.frames = woven;
    stack.count = count;
    return stack;
}
