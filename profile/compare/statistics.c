#include "profile/compare/statistics.h"

#include "profile/compare/distributions.h"
#include "profile/sums/interval.h"

#include <math.h>
#include <sys/param.h>

/* Single runs of one binary commonly differ by 10%, and now and then by twice that. So their interval is
 * widened by SINGLE_RUN_DRIFT, and a change must also be larger than SINGLE_RUN_LEAST_RATIO. */
#define SINGLE_RUN_DRIFT 1.10
#define SINGLE_RUN_LEAST_RATIO 1.25
/* Runs made back to back share the machine's state, so two batches differ by more than their spread
 * suggests. Their interval is widened by this much. */
#define BATCH_DRIFT 1.02
/* The ratio of one pair means little unless both of its runs have this many samples. */
#define LEAST_SAMPLES_IN_A_RUN 10
#define BISECTION_STEPS 24

/* Of new / old. */
struct range {
    double low, high;
};

static struct range widened(struct range range, double factor)
{
    return (struct range){range.low / factor, range.high * factor};
}

static struct range hull(struct range one, struct range other)
{
    return (struct range){fmin(one.low, other.low), fmax(one.high, other.high)};
}

static bool excludes_no_change(struct range range)
{
    return range.low > 1 || range.high < 1;
}

static double mean_cost(const struct measurement *side)
{
    return side->exposure > 0 ? (double)side->amount.weight / side->exposure : 0;
}

/* How much heavier the row's samples are than the usual ones of their profiles. Both sides are pooled,
 * because a side that by chance missed the heavy samples would understate its own noise. */
static double heaviness(const struct measurement *one, const struct measurement *other)
{
    return (one->amount.weight_squares / one->usual_weight +
            other->amount.weight_squares / other->usual_weight) /
           ((double)one->amount.weight + (double)other->amount.weight);
}

/* The least that other / base can be, if sampling is the only noise. The samples split between the two sides
 * binomially, and this is the Clopper-Pearson bound of that split. */
static double least_sampled_ratio(const struct test *test, const struct measurement *base,
                                  const struct measurement *other)
{
    if (!other->amount.weight || base->exposure <= 0)
        return 0;
    const double base_weight = base->usual_weight * heaviness(base, other);
    const double other_weight = other->usual_weight * heaviness(base, other);
    double low = 0, high = 1;
    for (int step = 0; step < BISECTION_STEPS; step++) {
        const double share = (low + high) / 2;
        const double tail = distribution_beta((double)other->amount.weight / other_weight,
                                              (double)base->amount.weight / base_weight + 1, share);
        *(2 * tail <= test->false_alarms ? &low : &high) = share;
    }
    return low / (1 - low) * (base->exposure / base_weight) / (other->exposure / other_weight);
}

static double least_read_ratio(const struct measurement *base, const struct measurement *other)
{
    return mean_cost(other) / (mean_cost(base) + base->usual_weight);
}

/* The most that the side which no burst saw can be, over the side that was seen. Had the cost stayed, the
 * bursts that saw it would have been split between the sides binomially. */
static double most_unseen_ratio(const struct test *test, const struct measurement *seen,
                                const struct measurement *unseen)
{
    const struct coverage *coverage = &seen->modelled->coverage;
    const double bursts = (double)coverage->bursts;
    const double sightings = 1 / (interval_relative_variance(&seen->amount, coverage) + 1 / bursts);
    return bursts / (double)unseen->modelled->coverage.bursts *
           (pow(test->false_alarms / 2, -1 / sightings) - 1);
}

/* From the spread between each side's bursts. Either side may also lack what its gaps hid. */
static struct range bursts_range(const struct test *test, const struct measurement *old,
                                 const struct measurement *new)
{
    const struct coverage *before = &old->modelled->coverage, *after = &new->modelled->coverage;
    if (test->burst_student <= 0)
        return (struct range){0, INFINITY};
    if (!new->amount.weight)
        return (struct range){0, most_unseen_ratio(test, old, new)};
    if (!old->amount.weight)
        return (struct range){1 / most_unseen_ratio(test, new, old), INFINITY};
    const double ratio = mean_cost(new) / mean_cost(old);
    const double variance =
        interval_relative_variance(&old->amount, before) + interval_relative_variance(&new->amount, after);
    return widened((struct range){ratio / interval_missing_factor(&old->amount, before),
                                  ratio * interval_missing_factor(&new->amount, after)},
                   exp(test->burst_student * sqrt(variance)));
}

/* The interval if all runs of a program were alike. */
static struct range measuring_range(const struct test *test, const struct measurement *old,
                                    const struct measurement *new)
{
    if (old->modelled && new->modelled)
        return bursts_range(test, old, new);
    if (old->is_reading)
        return (struct range){least_read_ratio(old, new), 1 / least_read_ratio(new, old)};
    return (struct range){least_sampled_ratio(test, old, new), 1 / least_sampled_ratio(test, new, old)};
}

static double mean_of(const double *values, uint32_t count)
{
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += values[i];
    return sum / count;
}

static double products_of_deviations(const double *one, const double *other, uint32_t count)
{
    const double one_mean = mean_of(one, count), other_mean = mean_of(other, count);
    double sum = 0;
    for (uint32_t i = 0; i < count; i++)
        sum += (one[i] - one_mean) * (other[i] - other_mean);
    return sum;
}

/* Fieller's interval: the ratios for which Student's test sees no difference between the new runs and the old
 * ones times that ratio. Its ends are the roots of a quadratic. */
static struct range runs_range(const struct test *test, const double *old, const double *new)
{
    const uint32_t old_runs = test->runs[SIDE_OLD], new_runs = test->runs[SIDE_NEW];
    const bool is_paired = test->noise == NOISE_PAIRS;
    const double scale = test->student * test->student *
                         (is_paired ? 1.0 / old_runs / (old_runs - 1)
                                    : (1.0 / old_runs + 1.0 / new_runs) / (old_runs + new_runs - 2));
    const double old_mean = mean_of(old, old_runs), new_mean = mean_of(new, new_runs);
    const double a = old_mean * old_mean - scale * products_of_deviations(old, old, old_runs);
    const double b =
        old_mean * new_mean - (is_paired ? scale * products_of_deviations(old, new, old_runs) : 0);
    const double c = new_mean * new_mean - scale * products_of_deviations(new, new, new_runs);
    const double far = b + sqrt(fmax(0, b * b - a * c));
    return (struct range){c <= 0 ? 0 : far > 0 ? c / far : INFINITY, a > 0 ? far / a : INFINITY};
}

static bool is_in_every_run(const struct measurement *side, uint32_t runs)
{
    for (uint32_t run = 0; run < runs; run++)
        if (side->run_costs[run] < LEAST_SAMPLES_IN_A_RUN * side->usual_weight)
            return false;
    return true;
}

/* The pairs measure sampling noise along with all other noise, so the binomial bound, which overstates the
 * noise of a steady timer, is not applied. But a run's cost is only known to within one sample. */
static struct range judge_typical_pair(const struct test *test, const struct measurement *old,
                                       const struct measurement *new, struct change *change)
{
    const struct typical_ratio ratio = typical_ratio_of(&test->typical, old->run_costs, new->run_costs);
    change->costs[SIDE_OLD] = ratio.old;
    change->costs[SIDE_NEW] = ratio.new;
    return widened((struct range){ratio.low, ratio.high},
                   1 + fmax(old->usual_weight / ratio.old, new->usual_weight / ratio.new));
}

static struct range whole_range(const struct test *test, const struct measurement *old,
                                const struct measurement *new, struct range measured, struct change *change)
{
    if (test->noise == NOISE_SAMPLING)
        return widened(measured, SINGLE_RUN_DRIFT);
    if (test->noise == NOISE_PAIRS && !old->modelled && is_in_every_run(old, test->typical.pairs) &&
        is_in_every_run(new, test->typical.pairs))
        return judge_typical_pair(test, old, new, change);
    const struct range runs = runs_range(test, old->run_costs, new->run_costs);
    return hull(measured, widened(runs, test->noise == NOISE_RUNS ? BATCH_DRIFT : 1));
}

static enum verdict direction(const struct change *change)
{
    if (change->costs[SIDE_NEW] > change->costs[SIDE_OLD])
        return change->amounts[SIDE_OLD].samples ? VERDICT_MORE : VERDICT_NEW;
    if (change->costs[SIDE_NEW] < change->costs[SIDE_OLD])
        return change->amounts[SIDE_NEW].samples ? VERDICT_LESS : VERDICT_GONE;
    return VERDICT_SAME;
}

static bool differ_widely(double one, double other)
{
    return fmax(one, other) > SINGLE_RUN_LEAST_RATIO * fmin(one, other);
}

static bool allows_half_or_double(struct range range)
{
    return range.low <= 0.5 || range.high >= 2;
}

struct test statistics_prepare(enum noise_kind noise, uint32_t old_runs, uint32_t new_runs,
                               double false_alarms)
{
    struct test test = {.noise = noise, .runs = {old_runs, new_runs}, .false_alarms = false_alarms};
    if (noise == NOISE_RUNS)
        test.student = distribution_student(old_runs + new_runs - 2, false_alarms);
    if (noise == NOISE_PAIRS) {
        test.student = distribution_student(old_runs - 1, false_alarms);
        test.typical = typical_test_prepare(old_runs, false_alarms);
    }
    return test;
}

void statistics_prepare_bursts(struct test *test, const struct profile_event *old,
                               const struct profile_event *new)
{
    const uint32_t groups = MIN(interval_groups(&old->coverage), interval_groups(&new->coverage));
    test->burst_student = groups < 2 ? 0 : distribution_student(groups - 1, test->false_alarms);
}

struct change statistics_judge(const struct test *test, const struct measurement *old,
                               const struct measurement *new)
{
    const double old_cost = mean_cost(old), new_cost = mean_cost(new);
    struct change change = {
        .amounts = {old->amount, new->amount}, .costs = {old_cost, new_cost}, .high = INFINITY};
    if (test->noise == NOISE_NONE) {
        change.low = change.high = old_cost == new_cost ? 1 : new_cost / old_cost;
        change.verdict = direction(&change);
        return change;
    }
    change.lacks_number[SIDE_OLD] = old->modelled && !event_gives(old->modelled, &old->amount);
    change.lacks_number[SIDE_NEW] = new->modelled && !event_gives(new->modelled, &new->amount);
    if (change.lacks_number[SIDE_OLD] || change.lacks_number[SIDE_NEW]) {
        change.verdict = VERDICT_UNKNOWN;
        return change;
    }
    if (!old->is_reading && !change_can_tell(&change)) {
        change.lacks_samples = true;
        return change;
    }

    const struct range measured = measuring_range(test, old, new);
    const struct range whole = whole_range(test, old, new, measured, &change);
    change.low = whole.low;
    change.high = whole.high;
    const bool is_large = (differ_widely(old_cost, new_cost) ||
                           differ_widely(change.costs[SIDE_OLD], change.costs[SIDE_NEW])) &&
                          excludes_no_change(widened(measured, SINGLE_RUN_DRIFT));
    const bool is_single = test->noise == NOISE_SAMPLING;
    if (is_single ? is_large : excludes_no_change(whole))
        change.verdict = direction(&change);
    else if (is_single ? excludes_no_change(measured) : is_large)
        change.verdict = VERDICT_UNSURE;
    else
        change.lacks_samples =
            !old->is_reading && allows_half_or_double(measured) && allows_half_or_double(whole);
    return change;
}

const char *statistics_verdict_name(enum verdict verdict)
{
    static const char *const names[] = {"same", "unknown", "unsure", "more", "less", "new", "gone"};
    return names[verdict];
}

const char *statistics_noise_name(enum noise_kind noise)
{
    static const char *const names[] = {"sampling", "runs", "pairs", "none"};
    return names[noise];
}
