/* The part of a selection that needs names, in this order: --focus and --ignore choose whole stacks, --own
 * shortens those to their innermost frame of the user's code, and -i and -e choose by the function that is
 * then charged. */
#pragma once

#include "base/error.h"
#include "profile/model/profile.h"

/* The nodes and locations that selections have added to one profile, so that each is added once. All zero is
 * empty. */
struct added_frames {
    struct id_map own_nodes; /* those of stacks without their interpreter, by parent and location */
    struct id_map locations,
        nodes;                /* by the id of the original and the number of its positions that remain */
    struct id_map flat_nodes; /* the nodes that have no parent, by end and location */
};
void added_frames_free(struct added_frames *added);

/* The node that has this one's location and no callers. It is added to the profile if need be. */
uint32_t added_frames_flatten(struct added_frames *added, struct profile *profile, uint32_t node);

/* Makes a copy of a request load the stacks and names that its selection needs, whatever its view needs. */
void by_function_widen_request(struct profile_request *request);

/* Call it once the profile has names. It may add nodes and locations, also where it fails. */
MUST_CHECK struct error *by_function_select(struct profile *profile, struct added_frames *added);

/* Keeps the cells whose stacks hold a marked function, or with is_wanted false those that hold none. The
 * events' totals are left as they are. */
void by_function_keep_stacks(struct profile *profile, const bool *is_marked, bool is_wanted);

/* For the sides of a comparison, which are loaded with is_one_side: refuses a pattern that neither matches.
 */
MUST_CHECK struct error *by_function_check_sides(const struct profile *old, const struct profile *new);
