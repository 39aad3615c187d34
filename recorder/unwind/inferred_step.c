#include "recorder/unwind/inferred_step.h"

/* How much of a frame is searched for a return address that its record would skip. */
#define WORDS_SEARCHED_FOR_SKIP 16
/* How much of a frame is searched for the call that entered its function. */
#define WORDS_SEARCHED_FOR_ENTRY 1024
/* The furthest that a function's entry is taken to be from an address in it. */
#define MOST_FUNCTION_BYTES 65536
#define MOST_START_CODE_BYTES 1024
/* The most that HotSpot's interpreter extends its caller's frame by, for arguments and locals. */
#define MOST_EXTENSION_BYTES 4096

static bool follows_call(struct call call)
{
    return call.kind == CALL_DIRECT || call.kind == CALL_INDIRECT;
}

static uint64_t return_address_of(const struct stepper *stepped)
{
    return code_address(stepped->registers.values[REGISTER_PC]);
}

/* The last frame's rule, supposing that the call before a return address is what entered its function. */
static struct rule rule_if_called_from(const struct walk *walk, uint64_t return_address, struct call call)
{
    const struct unwind_mapping *mapping = &walk->mapping;
    const uint64_t entry = add_offset(return_address, call.distance);
    if (entry < mapping->start || entry >= mapping->end)
        return (struct rule){.kind = RULE_NONE};
    return inference_rule_from_entry(mapping->inference, mapping_offset(mapping, entry),
                                     mapping_offset(mapping, walk_last(walk)->address));
}

/* A guess is believed if the call that it finds can have led here. */
static bool confirms_guess(const struct walk *walk, uint64_t return_address)
{
    const struct call call = walk_call_before(walk, return_address);
    if (call.kind != CALL_DIRECT)
        return call.kind == CALL_INDIRECT;
    const uint64_t entry = add_offset(return_address, call.distance);
    const bool is_elsewhere = entry < walk->mapping.start || entry >= walk->mapping.end;
    return is_elsewhere ? walk->mapping.is_generated
                        : rule_if_called_from(walk, return_address, call).kind == RULE_OFFSETS;
}

/* Tries each word that follows a direct call: if running from that call's target to here makes a frame that
 * ends exactly at the word, it is the return address. This is for functions that never return. */
static bool step_by_entry(struct stepper *self)
{
    const struct walk *walk = self->walk;
    const uint64_t top = self->registers.values[REGISTER_SP], address = walk_last(walk)->address;
    uint64_t word;
    for (uint64_t at = top;
         at - top < WORDS_SEARCHED_FOR_ENTRY * WORD_BYTES && stack_read(&self->stack, at, &word);
         at += WORD_BYTES) {
        word = code_address(word);
        if (word < walk->mapping.start || word >= walk->mapping.end)
            continue;
        const struct call call = walk_call_before(walk, word);
        if (call.kind != CALL_DIRECT || address - add_offset(word, call.distance) > MOST_FUNCTION_BYTES)
            continue;
        const struct rule rule = rule_if_called_from(walk, word, call);
        if (rule.kind == RULE_OFFSETS && !rule.is_guess && rule.return_slot &&
            add_offset(add_offset(top, rule.cfa_offset), rule.return_slot) == at)
            return step_by_offsets(self, &rule) == STEP_DONE;
    }
    return false;
}

/* Code that keeps no record leaves its caller's in the frame pointer. The sign of that is a return address,
 * into a function that does keep one, nearer than the record. */
static bool record_may_be_callers(const struct stepper *self)
{
    const uint64_t record = self->registers.values[REGISTER_FP], top = self->registers.values[REGISTER_SP];
    struct unwind_mapping mapping;
    struct rule rule;
    uint64_t word;
    for (uint64_t at = top; at < record && at - top < WORDS_SEARCHED_FOR_SKIP * WORD_BYTES; at += WORD_BYTES)
        if (stack_read(&self->stack, at, &word) && walk_look_up(self->walk, word, true, &mapping, &rule) &&
            rule_has_frame_record(&rule) && walk_may_return_to(self->walk, word))
            return true;
    return false;
}

/* Where the return address is at the first instruction of a function, if it is known. */
static bool read_entry_return_address(const struct stepper *self, uint64_t *address)
{
    *address = code_address(self->registers.values[REGISTER_RETURN]);
    return CALL_BYTES == 0 ? registers_know(&self->registers, REGISTER_RETURN)
                           : stack_read(&self->stack, self->registers.values[REGISTER_SP], address);
}

/* For sampled code that cannot be read: whether it seems to have made no frame yet. A link register points
 * into the function itself once that has made a call, so it tells only if it points into code with tables. */
static bool seems_frameless(const struct stepper *self)
{
    struct unwind_mapping mapping;
    struct rule rule;
    uint64_t address, recorded = 0;
    if (!read_entry_return_address(self, &address) || !walk_may_return_to(self->walk, address))
        return false;
    stack_read(&self->stack, self->registers.values[REGISTER_FP] + WORD_BYTES, &recorded);
    return CALL_BYTES != 0 ||
           (address != code_address(recorded) && walk_look_up(self->walk, address, true, &mapping, &rule) &&
            rule.kind != RULE_NONE);
}

/* HotSpot's interpreter moves its caller's stack pointer to make room for locals, and keeps the true one just
 * below its frame record. Compiled callers count from that. Other JITs keep no stack address there. */
static void restore_extended_frame(struct stepper *self, uint64_t record)
{
    uint64_t saved;
    if (self->walk->mapping.is_generated && stack_read(&self->stack, record - WORD_BYTES, &saved) &&
        saved - (record + RECORD_BYTES) < MOST_EXTENSION_BYTES && saved % WORD_BYTES == 0) {
        struct unwind_mapping mapping;
        struct rule rule;
        if (walk_look_up(self->walk, return_address_of(self), true, &mapping, &rule) && mapping.is_generated)
            registers_set(&self->registers, REGISTER_SP, saved);
    }
}

/* The last resort. Like the kernel, it takes the code to keep a frame record, unless there are signs that it
 * does not. */
static enum step_result step_by_trusted_record(struct stepper *self, bool is_frameless)
{
    struct walk *walk = self->walk;
    const uint64_t record = self->registers.values[REGISTER_FP];
    const bool is_unreadable = inference_call_before(walk->mapping.inference,
                                                     mapping_offset(&walk->mapping, walk_last(walk)->address))
                                   .kind == CALL_UNREADABLE;
    if (is_unreadable && !walk_last(walk)->is_return && seems_frameless(self)) {
        if (CALL_BYTES == 0) {
            const struct rule at_entry = rule_at_entry();
            return step_by_offsets(self, &at_entry);
        }
        walk->chain_may_skip = true;
        return STEP_INVALID;
    }
    if (record < self->registers.values[REGISTER_SP])
        return STEP_INVALID;
    const bool skips =
        is_frameless || (CALL_BYTES != 0 && !walk->mapping.is_generated && record_may_be_callers(self));
    const enum step_result result = step_by_record(self);
    if (result != STEP_DONE)
        return result;
    restore_extended_frame(self, record);
    return !skips || walk_push_hidden_caller(walk, return_address_of(self)) ? STEP_DONE : STEP_INVALID;
}

static enum step_result step_by_inferred_rule(struct stepper *self, struct rule rule)
{
    struct registers *registers = &self->registers;
    if (rule.kind != RULE_OFFSETS || (rule.is_indirect && !registers_know(registers, rule.cfa_register)))
        return STEP_INVALID;
    if (!rule.is_indirect)
        return step_by_offsets(self, &rule);
    uint64_t base;
    if (!stack_read(&self->stack, add_offset(registers->values[rule.cfa_register], rule.pointer_offset),
                    &base) ||
        (rule.pops_record &&
         !stack_read(&self->stack, registers->values[REGISTER_FP], &registers->values[REGISTER_FP])))
        return STEP_INVALID;
    /* No frame needs the register for results, so it can carry the base. */
    registers_set(registers, rule.cfa_register = REGISTER_RESULT, base);
    rule.slots[0] = rule.pops_record ? 0 : rule.slots[0];
    return step_by_offsets(self, &rule);
}

enum step_result step_without_tables(struct stepper *self)
{
    const struct walk *walk = self->walk;
    const struct unwind_frame *last = walk_last(walk);
    const struct rule rule = inference_rule(walk->mapping.inference,
                                            mapping_offset(&walk->mapping, last->address), last->is_return);
    step_mark_unproven(self);
    struct stepper tried = *self;
    const enum step_result result = step_by_inferred_rule(&tried, rule);
    if (result == STEP_OUTSIDE_COPY && !rule.is_guess)
        return result;
    if (result == STEP_DONE && (rule.is_guess ? confirms_guess(walk, return_address_of(&tried))
                                              : walk_may_return_to(walk, return_address_of(&tried)))) {
        if (rule.cfa_register == REGISTER_FP && !rule.is_indirect)
            restore_extended_frame(&tried, self->registers.values[REGISTER_FP]);
        /* A JIT's code may save the frame pointer and still leave it pointing at an outer frame's record. */
        if (!last->is_return && self->registers.values[REGISTER_FP] >= tried.registers.values[REGISTER_SP])
            self->walk->leaf_has_no_record = true;
        *self = tried;
        return STEP_DONE;
    }
    if (!walk->mapping.is_generated && registers_know(&self->registers, REGISTER_SP) && step_by_entry(self))
        return STEP_DONE;
    return step_by_trusted_record(self, rule.kind == RULE_OFFSETS && !rule.is_guess && !rule.slots[0]);
}

bool step_is_at_entry_point(const struct stepper *self)
{
    const struct unwind_mapping *mapping = &self->walk->mapping;
    const uint64_t offset = mapping_offset(mapping, walk_last(self->walk)->address);
    uint64_t entry;
    return tables_entry_point(mapping->tables, &entry) && offset - entry < MOST_START_CODE_BYTES &&
           inference_reaches(mapping->inference, entry, offset);
}

static bool lacks_frame_pointer(const struct stepper *self)
{
    return self->walk->rule.cfa_register == REGISTER_FP && !registers_know(&self->registers, REGISTER_FP);
}

bool step_lacks_register(const struct stepper *self)
{
    const struct rule *rule = &self->walk->rule;
    const bool lacks_link = CALL_BYTES == 0 && !rule->return_slot && !walk_last(self->walk)->is_return &&
                            !registers_know(&self->registers, rule->return_register);
    return rule->kind == RULE_OFFSETS && self->walk->sample->missing_registers &&
           registers_know(&self->registers, REGISTER_SP) && (lacks_link || lacks_frame_pointer(self));
}

enum step_result step_without_register(struct stepper *self)
{
    struct walk *walk = self->walk;
    const struct rule *rule = &walk->rule;
    const uint64_t top = self->registers.values[REGISTER_SP];
    const bool is_leaf = !lacks_frame_pointer(self);
    /* A leaf that never saved its link register has its caller's frame record right above its own frame. */
    int32_t height = rule->cfa_offset;
    if (!is_leaf) {
        const uint64_t offset = mapping_offset(&walk->mapping, walk_last(walk)->address);
        struct function_bounds function;
        height = tables_function(walk->mapping.tables, offset - walk_last(walk)->is_return, &function)
                     ? inference_frame_pointer_height(walk->mapping.inference, function, offset)
                     : -1;
    }
    step_mark_unproven(self);
    if (height < 0)
        return STEP_INVALID;
    struct stepper tried = *self;
    registers_set(&tried.registers, REGISTER_FP, add_offset(top, height));
    const enum step_result result = is_leaf ? step_by_record(&tried) : step_by_offsets(&tried, rule);
    if (result != STEP_DONE)
        return result;
    const uint64_t return_address = return_address_of(&tried);
    if (is_leaf ? !follows_call(walk_call_before(walk, return_address)) ||
                      !walk_push_hidden_caller(walk, return_address)
                : !walk_may_return_to(walk, return_address))
        return STEP_INVALID;
    *self = tried;
    return STEP_DONE;
}
