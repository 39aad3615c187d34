/* What limits trust in the estimates of a modelled recording: gaps, and too few bursts. */
#pragma once

#include "profile/model/profile.h"
#include "profile/quality/findings.h"

void quality_check_estimates(struct quality *quality, const struct profile *profile);
