/* When the bursts of a modelled run give a number for an event. Reports and pcount follow the one rule. */
#pragma once

#include "format/records.h"

/* What was withheld is at best an upper bound, so it matters only where it is large beside what is known. */
static inline bool estimate_lacks_weight(double known_weight, double withheld_weight)
{
    return withheld_weight > 0.25 * (known_weight + withheld_weight);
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

static inline bool estimate_lacks_time(const double gap_ns[BURST_GAP_COUNT])
{
    return gap_ns[BURST_GAP_NONE] <= 0 || 3 * estimate_blind_ns(gap_ns) > estimate_all_ns(gap_ns);
}

/* Why there is no number, as words that follow "because". */
const char *estimate_gap_reason(enum burst_gap gap);
/* The key that JSON has for it. */
const char *estimate_gap_key(enum burst_gap gap);
