#include "recorder/unwind/copy_walk.h"

#include "recorder/unwind/inferred_step.h"

/* A stack that runs out before it is whole vouches for its inferred frames by this many sound ones. */
#define VOUCHING_FRAMES 4

/* Replays the kernel's walk in the copy until it comes to the record that the last frame's frame pointer
 * points at. The result is the index in the chain of that record's return address, or 0 if the kernel went
 * elsewhere. */
static size_t find_join(const struct stepper *self, uint64_t sampled_frame_pointer)
{
    const struct rule *rule = &self->walk->rule;
    const uint64_t record = self->registers.values[REGISTER_FP];
    uint64_t cfa;
    if (!registers_know(&self->registers, REGISTER_FP) ||
        (rule->kind == RULE_OFFSETS && rule_has_frame_record(rule) &&
         !(step_find_cfa(&self->registers, rule, &cfa) && add_offset(cfa, rule->slots[0]) == record)))
        return 0;
    uint64_t visited = sampled_frame_pointer;
    for (size_t index = 1; index < self->walk->chain_length; index++) {
        if (visited == record)
            return index;
        if (!stack_read(&self->stack, visited, &visited))
            break;
    }
    return 0;
}

/* Of the frames from first on, keeps those that tables say are linked by frame records. */
static void keep_vouched_frames(struct walk *walk, size_t first)
{
    struct unwind_mapping mapping;
    struct rule rule;
    for (size_t i = first; i < walk->count; i++) {
        if (!walk_look_up(walk, walk->frames[i].address, true, &mapping, &rule))
            walk->count = i;
        else if (rule.kind == RULE_NONE)
            walk->count = i + 1;
    }
}

/* Adds the frames of the goroutine that called C, if they make the stack whole. */
static bool add_go_callers(const struct stepper *self)
{
    struct walk tried = *self->walk;
    const struct c_call call = {tried.sample->task.tid, tried.sample->time_ns, &self->registers,
                                tried.read_memory, tried.context};
    tried.chain = tried.c_calls->chain;
    tried.chain_length = c_calls_read_chain(tried.c_calls, &call);
    if (walk_chain(&tried, 0) != STACK_WHOLE)
        return false;
    self->walk->count = tried.count;
    return true;
}

static enum stack_end go_beyond_copy(struct stepper *self, uint64_t sampled_frame_pointer)
{
    struct walk *walk = self->walk;
    const size_t index = find_join(self, sampled_frame_pointer), count = walk->count;
    const bool changes_stack = walk->rule.kind == RULE_OTHER_STACK;
    if (index) {
        const enum stack_end end = walk_chain(walk, index);
        if (end != STACK_CUT_CHAIN)
            return end;
        keep_vouched_frames(walk, count);
    } else if (walk_is_at_start(walk) || (walk->rule.calls_c && add_go_callers(self))) {
        return STACK_WHOLE;
    }
    return changes_stack                                               ? STACK_CUT_CHAIN
           : walk->sample->stack_size >= walk->sample->stack_requested ? STACK_CUT_COPY_FULL
                                                                       : STACK_CUT_COPY_SHORT;
}

static bool is_outermost(const struct rule *rule, const struct registers *registers)
{
    return rule->kind == RULE_OUTERMOST || (rule->is_clone && registers_know(registers, REGISTER_RESULT) &&
                                            registers->values[REGISTER_RESULT] == 0);
}

/* The DWARF of Go before 1.18 marks a goroutine's start by an empty frame whose return address is zero. */
static bool has_stepped_off_start(const struct stepper *self)
{
    const struct rule *rule = &self->walk->rule;
    return self->registers.values[REGISTER_PC] == 0 && rule->kind == RULE_OFFSETS &&
           rule->cfa_register == REGISTER_SP && rule->cfa_offset == CALL_BYTES &&
           walk_last(self->walk)->is_return;
}

static enum stack_end walk_frames(struct stepper *self)
{
    struct walk *walk = self->walk;
    const uint64_t sampled_frame_pointer = self->registers.values[REGISTER_FP];
    while (!is_outermost(&walk->rule, &self->registers)) {
        if (walk->count == STACK_MAX_FRAMES)
            return STACK_CUT_DEPTH;
        const enum step_result result = walk->rule.kind == RULE_NONE ? step_without_tables(self)
                                        : step_lacks_register(self)  ? step_without_register(self)
                                                                     : step_by_tables(self);
        if (result == STEP_OUTSIDE_COPY)
            return go_beyond_copy(self, sampled_frame_pointer);
        if (result == STEP_DONE ? has_stepped_off_start(self)
                                : walk->rule.kind == RULE_NONE && step_is_at_entry_point(self))
            break;
        if (result == STEP_INVALID ||
            !walk_push(walk, code_address(self->registers.values[REGISTER_PC]), !walk->rule.is_signal))
            return STACK_CUT_INVALID;
    }
    return STACK_WHOLE;
}

enum stack_end copy_walk(struct walk *walk, const struct registers *sampled)
{
    struct stepper self = {
        .walk = walk,
        .stack = {sampled->values[REGISTER_SP], walk->sample->stack, walk->sample->stack_size},
        .registers = *sampled,
    };
    const enum stack_end end = walk_frames(&self);
    /* Frames that rest on inference are kept only if the rest of the walk bore them out. */
    if (!self.proven_count || end == STACK_WHOLE ||
        (end != STACK_CUT_INVALID && walk->count >= self.proven_count + VOUCHING_FRAMES))
        return end;
    walk->count = self.proven_count;
    return STACK_CUT_NO_RULE;
}
