/* How far a sampled share, or an estimate from bursts, may lie from the truth. */
#pragma once

#include "profile/model/profile.h"

/* How many samples of equal weight would tell as much (Kish). */
double interval_effective_samples(const struct amount *amount);

/* The 95% Wilson interval of part's share of whole, in percent. It is over the whole's effective samples, or
 * for an estimate over as many as would vary like the groups of bursts do. */
struct interval interval_of_share(const struct amount *part, const struct amount *whole);
/* The distance from the share to the farther end of that interval, in percentage points. */
double interval_margin(const struct amount *part, const struct amount *whole);

/* The rest is for estimates. These three are as their namesakes in estimate.h. */
uint32_t interval_groups(const struct coverage *coverage);
double interval_missing_factor(const struct amount *amount, const struct coverage *coverage);
struct interval interval_of_estimate(const struct amount *amount, const struct coverage *coverage);

/* The variance of the estimate over its square. INFINITY if unknown. */
double interval_relative_variance(const struct amount *amount, const struct coverage *coverage);
