/* The columns of a comparison. Every row must have its compared field set. */
#pragma once

#include "reporter/table/table.h"

/* Both sides' figures, the change and the verdict. */
void diff_columns_add_figures(struct table *table, bool shows_intervals);

/* The interval and too_few, for JSON and CSV. They come last, so that CSV's other columns keep their places.
 */
void diff_columns_add_intervals(struct table *table);

/* A side's share of its total, in percent. */
double diff_share(const struct table *table, const struct change *change, size_t event, size_t side);

/* OProfile's diff %: the relative change of that share. */
double diff_share_growth(const struct table *table, const struct change *change, size_t event);

static inline bool diff_is_gone(const struct change *change)
{
    return change->amounts[SIDE_OLD].samples && !change->amounts[SIDE_NEW].samples &&
           !change->lacks_number[SIDE_NEW];
}
