#include "recorder/unwind/walk.h"

bool walk_look_up(const struct walk *walk, uint64_t address, bool is_return, struct unwind_mapping *mapping,
                  struct rule *rule)
{
    /* A call may be the last instruction of its function. */
    address -= is_return;
    *mapping = walk->mapping;
    if ((address < mapping->start || address >= mapping->end) &&
        !walk->find_mapping(walk->context, address, mapping))
        return false;
    *rule = mapping->tables ? tables_rule(mapping->tables, address - mapping->start + mapping->offset)
                            : (struct rule){.kind = RULE_NONE};
    return true;
}

bool walk_push(struct walk *walk, uint64_t address, bool is_return)
{
    struct unwind_mapping mapping;
    if (!walk_look_up(walk, address, is_return, &mapping, &walk->rule))
        return false;
    walk->mapping = mapping;
    /* A handler returns to the first instruction of the signal trampoline, which follows no call. */
    walk->frames[walk->count++] =
        (struct unwind_frame){address, is_return && !walk->rule.is_signal, .in_kernel = false};
    return true;
}

bool walk_is_at_start(const struct walk *walk)
{
    const struct unwind_mapping *mapping = &walk->mapping;
    return walk->rule.kind == RULE_OUTERMOST ||
           start_sites_hold(walk->start_sites, mapping->tables,
                            walk->frames[walk->count - 1].address - mapping->start + mapping->offset);
}

static bool leaves_frame_pointer_alone(const struct rule *rule)
{
    if (rule->kind != RULE_OFFSETS)
        return rule->is_signal;
    const bool was_popped =
        rule->cfa_register == REGISTER_SP && (int64_t)rule->cfa_offset + rule->slots[0] < 0;
    return !rule->slots[0] || was_popped;
}

/* Whether the chain's next address is a true ancestor. Code without tables gets the benefit of the doubt. */
static bool chain_goes_on(const struct walk *walk, bool allow_skips)
{
    const struct rule *rule = &walk->rule;
    if (rule->kind == RULE_NONE || rule_has_frame_record(rule))
        return true;
    /* A realigned frame has a copy of its return address next to the saved frame pointer. */
    return allow_skips && !walk_is_at_start(walk) &&
           (leaves_frame_pointer_alone(rule) || rule->kind == RULE_EXPRESSIONS);
}

enum stack_end walk_chain(struct walk *walk, size_t index, bool allow_skips)
{
    for (; chain_goes_on(walk, allow_skips); index++) {
        if (index >= walk->chain_length || walk->count == STACK_MAX_FRAMES) {
            if ((walk->chain_is_full || walk->count == STACK_MAX_FRAMES) && !walk_is_at_start(walk))
                return STACK_CUT_DEPTH;
            break;
        }
        if (!walk_push(walk, code_address(walk->chain[index]), true))
            break;
    }
    return walk_is_at_start(walk) ? STACK_WHOLE : STACK_CUT_CHAIN;
}
