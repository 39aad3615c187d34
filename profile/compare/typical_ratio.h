/* The ratio of new to old in a typical pair of runs, with an interval that a disturbed run cannot spoil.
 *
 * On a shared machine most pairs agree closely and a few are far off. One such pair in ten is enough to blind
 * Student's test. So two tests each get half of the false alarms, and each may narrow the interval:
 * - The trimmed mean ignores the highest and the lowest fifth of the ratios, wherever they lie.
 * - Wilcoxon's signed-rank test is nearly as good as Student's under even noise, and accepts any clean sweep
 *   of enough pairs. With too few or too many pairs for it, Student's test takes its place. */
#pragma once

#include <stdint.h>

/* Critical values, which are the same for every row. */
struct typical_test {
    uint32_t pairs, trimmed; /* trimmed is per end */
    uint32_t rank_count;     /* from distribution_signed_rank */
    double student, trimmed_student;
};

struct typical_ratio {
    double old, new;  /* geometric means over the pairs that were not trimmed */
    double low, high; /* the interval of new / old, which holds that ratio */
};

/* Takes at least 2 pairs. */
struct typical_test typical_test_prepare(uint32_t pairs, double false_alarms);

/* old and new each have one cost for each pair, above 0. */
struct typical_ratio typical_ratio_of(const struct typical_test *test, const double *old, const double *new);
