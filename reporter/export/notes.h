/* What an export says about itself, so that a file that travels keeps its caveats. */
#pragma once

#include "profile/model/profile.h"

/* Appends the heading's lines, then the notices and the warnings. All are safe for a terminal. */
void notes_collect(const struct profile *profile, text_vector *notes);

/* The first run's command, or else what it watched. */
const char *notes_subject(const struct profile *profile);
