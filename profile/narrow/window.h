/* Which stretch of time is selected, and how it is divided into steps. */
#pragma once

#include "profile/model/profile.h"
#include "profile/narrow/selection.h"

/* Resolves time: and the request's last_us against profile->recorded, and sets the profile's steps. */
MUST_CHECK struct error *window_choose(struct profile *profile, const struct selection *selection,
                                       struct time_span *window);
