/* What a profile lacks of an interpreter's own frames: those that could not be read, or were never asked for.
 */
#pragma once

#include "profile/model/profile.h"
#include "profile/quality/findings.h"

void quality_check_scripts(struct quality *quality, const struct profile *profile);
