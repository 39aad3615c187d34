#include "recorder/unwind/inference.h"

#include "base/interner.h"

/* A full cache starts afresh. */
#define MOST_ANSWERS 131072

enum question {
    RULE_AT_INSTRUCTION,
    RULE_AT_RETURN_ADDRESS,
    RULE_FROM_ENTRY,
    REACH,
    FRAME_POINTER_HEIGHT,
    CALL_BEFORE,
    CALL_SITE,
};

union answer {
    struct rule rule;
    bool reaches;
    int32_t height;
    struct call call;
    uint64_t site;
};

struct inference {
    struct code code;
    struct id_map answer_by_question;
    VECTOR(union answer) answers;

    /* A viewer has only these. */
    const struct inference *viewed;
    bool *lacks_answer;
    union answer blank;
};

static const struct rule no_rule = {.kind = RULE_NONE};

struct inference *inference_new(code_reader *read, void *context)
{
    if (!HAS_DWARF_WALKER)
        return NULL;
    struct inference *inference = memory_new(1, sizeof *inference);
    inference->code = (struct code){NATIVE_INSTRUCTIONS, read, context};
    return inference;
}

struct inference *inference_new_viewer(const struct inference *viewed, bool *lacks_answer)
{
    struct inference *viewer = memory_new(1, sizeof *viewer);
    viewer->viewed = viewed;
    viewer->lacks_answer = lacks_answer;
    return viewer;
}

void inference_free(struct inference *inference)
{
    if (!inference)
        return;
    id_map_free(&inference->answer_by_question);
    vector_free(&inference->answers);
    free(inference);
}

void inference_forget(struct inference *inference)
{
    if (!inference)
        return;
    id_map_clear(&inference->answer_by_question);
    inference->answers.count = 0;
}

/* Gives the place of the answer. True if the question is new, and the caller is to fill it. */
static bool is_new(struct inference *inference, enum question question, uint64_t address, uint64_t other,
                   union answer **answer)
{
    const uint64_t parts[] = {question, address, other}, key = interner_hash(parts, sizeof parts);
    if (inference->viewed) {
        const uint32_t known = id_map_get(&inference->viewed->answer_by_question, key);
        *inference->lacks_answer |= known == NO_ID;
        *answer = known == NO_ID ? &inference->blank : &inference->viewed->answers.items[known];
        return false;
    }
    if (inference->answers.count == MOST_ANSWERS)
        inference_forget(inference);
    const size_t count = inference->answers.count;
    const uint32_t id = id_map_intern(&inference->answer_by_question, key, count);
    if (id == count)
        vector_resize(&inference->answers, count + 1);
    *answer = &inference->answers.items[id];
    return id == count;
}

/* The slot that a value was loaded from, or SLOT_LOST. */
static int32_t slot_of(const struct rule *rule, struct value value)
{
    const int32_t slot = value.offset - rule->cfa_offset;
    return value.kind == VALUE_LOADED && value.base == rule->cfa_register && slot ? slot : SLOT_LOST;
}

static struct rule rule_of_return(const struct effect *effect)
{
    const struct value back = effect->registers[REGISTER_PC];
    struct value cfa = effect->registers[REGISTER_SP];
    /* Where the function pops a varying number of arguments, the caller's frame starts here or further up. */
    if (back.kind == VALUE_LOADED && !value_is_sum_of(cfa, back.base))
        cfa = (struct value){VALUE_SUM, back.base, back.offset + (int32_t)WORD_BYTES};
    else if ((back.kind == VALUE_SUM && cfa.base >= MOST_REGISTERS) ||
             (back.kind == VALUE_SUM && cfa.offset < 0))
        cfa = (struct value){VALUE_SUM, REGISTER_SP, 0};

    struct rule rule = {.kind = RULE_OFFSETS, .cfa_register = cfa.base, .cfa_offset = cfa.offset};
    if (back.kind == VALUE_SUM)
        rule.return_register = back.base;
    else if ((rule.return_slot = slot_of(&rule, back)) >= 0)
        return no_rule;
    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        const struct value value = effect->registers[preserved_registers[i]];
        rule.slots[i] = value_is_first_of(value, preserved_registers[i]) ? 0 : slot_of(&rule, value);
    }
    if (cfa.base == RESTORED_STACK) {
        const struct value frame = effect->registers[REGISTER_FP];
        rule.is_indirect = true;
        rule.cfa_register = effect->restored_stack.base;
        rule.pointer_offset = effect->restored_stack.offset;
        rule.pops_record = frame.kind == VALUE_LOADED && frame.base == REGISTER_FP && frame.offset == 0;
    }
    return rule;
}

struct rule inference_rule(struct inference *inference, uint64_t address, bool is_return)
{
    union answer *answer;
    if (!inference)
        return no_rule;
    if (is_new(inference, is_return ? RULE_AT_RETURN_ADDRESS : RULE_AT_INSTRUCTION, address, 0, &answer)) {
        struct effect effect;
        const enum certainty certainty = flow_to_return(&inference->code, address, is_return, &effect);
        answer->rule = certainty == FLOW_UNKNOWN ? no_rule : rule_of_return(&effect);
        answer->rule.is_guess = certainty == FLOW_GUESSED;
    }
    return answer->rule;
}

/* Where the value that a register had at the function's entry is now. */
static int32_t saved_slot(const struct effect *effect, unsigned number)
{
    for (const struct store *store = effect->stores; store < effect->stores + effect->store_count; store++)
        if (value_is_first_of(store->value, number) && value_is_sum_of(store->address, REGISTER_SP) &&
            store->address.offset < 0)
            return store->address.offset - CALL_BYTES;
    return value_is_first_of(effect->registers[number], number) ? 0 : SLOT_LOST;
}

static struct rule rule_of_prologue(const struct effect *effect)
{
    struct rule rule = rule_at_entry();
    if (!value_is_sum_of(effect->registers[REGISTER_SP], REGISTER_SP))
        return no_rule;
    rule.cfa_offset -= effect->registers[REGISTER_SP].offset;
    if (CALL_BYTES == 0 && (rule.return_slot = saved_slot(effect, REGISTER_RETURN)) == SLOT_LOST)
        return no_rule;
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        rule.slots[i] = saved_slot(effect, preserved_registers[i]);
    return rule;
}

struct rule inference_rule_from_entry(struct inference *inference, uint64_t entry, uint64_t address)
{
    union answer *answer;
    if (!inference)
        return no_rule;
    if (is_new(inference, RULE_FROM_ENTRY, address, entry, &answer)) {
        struct effect effect;
        const enum certainty certainty = flow_from_entry(&inference->code, entry, address, &effect);
        answer->rule = certainty == FLOW_UNKNOWN ? no_rule : rule_of_prologue(&effect);
        answer->rule.is_guess = certainty == FLOW_GUESSED;
    }
    return answer->rule;
}

bool inference_reaches(struct inference *inference, uint64_t entry, uint64_t address)
{
    union answer *answer;
    struct effect effect;
    if (!inference)
        return false;
    if (is_new(inference, REACH, address, entry, &answer))
        answer->reaches = flow_from_entry(&inference->code, entry, address, &effect) == FLOW_CERTAIN;
    return answer->reaches;
}

static int32_t measure_height(const struct code *code, struct function_bounds function, uint64_t address)
{
    struct effect effect;
    if (!flow_has_fixed_frame(code, function.start, function.end) ||
        flow_from_entry(code, function.start, address, &effect) == FLOW_UNKNOWN)
        return -1;
    const struct value frame = effect.registers[REGISTER_FP], stack = effect.registers[REGISTER_SP];
    return value_is_sum_of(frame, REGISTER_SP) && value_is_sum_of(stack, REGISTER_SP)
               ? frame.offset - stack.offset
               : -1;
}

int32_t inference_frame_pointer_height(struct inference *inference, struct function_bounds function,
                                       uint64_t address)
{
    union answer *answer;
    if (!inference)
        return -1;
    if (is_new(inference, FRAME_POINTER_HEIGHT, address, 0, &answer))
        answer->height = measure_height(&inference->code, function, address);
    return answer->height;
}

struct call inference_call_before(struct inference *inference, uint64_t address)
{
    union answer *answer;
    if (!inference)
        return (struct call){.kind = CALL_UNREADABLE};
    if (is_new(inference, CALL_BEFORE, address, 0, &answer))
        answer->call = flow_call_before(&inference->code, address);
    return answer->call;
}

uint64_t inference_call_site(struct inference *inference, struct function_bounds function, uint64_t target)
{
    union answer *answer;
    if (!inference)
        return 0;
    if (is_new(inference, CALL_SITE, function.start, target, &answer) &&
        flow_count_calls(&inference->code, function.start, function.end, target, &answer->site) > 1)
        answer->site = function.start + 1;
    return answer->site;
}
