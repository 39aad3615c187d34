/* Chooses and loads the two profiles of a comparison, for prep and pannotate alike. */
#pragma once

#include "profile/compare/statistics.h"

typedef VECTOR(const char *) side_operands;

/* Moves the recordings among the request's operands to the sides: the first is the old one, and the second
 * the new. The old side defaults to the previous recording. */
MUST_CHECK struct error *sides_take_recordings(struct profile_request *request,
                                               side_operands own_operands[SIDE_COUNT]);

/* All zero is empty. It must not move once loaded. */
struct sides {
    struct profile_request requests[SIDE_COUNT]; /* they own only their operands */
    struct profile *profiles[SIDE_COUNT];
};

/* Loads each side from the shared request and its own operands, with its runs kept apart. Free the sides
 * after a failure too. */
MUST_CHECK struct error *sides_load(struct sides *sides, const struct profile_request *shared,
                                    const side_operands own_operands[SIDE_COUNT]);

/* Refuses a side without call stacks, which that option needs. */
MUST_CHECK struct error *sides_require_stacks(const struct sides *sides, const char *option);

void sides_free(struct sides *sides);
