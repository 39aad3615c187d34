/* The tables of prep --diff. */
#pragma once

#include "reporter/table/table.h"

enum diff_shape {
    DIFF_FLAT,    /* functions or lines, as the comparison has them */
    DIFF_CALLEES, /* --tree */
    DIFF_CALLERS, /* --tree=callers */
    DIFF_CALLS,   /* -c; the comparison must be of COST_TOTAL */
};

/* Fills an initialised table that has a comparison. Without shows_intervals, text keeps the columns that
 * scripts know, and has the totals' intervals on lines of their own. */
void diff_build_table(struct table *table, enum diff_shape shape, bool shows_intervals);
