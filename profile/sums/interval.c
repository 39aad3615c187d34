#include "profile/sums/interval.h"

#include <math.h>

#define Z_95 1.959963984540054

double interval_effective_samples(const struct amount *amount)
{
    const double weight = (double)amount->weight;
    return amount->weight_squares > 0 ? weight * weight / amount->weight_squares : 0;
}

static double variance(const struct amount *amount, const double sizes[BURST_GROUPS])
{
    static const double nothing[BURST_GROUPS];
    const struct spread *spread = amount_spread(amount);
    return amount->weight && !spread ? INFINITY : estimate_variance(spread ? spread->groups : nothing, sizes);
}

/* ratio is the square of the critical value over the number of samples. */
static struct interval wilson(double share, double ratio)
{
    if (!isfinite(ratio))
        return (struct interval){0, 100};
    const double centre = (share + ratio / 2) / (1 + ratio);
    const double half = sqrt(ratio * (share * (1 - share) + ratio / 4)) / (1 + ratio);
    return (struct interval){100 * fmax(centre - half, 0), 100 * fmin(centre + half, 1)};
}

struct interval interval_of_share(const struct amount *part, const struct amount *whole)
{
    const double share = fmin(amount_percent(part, whole) / 100, 1);
    const struct spread *spread = amount_spread(whole);
    if (!spread)
        return wilson(share, Z_95 * Z_95 / interval_effective_samples(whole));
    const double of_share = variance(part, spread->groups) / ((double)whole->weight * (double)whole->weight);
    if (!isfinite(of_share))
        return (struct interval){0, 100};
    const double point = estimate_student(estimate_groups(spread->groups));
    return wilson(share, share > 0 && share < 1 ? point * point * of_share / (share * (1 - share)) : 0);
}

double interval_margin(const struct amount *part, const struct amount *whole)
{
    const struct interval interval = interval_of_share(part, whole);
    const double percent = fmin(amount_percent(part, whole), 100);
    return fmax(0, fmax(interval.high - percent, percent - interval.low));
}

uint32_t interval_groups(const struct coverage *coverage)
{
    return estimate_groups(coverage->group_ns);
}

double interval_relative_variance(const struct amount *amount, const struct coverage *coverage)
{
    const double weight = (double)amount->weight;
    return amount->weight ? variance(amount, coverage->group_ns) / (weight * weight) : INFINITY;
}

double interval_missing_factor(const struct amount *amount, const struct coverage *coverage)
{
    return estimate_missing_factor((double)amount->weight, amount->spread ? amount->spread->withheld : 0,
                                   coverage->gap_ns);
}

struct interval interval_of_estimate(const struct amount *amount, const struct coverage *coverage)
{
    const struct spread *spread = amount_spread(amount);
    return spread ? estimate_interval(spread->groups, spread->withheld, coverage->group_ns, coverage->gap_ns)
                  : (struct interval){0, INFINITY};
}
