/* Tails and critical values of the distributions that the tests of a comparison use. */
#pragma once

#include <stdint.h>

/* The exact distribution of the signed-rank statistic is worked out up to this many pairs. */
#define SIGNED_RANK_MOST_PAIRS 50

/* The regularised incomplete beta function, from which the binomial and Student tails both come. */
double distribution_beta(double a, double b, double x);

/* The distance from 0 that Student's t exceeds, on either side, with that chance. */
double distribution_student(double freedom, double chance);

/* How many values of Wilcoxon's signed-rank statistic, counted from each end, have at most that chance
 * together. 0 if there are too few pairs to reach it, or too many. */
uint32_t distribution_signed_rank(uint32_t pairs, double chance);
