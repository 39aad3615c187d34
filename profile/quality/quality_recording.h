/* What the files and runs of a profile say about how far it can be trusted. */
#pragma once

#include "profile/model/profile.h"
#include "profile/quality/findings.h"

void quality_check_recording(struct quality *quality, const struct profile *profile);
