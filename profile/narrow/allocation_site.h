/* Chooses, from the stack that allocated some heap blocks, the line that a user knows them by. */
#pragma once

#include "profile/model/profile.h"

/* Both are positions, or NO_ID. */
struct allocation_site {
    /* The innermost call in the user's own code that is not in a wrapper of the allocator. Where the stack
     * has none of the user's code, the innermost of any. */
    uint32_t call;
    /* If several stacks come to that line, the innermost call that tells this one from the others. So a
     * function that makes three matrices gives three objects. */
    uint32_t caller;
};

/* stacks has the locations of each of the profile's objects, the innermost first. Returns a site for each,
 * for the caller to free. */
struct allocation_site *allocation_sites_find(const struct profile *profile, const id_vector *stacks);
