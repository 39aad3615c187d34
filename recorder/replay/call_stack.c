#include "recorder/replay/call_stack.h"

#include "recorder/replay/fixed_map.h"

void call_stack_init(struct call_stack *stack)
{
    fixed_map_init(&stack->call_ids, REPLAY_MOST_CALLS);
}

void call_stack_free(struct call_stack *stack)
{
    id_map_free(&stack->call_ids);
}

void call_stack_begin(struct call_stack *stack)
{
    if (stack->call_count)
        id_map_clear(&stack->call_ids);
    stack->depth = stack->lost_depth = stack->returns = stack->call_count = 0;
    stack->base.call = CALL_NONE_YET;
}

static void drop_frames_below(struct call_stack *stack, uint64_t slot)
{
    while (stack->depth && stack->frames[stack->depth - 1].slot < slot) {
        stack->depth--;
        stack->lost_depth = 0;
    }
}

void call_stack_call(struct call_stack *stack, uint64_t slot, uint64_t return_address)
{
    drop_frames_below(stack, slot + 1);
    if (stack->depth == CALL_STACK_MOST_FRAMES)
        stack->lost_depth++;
    else
        stack->frames[stack->depth++] = (struct call_frame){slot, return_address, CALL_NONE_YET};
}

void call_stack_return(struct call_stack *stack, uint64_t slot, uint64_t return_address)
{
    drop_frames_below(stack, slot);
    if (!stack->depth) {
        stack->base = (struct call_frame){slot, return_address, CALL_NONE_YET};
        stack->returns++;
    } else if (stack->frames[stack->depth - 1].slot == slot) {
        drop_frames_below(stack, slot + 1);
    } else if (stack->lost_depth) {
        stack->lost_depth--;
    }
}

static uint32_t intern(struct call_stack *stack, struct replay_call call)
{
    if (call.caller == CALL_UNKNOWN)
        return CALL_UNKNOWN;
    /* Two calls can have the same key, and the later one then takes the next. */
    for (uint64_t key = call.return_address ^ (uint64_t)(call.caller + call.returns) << 47;; key++) {
        uint32_t id = id_map_get(&stack->call_ids, key);
        if (id == NO_ID) {
            if (stack->call_count == REPLAY_MOST_CALLS)
                return CALL_UNKNOWN;
            id = stack->call_count++;
            stack->calls[id] = call;
            id_map_put(&stack->call_ids, key, id);
        }
        const struct replay_call *known = &stack->calls[id];
        if (known->return_address == call.return_address && known->caller == call.caller &&
            known->returns == call.returns)
            return id;
    }
}

uint32_t call_stack_current(struct call_stack *stack)
{
    if (stack->lost_depth)
        return CALL_UNKNOWN;
    if (stack->returns && stack->base.call == CALL_NONE_YET)
        stack->base.call =
            intern(stack, (struct replay_call){stack->base.return_address, CALL_NONE_YET, stack->returns});
    uint32_t known = stack->depth;
    while (known && stack->frames[known - 1].call == CALL_NONE_YET)
        known--;
    uint32_t call = known ? stack->frames[known - 1].call : stack->base.call;
    for (struct call_frame *frame = stack->frames + known; frame < stack->frames + stack->depth; frame++)
        call = frame->call = intern(stack, (struct replay_call){frame->return_address, call, 0});
    return call;
}
