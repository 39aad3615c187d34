/* Follows the control flow of machine code without running it, to learn the shape of a stack frame. Calls are
 * taken to return with the stack pointer as it was, and both sides of each branch are tried. */
#pragma once

#include "recorder/unwind/code/effect.h"

/* Copies up to size bytes of code, and returns how many there were. */
typedef size_t code_reader(void *context, uint64_t address, uint8_t *bytes, size_t size);

struct code {
    const struct instruction_set *set;
    code_reader *read;
    void *context;
};

enum certainty {
    FLOW_UNKNOWN,
    FLOW_GUESSED, /* it depends on where an indirect jump goes, or on a call that may never return */
    FLOW_CERTAIN,
};

/* The effect of running from an address until the function has returned: the program counter is then the
 * return address, and the other registers are the caller's. is_return says that the address follows a call.
 */
enum certainty flow_to_return(const struct code *code, uint64_t address, bool is_return,
                              struct effect *effect);

/* The effect of running from a function's entry to an address. If only an indirect jump can lead there, the
 * guess is the effect up to that jump. */
enum certainty flow_from_entry(const struct code *code, uint64_t entry, uint64_t address,
                               struct effect *effect);

/* Whether the stack pointer changes only by constants in this function, so that it has no alloca. */
bool flow_has_fixed_frame(const struct code *code, uint64_t start, uint64_t end);

/* How many direct calls of target lie between start and end. Gives the return address of the last. */
unsigned flow_count_calls(const struct code *code, uint64_t start, uint64_t end, uint64_t target,
                          uint64_t *return_address);

struct call {
    enum {
        CALL_UNREADABLE,
        CALL_ABSENT,
        CALL_INDIRECT,
        CALL_DIRECT
    } kind;
    int32_t distance; /* from the return address to a direct call's target */
};

/* The call that ends at an address. A word that follows no call is no return address. */
struct call flow_call_before(const struct code *code, uint64_t address);
