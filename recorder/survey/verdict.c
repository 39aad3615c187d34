#include "recorder/survey/verdict.h"

#include "base/quantity.h"
#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

/* Fewer samples than this could pass for anything. */
#define LEAST_SAMPLES 50
#define LEAST_STACKS 10
/* A share may be off by this many points, plus this many standard errors. */
#define SPLIT_POINTS 2
#define SPLIT_ERRORS 3.5
/* One more stack than that may be wrong, since a short run has fewer than a hundred. */
#define LEAST_TRUE_STACKS_PERCENT 99
#define LEAST_MISSING_PERCENT 90
#define COUNT_TOLERANCE 0.005
#define FAULTS_TOLERANCE 0.02

PRINTF_LIKE(2) static struct verdict verdict_of(bool passed, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(detail, format);
    struct verdict verdict = {.passed = passed};
    snprintf(verdict.detail, sizeof verdict.detail, "%s", detail);
    return verdict;
}

static uint64_t sum_of(const uint64_t *values, enum workload_part first, enum workload_part last)
{
    uint64_t sum = 0;
    for (enum workload_part part = first; part <= last; part++)
        sum += values[part];
    return sum;
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

static bool is_near(uint64_t value, uint64_t truth, double tolerance)
{
    return fabs((double)value - (double)truth) <= tolerance * (double)truth;
}

static struct verdict too_few(const struct trial_sums *sums, uint64_t samples)
{
    return verdict_of(false, "only %" PRIu64 " of %" PRIu64 " samples are in the code that did the work",
                      samples, sum_of(sums->samples, 0, PART_NONE));
}

struct verdict verdict_on_split(const struct trial_sums *sums)
{
    static const double truths[] = {0.6, 0.3, 0.1};
    const uint64_t samples = sum_of(sums->samples, PART_SIXTY, PART_TEN),
                   weight = sum_of(sums->weights, PART_SIXTY, PART_TEN);
    if (samples < LEAST_SAMPLES || weight < sums->weights[PART_NONE])
        return too_few(sums, samples);
    double shares[COUNT_OF(truths)];
    bool passed = true;
    for (size_t i = 0; i < COUNT_OF(truths); i++) {
        const double error = 100 * sqrt(truths[i] * (1 - truths[i]) / (double)samples);
        shares[i] = percent(sums->weights[PART_SIXTY + i], weight);
        passed &= fabs(shares[i] - 100 * truths[i]) <= SPLIT_POINTS + SPLIT_ERRORS * error;
    }
    return verdict_of(passed, "%.1f/%.1f/%.1f%% in %" PRIu64 " samples; truth 60/30/10", shares[0], shares[1],
                      shares[2], samples);
}

struct verdict verdict_on_stacks(const struct trial_sums *sums)
{
    const uint64_t samples = sum_of(sums->samples, PART_SIXTY, PART_TEN);
    if (samples < LEAST_STACKS)
        return too_few(sums, samples);
    return verdict_of(percent(sums->true_stacks + 1, samples) >= LEAST_TRUE_STACKS_PERCENT,
                      "%" PRIu64 " of %" PRIu64 " are whole and right", sums->true_stacks, samples);
}

struct verdict verdict_on_faults(const struct trial_sums *sums)
{
    const uint64_t many = sums->weights[PART_MANY_FAULTS], few = sums->weights[PART_FEW_FAULTS];
    return verdict_of(is_near(many, 3 * (uint64_t)WORKLOAD_FAULTS, FAULTS_TOLERANCE) &&
                          is_near(few, WORKLOAD_FAULTS, FAULTS_TOLERANCE),
                      "%" PRIu64 " and %" PRIu64 "; truth %d and %d", many, few, 3 * WORKLOAD_FAULTS,
                      WORKLOAD_FAULTS);
}

struct verdict verdict_on_cache(const struct trial_sums *sums)
{
    const uint64_t samples = sum_of(sums->samples, PART_MISSING, PART_HITTING);
    if (samples < LEAST_SAMPLES)
        return too_few(sums, samples);
    const double share =
        percent(sums->weights[PART_MISSING], sum_of(sums->weights, PART_MISSING, PART_HITTING));
    return verdict_of(share >= LEAST_MISSING_PERCENT, "%.1f%% in the loop that misses; truth nearly all",
                      share);
}

struct verdict verdict_on_count(uint64_t count, uint64_t truth)
{
    return verdict_of(is_near(count, truth, COUNT_TOLERANCE), "%s; truth %s", quantity_grouped(count).text,
                      quantity_grouped(truth).text);
}
