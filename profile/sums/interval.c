#include "profile/sums/interval.h"

#include <math.h>

#define Z_95 1.959963984540054

double interval_effective_samples(const struct amount *amount)
{
    const double weight = (double)amount->weight;
    return amount->weight_squares > 0 ? weight * weight / amount->weight_squares : 0;
}

/* The two-sided 95% point of Student's t, for the mean of this many groups, which is at least 2. */
static double student(uint32_t groups)
{
    static const double points[BURST_GROUPS - 1] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306,
                                                    2.262,  2.228, 2.201, 2.179, 2.160, 2.145, 2.131, 2.120,
                                                    2.110,  2.101, 2.093, 2.086, 2.080, 2.074, 2.069, 2.064,
                                                    2.060,  2.056, 2.052, 2.048, 2.045, 2.042};
    return points[groups - 2];
}

static uint32_t count_groups(const double sizes[BURST_GROUPS])
{
    uint32_t groups = 0;
    for (size_t group = 0; group < BURST_GROUPS; group++)
        groups += sizes[group] > 0;
    return groups;
}

/* The variance of the amount's weight, if each group's part of it is expected to follow the group's size. */
static double variance(const struct amount *amount, const double sizes[BURST_GROUPS])
{
    const uint32_t groups = count_groups(sizes);
    const struct spread *spread = amount_spread(amount);
    if (groups < 2 || (amount->weight && !spread))
        return INFINITY;
    double size = 0, squares = 0;
    for (size_t group = 0; group < BURST_GROUPS; group++)
        size += sizes[group];
    for (size_t group = 0; spread && group < BURST_GROUPS; group++) {
        const double residual = spread->groups[group] - (double)amount->weight * sizes[group] / size;
        squares += residual * residual;
    }
    return squares * groups / (groups - 1);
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
    const double point = student(count_groups(spread->groups));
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
    return count_groups(coverage->group_ns);
}

double interval_relative_variance(const struct amount *amount, const struct coverage *coverage)
{
    const double weight = (double)amount->weight;
    return amount->weight ? variance(amount, coverage->group_ns) / (weight * weight) : INFINITY;
}

double interval_missing_factor(const struct amount *amount, const struct coverage *coverage)
{
    const double withheld =
        amount->spread && amount->weight ? amount->spread->withheld / (double)amount->weight : 0;
    const double seen_ns = estimate_all_ns(coverage->gap_ns) - estimate_blind_ns(coverage->gap_ns);
    return 1 + fmax(withheld, seen_ns > 0 ? estimate_blind_ns(coverage->gap_ns) / seen_ns : 0);
}

/* The interval is taken of the logarithm, so that what few bursts saw gets a long upper tail, and no negative
 * end. */
struct interval interval_of_estimate(const struct amount *amount, const struct coverage *coverage)
{
    const double relative = interval_relative_variance(amount, coverage), weight = (double)amount->weight;
    if (!isfinite(relative))
        return (struct interval){0, INFINITY};
    const double factor = exp(student(interval_groups(coverage)) * sqrt(relative));
    return (struct interval){weight / factor, weight * factor * interval_missing_factor(amount, coverage)};
}
