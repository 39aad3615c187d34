/* Shares the CPU's counters between regions and totals.
 *
 * libprec pins a counter for each event in each thread, and pinned counters come first. If they were all that
 * the CPU has, pcount's own would never run. How many there are depends on the event, the core and whatever
 * else is using them, so this is settled by trial. */
#pragma once

#include "recorder/count/counts.h"

/* Sets is_total_only on each event that regions must do without. Earlier events are served first. */
void budget_for_regions(counted_events *events);

/* What to tell the user of a command that had regions, for the caller to free; or NULL. */
char *budget_warning(const counted_events *events);
