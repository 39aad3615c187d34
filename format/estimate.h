/* When the bursts of a modelled run give a number for an event, and how far it may be off. Reports and pcount
 * follow the same rules. */
#pragma once

#include "format/records.h"

/* Bursts are dealt in turn into this many groups, each of which is a small recording of the whole run. It is
 * prime, so that threads or phases which take turns do not each get groups of their own. */
#define BURST_GROUPS 31

struct interval {
    double low, high;
};

/* What was withheld is at best an upper bound, so it matters only where it is large beside what is known.
 * With a larger part missing, shares by line agree with an exact simulation by less than 80%. */
static inline bool estimate_lacks_weight(double known_weight, double withheld_weight)
{
    return withheld_weight > 0.15 * (known_weight + withheld_weight);
}

/* In these, gap_ns is the CPU time of all bursts, by their gap. */
static inline double estimate_all_ns(const double gap_ns[BURST_GAP_COUNT])
{
    double all_ns = 0;
    for (size_t gap = 0; gap < BURST_GAP_COUNT; gap++)
        all_ns += gap_ns[gap];
    return all_ns;
}

/* Nothing bounds what happened during a gap, unless it is that the data fits the cache, which
 * estimate_lacks_weight judges. */
static inline double estimate_blind_ns(const double gap_ns[BURST_GAP_COUNT])
{
    return estimate_all_ns(gap_ns) - gap_ns[BURST_GAP_NONE] - gap_ns[BURST_GAP_FITS_CACHE];
}

/* Where calls to the kernel leave many bursts too short, they also end the others before the real caches are
 * warm. So less of that gap is allowed than of the rest. */
static inline bool estimate_lacks_time(const double gap_ns[BURST_GAP_COUNT])
{
    const double all_ns = estimate_all_ns(gap_ns);
    return gap_ns[BURST_GAP_NONE] <= 0 || 3 * estimate_blind_ns(gap_ns) > all_ns ||
           8 * gap_ns[BURST_GAP_TOO_SHORT] > all_ns;
}

/* How many groups have a size above 0. */
uint32_t estimate_groups(const double sizes[BURST_GROUPS]);
/* The two-sided 95% point of Student's t, for the mean of this many groups, which is at least 2. */
double estimate_student(uint32_t groups);
/* The variance of the sum of the weights, if each is expected to follow its group's size. INFINITY with fewer
 * than two groups. */
double estimate_variance(const double weights[BURST_GROUPS], const double sizes[BURST_GROUPS]);
/* How many times larger an estimate might be with the parts of the run that gave no number. At least 1. */
double estimate_missing_factor(double known_weight, double withheld_weight,
                               const double gap_ns[BURST_GAP_COUNT]);
/* The 95% interval of the sum of the weights, whose upper end allows for those parts. group_ns is the CPU
 * time of the bursts that gave a number. It is 0 to INFINITY where nothing can be said. */
struct interval estimate_interval(const double weights[BURST_GROUPS], double withheld_weight,
                                  const double group_ns[BURST_GROUPS], const double gap_ns[BURST_GAP_COUNT]);

/* Why there is no number, as words that follow "because". */
const char *estimate_gap_reason(enum burst_gap gap);
/* The key that JSON has for it. */
const char *estimate_gap_key(enum burst_gap gap);
