/* One sample's walk through user code: the frames so far, and what is known of the last of them. */
#pragma once

#include "recorder/unwind/fallback.h"
#include "recorder/unwind/start_sites.h"
#include "recorder/unwind/unwinder.h"

struct walk {
    const struct raw_sample *sample;
    mapping_finder *find_mapping;
    void *context;
    struct fallback *fallback;
    const struct start_sites *start_sites;

    const uint64_t *chain; /* the user part, which starts with the sampled instruction */
    size_t chain_length;
    bool chain_is_full;

    struct unwind_frame *frames; /* room for STACK_MAX_FRAMES */
    size_t count;
    /* Of the last frame. */
    struct unwind_mapping mapping;
    struct rule rule;
};

/* The rule for an address, or false if no code is mapped there. Leaves the walk as it is. */
bool walk_look_up(const struct walk *walk, uint64_t address, bool is_return, struct unwind_mapping *mapping,
                  struct rule *rule);

/* Adds a frame, for which there must be room. False, and nothing added, if no code is mapped there. */
bool walk_push(struct walk *walk, uint64_t address, bool is_return);

/* Whether nothing of the program lies beyond the last frame. */
bool walk_is_at_start(const struct walk *walk);

/* Adds the chain from the given index on, for as long as each frame can have a link in it. With
 * allow_skips, a function that leaves the frame pointer alone is passed, though its caller is then missing.
 * STACK_WHOLE, STACK_CUT_DEPTH or STACK_CUT_CHAIN. */
enum stack_end walk_chain(struct walk *walk, size_t index, bool allow_skips);
