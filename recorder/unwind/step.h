/* Steps from one frame's registers to its caller's, through the copy of the stack. After STEP_DONE the
 * registers are the caller's, and otherwise they are unchanged. */
#pragma once

#include "recorder/unwind/walk.h"

#define RECORD_BYTES (2 * WORD_BYTES)

struct stepper {
    struct walk *walk;
    struct stack_copy stack;
    struct registers registers; /* of the last frame; without SP, its value is a lower bound */
    size_t proven_count; /* the frames up to the first step that no table vouched for; 0 before such a step */
};

static inline uint64_t add_offset(uint64_t address, int32_t offset)
{
    return address + (uint64_t)(int64_t)offset;
}

/* Says that the next step rests on inference, so that the rest of the walk must bear it out. */
static inline void step_mark_unproven(struct stepper *self)
{
    if (!self->proven_count)
        self->proven_count = self->walk->count;
}

bool step_find_cfa(const struct registers *registers, const struct rule *rule, uint64_t *cfa);

/* By a rule of the kind RULE_OFFSETS. */
enum step_result step_by_offsets(struct stepper *self, const struct rule *rule);

/* By the frame record that the frame pointer points at. */
enum step_result step_by_record(struct stepper *self);

/* By the last frame's rule, of any kind that comes from tables. */
enum step_result step_by_tables(struct stepper *self);
