/* What limits trust in a profile's names and lines: its binaries, their debug information and its sources. */
#pragma once

#include "profile/model/profile.h"
#include "profile/quality/findings.h"

void quality_check_names(struct quality *quality, const struct profile *profile);
