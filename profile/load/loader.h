/* Streams the open recordings into a profile's runs, events and cells. */
#pragma once

#include "profile/load/private.h"

/* Fills in the profile's idle filter. */
typedef struct error *idle_surveyor(struct profile *profile);

/* Leaves the events' totals to the caller, and puts what the selection left out in their wholes. survey,
 * which may be NULL, is called before the first run of elapsed time is read. */
MUST_CHECK struct error *loader_read(struct profile *profile, idle_surveyor *survey);
