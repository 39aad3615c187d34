/* Everything that limits trust in a profile, each with its remedy. */
#pragma once

#include "profile/model/profile.h"
#include "profile/quality/findings.h"

/* Source files count once profile_source has looked for them, so assess after the view has done that. */
void quality_assess(struct quality *quality, const struct profile *profile);
