/* How far a sampled share may lie from the truth. */
#pragma once

#include "profile/model/profile.h"

struct interval {
    double low, high; /* percent */
};

/* How many samples of equal weight would tell as much (Kish). */
double interval_effective_samples(const struct amount *amount);

/* The 95% Wilson interval of part's share of whole, over the whole's effective samples. */
struct interval interval_of_share(const struct amount *part, const struct amount *whole);
