#include "recorder/unwind/walk.h"

/* Whose frame record the frame pointer points at, in the last frame. */
enum record_owner {
    RECORD_OWN,
    RECORD_OF_CALLER, /* or of one further up: the function leaves the frame pointer alone */
    RECORD_NONE,
};

bool walk_look_up(const struct walk *walk, uint64_t address, bool is_return, struct unwind_mapping *mapping,
                  struct rule *rule)
{
    /* A call may be the last instruction of its function. */
    address -= is_return;
    *mapping = walk->mapping;
    if ((address < mapping->start || address >= mapping->end) &&
        !walk->find_mapping(walk->context, address, mapping))
        return false;
    *rule = mapping->tables ? tables_rule(mapping->tables, mapping_offset(mapping, address))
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

struct call walk_call_before(const struct walk *walk, uint64_t address)
{
    struct unwind_mapping mapping;
    struct rule rule;
    return walk_look_up(walk, address, true, &mapping, &rule)
               ? inference_call_before(mapping.inference, mapping_offset(&mapping, address))
               : (struct call){.kind = CALL_ABSENT};
}

/* A signal handler and a goroutine return to an address that follows no call. */
bool walk_may_return_to(const struct walk *walk, uint64_t address)
{
    struct unwind_mapping mapping;
    struct rule rule;
    return walk_look_up(walk, address, true, &mapping, &rule) &&
           (rule.is_signal || rule.kind == RULE_OUTERMOST ||
            inference_call_before(mapping.inference, mapping_offset(&mapping, address)).kind != CALL_ABSENT);
}

/* The call before the next return address names the function that it entered. If that function calls the last
 * frame's, it is the one in between. */
static uint64_t find_hidden_caller(const struct walk *walk, uint64_t next_return_address)
{
    const struct unwind_mapping *mapping = &walk->mapping;
    const struct call call = walk_call_before(walk, next_return_address);
    const uint64_t entry = next_return_address + (uint64_t)(int64_t)call.distance,
                   inside = walk_last(walk)->address - walk_last(walk)->is_return;
    struct function_bounds caller, callee;
    if (call.kind != CALL_DIRECT || entry < mapping->start || entry >= mapping->end ||
        !tables_function(mapping->tables, mapping_offset(mapping, entry), &caller) ||
        !tables_function(mapping->tables, mapping_offset(mapping, inside), &callee))
        return UNKNOWN_CALLER;
    const uint64_t site = inference_call_site(mapping->inference, caller, callee.start);
    return site ? site - mapping->offset + mapping->start : UNKNOWN_CALLER;
}

bool walk_push_hidden_caller(struct walk *walk, uint64_t next_return_address)
{
    struct unwind_mapping mapping;
    struct rule rule;
    if (walk->count + 2 > STACK_MAX_FRAMES || !walk_look_up(walk, next_return_address, true, &mapping, &rule))
        return false;
    const uint64_t address = find_hidden_caller(walk, next_return_address);
    walk->frames[walk->count++] = (struct unwind_frame){address, .is_return = address != UNKNOWN_CALLER};
    return true;
}

bool walk_is_at_start(const struct walk *walk)
{
    return walk->rule.kind == RULE_OUTERMOST ||
           start_sites_hold(walk->start_sites, walk->mapping.tables,
                            mapping_offset(&walk->mapping, walk_last(walk)->address));
}

static bool leaves_frame_pointer_alone(const struct rule *rule)
{
    if (rule->kind != RULE_OFFSETS)
        return rule->is_signal || rule->kind == RULE_OTHER_STACK;
    const bool was_popped =
        rule->cfa_register == REGISTER_SP && (int64_t)rule->cfa_offset + rule->slots[0] < 0;
    return !rule->slots[0] || was_popped;
}

/* Code without tables is taken to keep a record, unless it was interrupted where it provably has none. */
static enum record_owner infer_record_owner(const struct walk *walk)
{
    if (walk_last(walk)->is_return)
        return RECORD_OWN;
    if (walk->leaf_has_no_record)
        return RECORD_OF_CALLER;
    const struct rule rule = inference_rule(walk->mapping.inference,
                                            mapping_offset(&walk->mapping, walk_last(walk)->address), false);
    return rule.kind == RULE_OFFSETS && !rule.is_guess && !rule.slots[0] ? RECORD_OF_CALLER : RECORD_OWN;
}

static enum record_owner find_record_owner(const struct walk *walk)
{
    const struct rule *rule = &walk->rule;
    if (rule->kind == RULE_NONE)
        return infer_record_owner(walk);
    if (rule_has_frame_record(rule))
        return RECORD_OWN;
    if (walk_is_at_start(walk))
        return RECORD_NONE;
    if (leaves_frame_pointer_alone(rule))
        return RECORD_OF_CALLER;
    /* A realigned frame has a copy of its return address next to the saved frame pointer. */
    return rule->kind == RULE_EXPRESSIONS ? RECORD_OWN : RECORD_NONE;
}

/* Where the frame pointer holds something else, the kernel may have followed it to a pointer to a function.
 * Runtimes do plant return addresses that follow no call, so generated code and Go's are not checked. */
static bool is_false_link(const struct walk *walk, uint64_t address)
{
    struct unwind_mapping mapping;
    struct rule rule;
    return !walk_look_up(walk, address, true, &mapping, &rule) ||
           (!mapping.is_generated && !walk->mapping.is_generated && !walk->rule.has_record &&
            !walk_may_return_to(walk, address));
}

enum stack_end walk_chain(struct walk *walk, size_t index)
{
    for (enum record_owner owner; (owner = find_record_owner(walk)) != RECORD_NONE; index++) {
        if (index >= walk->chain_length || walk->count + 2 > STACK_MAX_FRAMES) {
            if ((walk->chain_is_full || index < walk->chain_length) && !walk_is_at_start(walk))
                return STACK_CUT_DEPTH;
            break;
        }
        const uint64_t address = code_address(walk->chain[index]);
        if (is_false_link(walk, address) ||
            (owner == RECORD_OF_CALLER && !walk_push_hidden_caller(walk, address)) ||
            !walk_push(walk, address, true))
            break;
    }
    return walk_is_at_start(walk) ? STACK_WHOLE : STACK_CUT_CHAIN;
}
