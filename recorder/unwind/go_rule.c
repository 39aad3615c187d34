#include "recorder/unwind/go_rule.h"

/* Smaller than any stack that Go allows, and far from overflowing a slot. */
#define MOST_FRAME_BYTES (1 << 30)

/* These put the running goroutine aside and enter the scheduler. They never return, and the goroutine may be
 * running on another thread by the time of the sample. */
static bool enters_scheduler(const char *name)
{
    return strcmp(name, "runtime.mcall") == 0 || strcmp(name, "runtime.morestack") == 0;
}

/* A signal handler makes it look as if the interrupted instruction had called these. */
static bool is_injected(const char *name)
{
    return strcmp(name, "runtime.asyncPreempt") == 0 || strcmp(name, "runtime.sigpanic0") == 0;
}

struct rule go_rule(const struct go_table *table, uint64_t address)
{
    struct go_function function;
    const int32_t size =
        go_table_find(table, address, &function) ? go_table_frame_size(table, &function, address) : -1;
    if (size < 0 || size > MOST_FRAME_BYTES)
        return (struct rule){.kind = RULE_NONE};
    if (function.is_outermost || enters_scheduler(function.name))
        return (struct rule){.kind = RULE_OUTERMOST};
    if (function.switches_stack)
        return (struct rule){.kind = RULE_OTHER_STACK,
                             .has_record = size > 0,
                             .calls_c = strcmp(function.name, "runtime.asmcgocall") == 0};

    struct rule rule = rule_at_entry();
    rule.cfa_offset += size;
    rule.is_signal = CALL_BYTES != 0 && is_injected(function.name);
    if (size == 0)
        return rule;
    /* With a link register, Go saves that at the bottom of the frame. The frame pointer lies just below the
     * return address on both architectures. */
    if (CALL_BYTES == 0)
        rule.return_slot = -size;
    rule.slots[0] = rule.return_slot - (int32_t)WORD_BYTES;
    rule.has_record = true;
    return rule;
}
