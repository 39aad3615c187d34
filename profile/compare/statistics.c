#include "profile/compare/statistics.h"

#include <math.h>

/* Single runs of one binary commonly differ by a tenth, and now and then by twice that. A change counts if
 * it is beyond sampling noise with the first allowed for, and measures more than the second. */
#define SINGLE_RUN_DRIFT 1.10
#define SINGLE_RUN_LEAST_RATIO 1.25
/* Runs made back to back share the machine's state, so their spread understates that between batches. */
#define BATCH_DRIFT 1.02

#define FRACTION_MAX_TERMS 100000
#define FRACTION_TINY 1e-300

/* Term n of the continued fraction in DLMF 8.17.22. */
static double fraction_term(double a, double b, double x, int n)
{
    const double m = floor(n / 2.0);
    if (n % 2)
        return -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1));
    return m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m));
}

static double away_from_zero(double value)
{
    return fabs(value) < FRACTION_TINY ? FRACTION_TINY : value;
}

/* Converges quickly below the distribution's mean. The fraction is evaluated by Lentz's method. */
static double beta_lower_tail(double a, double b, double x)
{
    double fraction = 1, numerators = 1, denominators = 0;
    for (int n = 1; n < FRACTION_MAX_TERMS; n++) {
        const double term = fraction_term(a, b, x, n);
        numerators = away_from_zero(1 + term / numerators);
        denominators = 1 / away_from_zero(1 + term * denominators);
        fraction *= numerators * denominators;
        if (fabs(numerators * denominators - 1) < 1e-12)
            break;
    }
    return exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log1p(-x)) / (a * fraction);
}

double statistics_beta(double a, double b, double x)
{
    if (x <= 0 || x >= 1)
        return x >= 1;
    return x < (a + 1) / (a + b + 2) ? beta_lower_tail(a, b, x) : 1 - beta_lower_tail(b, a, 1 - x);
}

double statistics_cost(const struct measurement *measurement)
{
    return measurement->exposure > 0 ? (double)measurement->amount.weight / measurement->exposure : 0;
}

/* How much heavier the row's samples are than their profiles' usual ones. It comes from both sides, since
 * the one that by chance missed the heavy samples would also understate its own noise. */
static double heaviness(const struct measurement *low, const struct measurement *high)
{
    return (low->amount.weight_squares / low->usual_weight +
            high->amount.weight_squares / high->usual_weight) /
           ((double)low->amount.weight + (double)high->amount.weight);
}

/* The two-sided chance of so uneven a split of the samples, if high truly costs ratio times low. */
static double sampling_chance(const struct measurement *low, const struct measurement *high, double ratio)
{
    const double low_weight = low->usual_weight * heaviness(low, high);
    const double high_weight = high->usual_weight * heaviness(low, high);
    const double low_expected = low->exposure / low_weight;
    const double high_expected = ratio * high->exposure / high_weight;
    return 2 * statistics_beta((double)high->amount.weight / high_weight,
                               (double)low->amount.weight / low_weight + 1,
                               high_expected / (low_expected + high_expected));
}

static double squared_deviations(const struct measurement *side)
{
    return fmax(0, side->run_squares - side->run_sum * side->run_sum / side->runs);
}

/* The two-sided chance of so wide a gap between the runs' means, by Student's test. */
static double runs_chance(const struct measurement *low, const struct measurement *high)
{
    const double gap = high->run_sum / high->runs - BATCH_DRIFT * low->run_sum / low->runs;
    if (gap <= 0)
        return 1;
    const double freedom = low->runs + high->runs - 2.0;
    const double variance =
        (squared_deviations(low) + squared_deviations(high)) / freedom * (1.0 / low->runs + 1.0 / high->runs);
    return statistics_beta(freedom / 2, 0.5, freedom * variance / (freedom * variance + gap * gap));
}

bool statistics_can_tell(const struct measurement *old, const struct measurement *new)
{
    return old->amount.samples + new->amount.samples >= LEAST_TELLING_SAMPLES;
}

enum verdict statistics_judge(const struct measurement *old, const struct measurement *new,
                              enum noise_kind noise, double false_alarms)
{
    const bool grew = statistics_cost(new) > statistics_cost(old);
    const struct measurement *low = grew ? old : new, *high = grew ? new : old;
    if (statistics_cost(low) == statistics_cost(high))
        return VERDICT_SAME;
    const enum verdict changed =
        low->amount.samples ? (grew ? VERDICT_MORE : VERDICT_LESS) : (grew ? VERDICT_NEW : VERDICT_GONE);
    if (noise == NOISE_NONE)
        return changed;
    if (!statistics_can_tell(old, new) || sampling_chance(low, high, 1) > false_alarms)
        return VERDICT_SAME;

    const bool large = statistics_cost(high) > SINGLE_RUN_LEAST_RATIO * statistics_cost(low) &&
                       sampling_chance(low, high, SINGLE_RUN_DRIFT) <= false_alarms;
    if (noise == NOISE_SAMPLING)
        return large ? changed : VERDICT_UNSURE;
    if (runs_chance(low, high) <= false_alarms)
        return changed;
    return large ? VERDICT_UNSURE : VERDICT_SAME;
}

const char *statistics_verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"same", "unsure", "more", "less", "new", "gone"};
    return names[verdict];
}

const char *statistics_noise_name(enum noise_kind noise)
{
    static const char *const names[] = {"sampling", "runs", "none"};
    return names[noise];
}
