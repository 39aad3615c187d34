/* What --focus, --ignore and --own could not do with a profile. */
#pragma once

#include "profile/model/profile.h"
#include "profile/quality/findings.h"

void quality_check_narrowing(struct quality *quality, const struct profile *profile);
