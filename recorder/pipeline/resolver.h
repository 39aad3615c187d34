/* Turns a raw sample into frames: first it unwinds the stack to addresses, and then it resolves each address
 * to an image and an offset, by the process's maps as they are at that moment. */
#pragma once

#include "recorder/output/recording.h"
#include "recorder/pipeline/tasks.h"
#include "recorder/unwind/unwinder.h"

struct resolver {
    struct recording *recording;
    struct tasks *tasks;
    struct unwinder *unwinder; /* NULL for flat samples */
    struct image_record unmapped, skid, in_kernel, not_sampled;
    struct unwind_frame leaf;
    VECTOR(struct frame) frames;
};

void resolver_init(struct resolver *resolver, struct recording *recording, struct tasks *tasks,
                   enum stack_mode stacks);
void resolver_free(struct resolver *resolver);

/* In both calls, process is NULL for a task that we cannot know, and the result is valid until the next
 * sample. Without stacks, unwinding gives the sampled address alone. */
struct unwound_stack resolver_unwind(struct resolver *resolver, struct process *process,
                                     const struct raw_sample *raw);
/* Gives one frame for each address, and has a copy kept of each image that it meets. */
const struct frame *resolver_resolve(struct resolver *resolver, struct process *process,
                                     const struct unwound_stack *stack, uint64_t time_ns);
