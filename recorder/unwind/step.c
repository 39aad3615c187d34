#include "recorder/unwind/step.h"

bool step_find_cfa(const struct registers *registers, const struct rule *rule, uint64_t *cfa)
{
    if (registers_know(registers, rule->cfa_register))
        *cfa = add_offset(registers->values[rule->cfa_register], rule->cfa_offset);
    else if (rule_has_frame_record(rule) && registers_know(registers, REGISTER_FP))
        *cfa = registers->values[REGISTER_FP] - add_offset(0, rule->slots[0]);
    else
        return false;
    return true;
}

enum step_result step_by_offsets(struct stepper *self, const struct rule *rule)
{
    struct registers *registers = &self->registers;
    const uint64_t stack_pointer = registers->values[REGISTER_SP];
    uint64_t cfa, return_address = registers->values[rule->return_register];
    if (!step_find_cfa(registers, rule, &cfa))
        return STEP_OUTSIDE_COPY;
    /* glibc's tables for lazy binding on aarch64 leave out what the PLT's header pushed, so that the caller
     * would be seen twice. Its frame pointer shows where it really is. */
    if (CALL_BYTES == 0 && rule_has_frame_record(rule) && !rule->has_record &&
        registers_know(registers, REGISTER_FP) && walk_last(self->walk)->is_return &&
        add_offset(cfa, rule->slots[0]) + RECORD_BYTES == registers->values[REGISTER_FP])
        cfa += RECORD_BYTES;
    /* Only a frame whose return address is still in a register can be empty. */
    if (cfa < stack_pointer || (cfa == stack_pointer && rule->return_slot))
        return STEP_INVALID;
    if (rule->return_slot) {
        if (!stack_read(&self->stack, add_offset(cfa, rule->return_slot), &return_address))
            return STEP_OUTSIDE_COPY;
    } else if (rule->return_register == REGISTER_PC || !registers_know(registers, rule->return_register) ||
               walk_last(self->walk)->is_return) {
        return STEP_INVALID;
    }

    uint64_t known = 0;
    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        const unsigned number = preserved_registers[i];
        const uint64_t slot = add_offset(cfa, rule->slots[i]);
        if (rule->slots[i] == SLOT_LOST)
            continue;
        /* An epilogue has already taken back what was saved below the stack pointer. Only Go on aarch64 keeps
         * something there during a call: its frame pointer. */
        if (!rule->slots[i] ||
            (slot < stack_pointer && !(rule->has_record && walk_last(self->walk)->is_return)))
            known |= registers->known & UINT64_C(1) << number;
        else if (stack_read(&self->stack, slot, &registers->values[number]))
            known |= UINT64_C(1) << number;
    }
    registers->known = known;
    registers_set(registers, REGISTER_SP, cfa);
    registers_set(registers, REGISTER_PC, return_address);
    return STEP_DONE;
}

static enum step_result step_by_expressions(struct stepper *self, const struct rule *rule)
{
    const struct unwind_mapping *mapping = &self->walk->mapping;
    const struct unwind_frame *last = walk_last(self->walk);
    struct fallback_frame frame = {tables_eh_frame(mapping->tables), rule->entry_offset,
                                   last->address - last->is_return, 0, rule->is_signal};
    uint64_t link_address;
    if (!tables_address(mapping->tables, mapping_offset(mapping, frame.address), &link_address))
        return STEP_INVALID;
    frame.bias = frame.address - link_address;

    const uint64_t stack_pointer = self->registers.values[REGISTER_SP];
    const enum step_result result =
        fallback_step(self->walk->fallback, &frame, &self->stack, &self->registers);
    /* A handler may run on a stack of its own, anywhere. */
    if (result == STEP_DONE && (rule->is_signal ? self->registers.values[REGISTER_SP] == stack_pointer
                                                : self->registers.values[REGISTER_SP] <= stack_pointer))
        return STEP_INVALID;
    return result;
}

static enum step_result step_by_signal_context(struct stepper *self)
{
    if (!registers_know(&self->registers, REGISTER_SP))
        return STEP_INVALID;
    struct registers interrupted = {.known = (UINT64_C(1) << REGISTER_COUNT) - 1};
    const uint64_t saved = self->registers.values[REGISTER_SP] + SIGNAL_REGISTERS_OFFSET;
    for (unsigned number = 0; number < REGISTER_COUNT; number++)
        if (!stack_read(&self->stack, saved + number * WORD_BYTES, &interrupted.values[number]))
            return STEP_OUTSIDE_COPY;
    self->registers = interrupted;
    return STEP_DONE;
}

enum step_result step_by_record(struct stepper *self)
{
    struct registers *registers = &self->registers;
    const uint64_t record = registers->values[REGISTER_FP];
    if (!registers_know(registers, REGISTER_FP) || !record || record % WORD_BYTES)
        return STEP_INVALID;
    uint64_t next_record, return_address;
    if (!stack_read(&self->stack, record, &next_record) ||
        !stack_read(&self->stack, record + WORD_BYTES, &return_address))
        return STEP_OUTSIDE_COPY;
    /* Where the call does not push the return address, a record can lie anywhere in its frame. */
    registers->known = CALL_BYTES != 0 ? UINT64_C(1) << REGISTER_SP : 0;
    registers->values[REGISTER_SP] = record + RECORD_BYTES;
    registers_set(registers, REGISTER_FP, next_record);
    registers_set(registers, REGISTER_PC, return_address);
    return STEP_DONE;
}

/* The frame pointer still points into the stack that the function left. That is usually outside the copy. */
static enum step_result step_to_other_stack(struct stepper *self, const struct rule *rule)
{
    /* A record just below the frame is that of a function which it called. */
    const uint64_t record = self->registers.values[REGISTER_FP] + RECORD_BYTES;
    if (record >= self->stack.start && record <= self->registers.values[REGISTER_SP])
        return STEP_INVALID;
    const enum step_result result = step_by_record(self);
    if (result != STEP_DONE || rule->has_record ||
        walk_push_hidden_caller(self->walk, code_address(self->registers.values[REGISTER_PC])))
        return result;
    return STEP_INVALID;
}

enum step_result step_by_tables(struct stepper *self)
{
    const struct rule *rule = &self->walk->rule;
    switch (rule->kind) {
    case RULE_OFFSETS:
        return step_by_offsets(self, rule);
    case RULE_EXPRESSIONS:
        return step_by_expressions(self, rule);
    case RULE_SIGNAL_CONTEXT:
        return step_by_signal_context(self);
    case RULE_OTHER_STACK:
        return step_to_other_stack(self, rule);
    default:
        return STEP_INVALID;
    }
}
