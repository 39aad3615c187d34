#include "recorder/unwind/rule.h"

#include "base/memory.h"

#include <dwarf.h>

/* Where the caller's value of a register is. */
struct place {
    enum {
        PLACE_UNUSABLE,
        PLACE_UNDEFINED,
        PLACE_SAME,
        PLACE_SLOT,
        PLACE_REGISTER,
        PLACE_CFA,
        PLACE_EXPRESSION,
    } kind;
    int32_t number;
};

static bool fits_offset(Dwarf_Word word)
{
    return (int64_t)word >= INT32_MIN && (int64_t)word <= INT32_MAX;
}

/* libunwind trusts its input, so it gets only what compilers write: no branch, and no division. */
static bool is_plain_expression(const Dwarf_Op *ops, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        switch (ops[i].atom) {
        case DW_OP_deref:
        case DW_OP_const1u ... DW_OP_drop:
        case DW_OP_and:
        case DW_OP_minus:
        case DW_OP_mul:
        case DW_OP_plus ... DW_OP_shl:
        case DW_OP_eq ... DW_OP_ne:
        case DW_OP_lit0 ... DW_OP_lit31:
        case DW_OP_call_frame_cfa:
        case DW_OP_stack_value:
            break;
        default:
            if (ops[i].atom < DW_OP_breg0 || ops[i].atom > DW_OP_breg31 ||
                ops[i].atom - DW_OP_breg0 >= REGISTER_COUNT)
                return false;
        }
    }
    return count > 0;
}

static struct place find_place(Dwarf_Frame *frame, int number)
{
    Dwarf_Op space[3], *ops;
    size_t count;
    if (dwarf_frame_register(frame, number, space, &ops, &count))
        return (struct place){PLACE_UNUSABLE, 0};
    if (count == 0)
        return (struct place){ops ? PLACE_UNDEFINED : PLACE_SAME, 0};
    if (count == 1 && ops[0].atom == DW_OP_regx && ops[0].number < REGISTER_COUNT)
        return (struct place){PLACE_REGISTER, (int32_t)ops[0].number};
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa) {
        if (ops[1].atom == DW_OP_stack_value)
            return (struct place){PLACE_CFA, 0};
        if (ops[1].atom == DW_OP_plus_uconst && ops[1].number && fits_offset(ops[1].number))
            return (struct place){PLACE_SLOT, (int32_t)ops[1].number};
    }
    return (struct place){is_plain_expression(ops, count) ? PLACE_EXPRESSION : PLACE_UNUSABLE, 0};
}

static bool read_offsets(Dwarf_Frame *frame, const Dwarf_Op *cfa, int return_column, struct rule *rule)
{
    if (cfa->atom != DW_OP_bregx || cfa->number >= REGISTER_COUNT || !fits_offset(cfa->number2))
        return false;
    rule->cfa_register = (uint8_t)cfa->number;
    rule->cfa_offset = (int32_t)cfa->number2;

    const struct place back = find_place(frame, return_column);
    if (back.kind == PLACE_SLOT)
        rule->return_slot = back.number;
    else if (back.kind == PLACE_REGISTER || back.kind == PLACE_SAME)
        rule->return_register = (uint8_t)(back.kind == PLACE_SAME ? return_column : back.number);
    else
        return false;

    /* libdw also says "undefined" of a register that the tables never mention. */
    for (size_t i = 0; i < PRESERVED_COUNT; i++) {
        const struct place place = find_place(frame, preserved_registers[i]);
        if (place.kind != PLACE_SLOT && place.kind != PLACE_SAME && place.kind != PLACE_UNDEFINED)
            return false;
        rule->slots[i] = place.number;
    }
    return true;
}

static bool has_only_usable_places(Dwarf_Frame *frame)
{
    for (int number = 0; number < REGISTER_COUNT; number++)
        if (find_place(frame, number).kind == PLACE_UNUSABLE)
            return false;
    return true;
}

static enum rule_kind read_frame(Dwarf_Frame *frame, struct rule *rule)
{
    bool is_signal;
    const int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    Dwarf_Op *cfa;
    size_t cfa_count;
    if (return_column < 0 || return_column >= REGISTER_COUNT || dwarf_frame_cfa(frame, &cfa, &cfa_count) ||
        cfa_count == 0)
        return RULE_NONE;
    if (find_place(frame, return_column).kind == PLACE_UNDEFINED)
        return return_column == REGISTER_RETURN ? RULE_OUTERMOST : RULE_NONE;

    rule->is_signal = is_signal;
    /* In longjmp and its kin, the CFA is not the stack pointer that the next frame has. */
    const struct place stack = find_place(frame, REGISTER_SP);
    if (!is_signal && (stack.kind == PLACE_SLOT || stack.kind == PLACE_REGISTER))
        return RULE_NONE;
    if (!is_signal && cfa_count == 1 && read_offsets(frame, cfa, return_column, rule))
        return RULE_OFFSETS;

    const bool is_register = cfa_count == 1 && cfa->atom == DW_OP_bregx && cfa->number < REGISTER_COUNT;
    return (is_register || is_plain_expression(cfa, cfa_count)) && has_only_usable_places(frame)
               ? RULE_EXPRESSIONS
               : RULE_NONE;
}

struct rule rule_read(Dwarf_CFI *cfi, uint64_t address)
{
    struct rule rule = {.kind = RULE_NONE};
    AUTO_FREE Dwarf_Frame *frame = NULL;
    if (cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0)
        rule.kind = (uint8_t)read_frame(frame, &rule);
    return rule.kind == RULE_NONE ? (struct rule){.kind = RULE_NONE} : rule;
}

struct rule rule_at_entry(void)
{
    return (struct rule){.kind = RULE_OFFSETS,
                         .cfa_register = REGISTER_SP,
                         .cfa_offset = CALL_BYTES,
                         .return_register = REGISTER_RETURN,
                         .return_slot = -CALL_BYTES};
}

bool rule_has_frame_record(const struct rule *rule)
{
    if (rule->has_record)
        return true;
    if (rule->kind != RULE_OFFSETS || !rule->slots[0] ||
        rule->return_slot != (int64_t)rule->slots[0] + (int64_t)WORD_BYTES)
        return false;
    if (rule->cfa_register == REGISTER_FP)
        return (int64_t)rule->cfa_offset + rule->slots[0] == 0;
    /* On aarch64, gcc bases the CFA on the stack pointer even where there is a frame record. That the frame
     * pointer and the return address are saved side by side is then the only sign of one. */
    return CALL_BYTES == 0;
}
