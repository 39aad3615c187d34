/* What a report of elapsed time says beside its table: the threads that it set apart, those that may be hung,
 * and the time that has no stack. */
#pragma once

#include "profile/model/profile.h"
#include "profile/quality/findings.h"

void quality_check_waits(struct quality *quality, const struct profile *profile);
