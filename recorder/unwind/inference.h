/* Works out rules from instructions, for code that has no unwind tables, and remembers them. Addresses here
 * are whatever the reader takes: offsets in a file, or a process's addresses for generated code. */
#pragma once

#include "recorder/unwind/code/flow.h"
#include "recorder/unwind/rule.h"

struct inference;

struct function_bounds {
    uint64_t start, end;
};

struct inference *inference_new(code_reader *read, void *context);
/* Gives only the answers that another inference has already, so several threads may each use one while nobody
 * uses the other. Any further question sets *lacks_answer, and gets an answer that is harmless but means
 * nothing. */
struct inference *inference_new_viewer(const struct inference *viewed, bool *lacks_answer);
/* NULL is allowed. */
void inference_free(struct inference *inference);

/* Drops what was worked out, since the code may have changed. */
void inference_forget(struct inference *inference);

/* The calls below take NULL as code that cannot be read. */

/* The rule that follows from how the function returns: RULE_OFFSETS, which may be a guess, or RULE_NONE. */
struct rule inference_rule(struct inference *inference, uint64_t address, bool is_return);

/* The rule that holds at an address if its function was entered at entry. It is a guess if only an indirect
 * jump can lead from one to the other, and RULE_NONE if nothing can. */
struct rule inference_rule_from_entry(struct inference *inference, uint64_t entry, uint64_t address);

/* Whether code that starts at entry can get to the address without an indirect jump. */
bool inference_reaches(struct inference *inference, uint64_t entry, uint64_t address);

/* How far the frame pointer is above the stack pointer at an address, by the function's prologue. Negative if
 * that is not a constant, as after alloca. */
int32_t inference_frame_pointer_height(struct inference *inference, struct function_bounds function,
                                       uint64_t address);

struct call inference_call_before(struct inference *inference, uint64_t address);

/* Where a function calls target directly, as a return address. If it does so in several places, this is just
 * after its first byte, which names the function and no line of its body. 0 if it never does. */
uint64_t inference_call_site(struct inference *inference, struct function_bounds function, uint64_t target);
