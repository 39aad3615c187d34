#include "format/estimate.h"

#include <math.h>

static const struct {
    const char *key, *reason;
} gaps[BURST_GAP_COUNT] = {
    [BURST_GAP_NONE] = {"none", ""},
    [BURST_GAP_FITS_CACHE] = {"fits_cache",
                              "the data fits the last-level cache, whose contents a burst cannot know"},
    [BURST_GAP_TOO_SHORT] = {"system_calls", "the code calls the kernel too often for the model to warm up"},
    [BURST_GAP_NOT_TIMED] = {"not_timed", "the bursts could not be timed"},
    [BURST_GAP_LOST] = {"not_replayed", "the bursts could not be replayed"},
    [BURST_GAP_NO_BURST] = {"no_burst", "no burst was taken"},
    [BURST_GAP_OTHER] = {"other", "of a cause that this prec does not know"},
};

double estimate_student(uint32_t groups)
{
    static const double points[BURST_GROUPS - 1] = {12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306,
                                                    2.262,  2.228, 2.201, 2.179, 2.160, 2.145, 2.131, 2.120,
                                                    2.110,  2.101, 2.093, 2.086, 2.080, 2.074, 2.069, 2.064,
                                                    2.060,  2.056, 2.052, 2.048, 2.045, 2.042};
    return points[groups - 2];
}

static double sum_of(const double values[BURST_GROUPS])
{
    double sum = 0;
    for (size_t group = 0; group < BURST_GROUPS; group++)
        sum += values[group];
    return sum;
}

uint32_t estimate_groups(const double sizes[BURST_GROUPS])
{
    uint32_t groups = 0;
    for (size_t group = 0; group < BURST_GROUPS; group++)
        groups += sizes[group] > 0;
    return groups;
}

double estimate_variance(const double weights[BURST_GROUPS], const double sizes[BURST_GROUPS])
{
    const uint32_t groups = estimate_groups(sizes);
    if (groups < 2)
        return INFINITY;
    const double weight = sum_of(weights), size = sum_of(sizes);
    double squares = 0;
    for (size_t group = 0; group < BURST_GROUPS; group++) {
        const double residual = weights[group] - weight * sizes[group] / size;
        squares += residual * residual;
    }
    return squares * groups / (groups - 1);
}

double estimate_missing_factor(double known_weight, double withheld_weight,
                               const double gap_ns[BURST_GAP_COUNT])
{
    const double blind_ns = estimate_blind_ns(gap_ns), seen_ns = estimate_all_ns(gap_ns) - blind_ns;
    return 1 +
           fmax(known_weight > 0 ? withheld_weight / known_weight : 0, seen_ns > 0 ? blind_ns / seen_ns : 0);
}

/* The interval is taken of the logarithm, so that what few bursts saw gets a long upper tail, and no negative
 * end. */
struct interval estimate_interval(const double weights[BURST_GROUPS], double withheld_weight,
                                  const double group_ns[BURST_GROUPS], const double gap_ns[BURST_GAP_COUNT])
{
    const double weight = sum_of(weights), variance = estimate_variance(weights, group_ns);
    if (weight <= 0 || !isfinite(variance))
        return (struct interval){0, INFINITY};
    const double factor = exp(estimate_student(estimate_groups(group_ns)) * sqrt(variance) / weight);
    return (struct interval){weight / factor,
                             weight * factor * estimate_missing_factor(weight, withheld_weight, gap_ns)};
}

const char *estimate_gap_reason(enum burst_gap gap)
{
    return gaps[gap].reason;
}

const char *estimate_gap_key(enum burst_gap gap)
{
    return gaps[gap].key;
}
