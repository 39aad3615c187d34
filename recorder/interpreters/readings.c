#include "recorder/interpreters/readings.h"

/* A reading is filed under its thread and the slot of time in which its span ends. A slot is longer than any
 * span, so a sample has only two slots to look in. */
#define SLOT_BITS 20
_Static_assert(READING_LONGEST_SPAN_NS < 1 << SLOT_BITS, "a span must touch at most two slots");

#define USUAL_INTERRUPT_NS 100000
/* Many kernels count no wait at all for a thread that preempts as it wakes, and the others count the rest of
 * the interrupt. */
#define MOST_PROMPT_WAIT_NS 20000

struct stored_reading {
    uint64_t earliest_ns, latest_ns;
    uint32_t first_frame, frame_count;
    uint32_t previous; /* the next older reading in its slot, or NO_ID */
};

uint64_t readings_longest_span_ns(struct run_times before, struct run_times after)
{
    const bool was_prompt =
        after.turns > before.turns && after.waiting_ns - before.waiting_ns <= MOST_PROMPT_WAIT_NS;
    return was_prompt ? READING_LONGEST_SPAN_NS : USUAL_INTERRUPT_NS;
}

static uint64_t key_of(uint32_t tid, uint64_t slot)
{
    return id_pair(tid, (uint32_t)slot);
}

void readings_add(struct readings *readings, struct reading_span span, struct script_stack stack)
{
    struct reading_generation *newer = &readings->newer;
    const uint64_t key = key_of(span.tid, span.latest_ns >> SLOT_BITS);
    vector_push(&newer->readings,
                (struct stored_reading){span.earliest_ns, span.latest_ns, (uint32_t)newer->frames.count,
                                        (uint32_t)stack.count, id_map_get(&newer->newest_by_slot, key)});
    id_map_put(&newer->newest_by_slot, key, (uint32_t)newer->readings.count - 1);
    for (size_t i = 0; i < stack.count; i++)
        vector_push(&newer->frames, stack.frames[i]);
}

static bool find_in(const struct reading_generation *generation, uint32_t tid, uint64_t sampled_ns,
                    struct script_stack *stack)
{
    for (uint64_t ahead = 0; ahead < 2; ahead++) {
        uint32_t id = id_map_get(&generation->newest_by_slot, key_of(tid, (sampled_ns >> SLOT_BITS) + ahead));
        for (; id != NO_ID; id = generation->readings.items[id].previous) {
            const struct stored_reading *reading = &generation->readings.items[id];
            if (sampled_ns < reading->earliest_ns || sampled_ns > reading->latest_ns)
                continue;
            stack->frames = reading->frame_count ? generation->frames.items + reading->first_frame : NULL;
            stack->count = reading->frame_count;
            return true;
        }
    }
    return false;
}

bool readings_find(const struct readings *readings, uint32_t tid, uint64_t sampled_ns,
                   struct script_stack *stack)
{
    return find_in(&readings->newer, tid, sampled_ns, stack) ||
           find_in(&readings->older, tid, sampled_ns, stack);
}

static void generation_free(struct reading_generation *generation)
{
    vector_free(&generation->readings);
    vector_free(&generation->frames);
    id_map_free(&generation->newest_by_slot);
}

void readings_sweep(struct readings *readings)
{
    generation_free(&readings->older);
    readings->older = readings->newer;
    readings->newer = (struct reading_generation){0};
}

void readings_free(struct readings *readings)
{
    generation_free(&readings->older);
    generation_free(&readings->newer);
}
