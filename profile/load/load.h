/* Makes a profile from the recordings that a request names. */
#pragma once

#include "profile/model/profile.h"

/* Streams the recordings, and keeps only the selected samples and the dimensions that the request asks for.
 * The request must outlive the profile. A recording without samples gives an empty profile; a selection
 * that leaves none of some is an error. A recording without times has one step of time. */
MUST_CHECK struct error *profile_load(const struct profile_request *request, struct profile **profile);

/* Loads for profile/narrow/narrowing.h: keeps every dimension, and every sample whatever the request selects.
 * Its time_step_us or time_steps is the finest that time can be selected later. The profile is not for
 * viewing until narrowing_apply has succeeded. */
MUST_CHECK struct error *profile_load_whole(const struct profile_request *request, struct profile **profile);

/* NULL is allowed. */
void profile_free(struct profile *profile);
