/* Streams the open recordings into a profile's runs, events and cells. */
#pragma once

#include "profile/load/private.h"

/* Leaves the events' totals to the caller, and puts what the selection left out in their wholes. */
MUST_CHECK struct error *loader_read(struct profile *profile);
