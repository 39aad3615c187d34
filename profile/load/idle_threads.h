/* Finds the threads that only wait, so that a pool of sleepers does not drown the one thread that is slow.
 * It looks at a survey: a profile of the same threads and times, with threads and stacks kept apart. */
#pragma once

#include "profile/model/profile.h"

/* The time that reports set apart. All zero sets nothing apart. */
struct idle_filter {
    struct id_map keys;
};

/* Fills the filter, and describes what it found in profile->idle_groups, with texts that are kept in texts.
 * If may_set_apart is false, or if hardly anything would be left, it only describes the threads that may be
 * hung. */
void idle_threads_find(const struct profile *survey, bool may_set_apart, struct idle_filter *filter,
                       struct profile *profile, struct interner *texts);

/* Tells a stack from others by its offsets. The outermost frame's callers have the signature 0. */
static inline uint64_t idle_stack_signature(uint64_t of_callers, uint64_t offset)
{
    return interner_hash((const uint64_t[]){of_callers, offset}, 2 * sizeof offset);
}

struct idle_question {
    uint32_t recording, run_number, tid;
    enum thread_state state;
    uint64_t callers_signature; /* of the stack above the wait's own frame */
};

bool idle_filter_sets_apart(const struct idle_filter *filter, struct idle_question question);
void idle_filter_free(struct idle_filter *filter);
