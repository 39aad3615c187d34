/* One sample's walk through user code: the frames so far, and what is known of the last of them. */
#pragma once

#include "recorder/unwind/c_calls.h"
#include "recorder/unwind/fallback.h"
#include "recorder/unwind/start_sites.h"
#include "recorder/unwind/unwinder.h"

struct walk {
    const struct raw_sample *sample;
    mapping_finder *find_mapping;
    code_reader *read_memory;
    void *context;
    struct c_calls *c_calls;
    struct fallback *fallback;
    const struct start_sites *start_sites;

    const uint64_t *chain; /* the user part, which starts with the sampled instruction */
    size_t chain_length;
    bool chain_is_full;
    bool chain_may_skip;     /* the stack suggests that the chain leaves out the sampled function's caller */
    bool leaf_has_no_record; /* its instructions and registers have shown that */

    struct unwind_frame *frames; /* room for STACK_MAX_FRAMES */
    size_t count;
    /* Of the last frame. */
    struct unwind_mapping mapping;
    struct rule rule;
};

static inline const struct unwind_frame *walk_last(const struct walk *walk)
{
    return &walk->frames[walk->count - 1];
}

static inline uint64_t mapping_offset(const struct unwind_mapping *mapping, uint64_t address)
{
    return address - mapping->start + mapping->offset;
}

/* The rule for an address, or false if no code is mapped there. Leaves the walk as it is. */
bool walk_look_up(const struct walk *walk, uint64_t address, bool is_return, struct unwind_mapping *mapping,
                  struct rule *rule);

/* The call that a return address follows; CALL_ABSENT also if no code is mapped there. */
struct call walk_call_before(const struct walk *walk, uint64_t address);

/* False if no code is mapped at the address, or the code shows that nothing returns there. */
bool walk_may_return_to(const struct walk *walk, uint64_t address);

/* Adds a frame, for which there must be room. False, and nothing added, if no code is mapped there. */
bool walk_push(struct walk *walk, uint64_t address, bool is_return);

/* For a last frame whose own return address is out of reach, while the next one up is known. Adds the
 * function between the two, if the code proves which it is, and otherwise a frame at UNKNOWN_CALLER. The
 * walk's mapping and rule stay as they are. False, and nothing added, if there is no room for that frame and
 * the next, or no code is mapped at the next. */
bool walk_push_hidden_caller(struct walk *walk, uint64_t next_return_address);

/* Whether nothing of the program lies beyond the last frame. */
bool walk_is_at_start(const struct walk *walk);

/* Adds the chain from the given index on, for as long as each frame has a link in it. The result is
 * STACK_WHOLE, STACK_CUT_DEPTH or STACK_CUT_CHAIN. */
enum stack_end walk_chain(struct walk *walk, size_t index);
