/* Freezes a profile's recordings, with all that naming and annotating them needs, into one file. */
#pragma once

#include "profile/model/profile.h"

#include <stdio.h>

/* Loads the request's recordings whole, and refuses specs that would select from them. On success
 * *profile is what was archived, for the caller to assess and free. */
MUST_CHECK struct error *archiving_write(struct profile_request *request, FILE *out,
                                         struct profile **profile);
