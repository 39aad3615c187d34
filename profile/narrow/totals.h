/* Settles what a loaded profile adds up to, and explains a selection that leaves nothing. */
#pragma once

#include "profile/model/profile.h"
#include "profile/narrow/selection.h"

/* Sums the cells into the events' totals, and the runs into the profile's times and properties. */
void totals_sum(struct profile *profile);

/* Once the cells are selected, from a file or in memory: orders the events as event: lists them, and sums the
 * cells and runs. */
MUST_CHECK struct error *totals_settle(struct profile *profile, const struct selection *selection);

/* The last step of a selection. Takes out of the cells what they have of any event that has no number, so
 * that no view or export can show it. */
void totals_withhold(struct profile *profile);
