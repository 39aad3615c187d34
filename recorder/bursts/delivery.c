#include "recorder/bursts/delivery.h"

#include <math.h>

/* The index of the frame at the stop in which the thread runs again; or the count if there is none. It is
 * deeper than the returns say where longjmp or an exception has skipped frames. */
static size_t find_returned_to(const struct unwound_stack *at_stop, const struct replay_call *call)
{
    size_t index = call->returns;
    while (index < at_stop->count && at_stop->frames[index].address != call->return_address)
        index++;
    return index < at_stop->count ? index : at_stop->count;
}

struct unwound_stack delivery_join_stack(const struct replay_sample *sample, const struct replay_call *calls,
                                         const struct unwound_stack *at_stop, struct unwind_frame *frames)
{
    struct unwound_stack stack = {.frames = frames, .count = 1, .end = at_stop->end};
    frames[0] = (struct unwind_frame){.address = sample->ip};
    uint32_t call = sample->call;
    for (; call < CALL_UNKNOWN && !calls[call].returns && stack.count < STACK_MAX_FRAMES;
         call = calls[call].caller)
        frames[stack.count++] =
            (struct unwind_frame){.address = calls[call].return_address, .is_return = true};
    if (call == CALL_UNKNOWN || stack.count == STACK_MAX_FRAMES) {
        stack.end = STACK_CUT_DEPTH;
        return stack;
    }
    size_t index = call == CALL_NONE_YET ? 0 : find_returned_to(at_stop, &calls[call]);
    if (index == at_stop->count && stack.end == STACK_WHOLE)
        stack.end = STACK_CUT_INVALID;
    for (index++; index < at_stop->count && stack.count < STACK_MAX_FRAMES; index++)
        frames[stack.count++] = at_stop->frames[index];
    if (index < at_stop->count)
        stack.end = STACK_CUT_DEPTH;
    return stack;
}

static int compare_places(const struct replay_sample *left, const struct replay_sample *right)
{
    return ORDER(left->call, right->call) ?: ORDER(left->ip, right->ip) ?: ORDER(left->address, right->address);
}

static int compare_samples(const void *left, const void *right)
{
    return compare_places(left, right);
}

void delivery_feed(struct weighed_burst *burst, const struct burst_plan *plan, bool wants_addresses,
                   struct pipeline *pipeline)
{
    const struct replay_reply *reply = &burst->replayed.reply;
    const struct replay_counts *counts = &reply->windows[burst->weighing.window].counts;
    struct replay_sample *const samples = burst->replayed.samples, *end = samples;
    uint32_t drawn[REPLAY_COUNTERS] = {0};
    for (struct replay_sample *sample = samples; sample < samples + reply->sample_count; sample++) {
        if (sample->window != burst->weighing.window)
            continue;
        drawn[sample->counter]++;
        sample->address = wants_addresses ? sample->address : 0;
        *end++ = *sample;
    }
    if (end == samples)
        return;
    qsort(samples, (size_t)(end - samples), sizeof *samples, compare_samples);

    const struct unwound_stack at_stop = pipeline_unwind(pipeline, &burst->stop);
    struct unwind_frame frames[STACK_MAX_FRAMES];
    double carried[SIMULATED_EVENT_COUNT] = {0}; /* what rounding has left over */
    for (const struct replay_sample *first = samples, *next; first < end; first = next) {
        double weights[SIMULATED_EVENT_COUNT] = {0};
        for (next = first; next < end && compare_places(first, next) == 0; next++)
            for (size_t event = 0; event < plan->selection.count; event++)
                if (plan->counters[event] >> next->counter & 1)
                    weights[event] +=
                        burst->weighing.scale * (double)counts->of[next->counter] / drawn[next->counter];
        const struct unwound_stack stack =
            delivery_join_stack(first, burst->replayed.calls, &at_stop, frames);
        struct raw_sample raw = burst->stop;
        raw.ip = first->ip;
        raw.data.address = first->address;
        for (raw.event = 0; raw.event < plan->selection.count; raw.event++) {
            raw.weight = (uint64_t)floor(weights[raw.event] + carried[raw.event]);
            carried[raw.event] += weights[raw.event] - (double)raw.weight;
            raw.is_withheld = weighting_gap(&burst->weighing, plan->counters[raw.event]) != BURST_GAP_NONE;
            if (raw.weight)
                pipeline_unwound_sample(pipeline, &raw, &stack);
        }
    }
}
