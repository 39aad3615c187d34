#include "profile/compare/typical_ratio.h"

#include "base/vector.h"
#include "profile/compare/distributions.h"

#include <math.h>

/* All of these are logarithms, since a machine's noise multiplies a time. */
struct pair {
    double ratio, old;
};

struct range {
    double low, high;
};

struct typical_test typical_test_prepare(uint32_t pairs, double false_alarms)
{
    const uint32_t trimmed = pairs / 5;
    /* With nothing to trim, the two tests are one. */
    const double each = trimmed ? false_alarms / 2 : false_alarms;
    return (struct typical_test){.pairs = pairs,
                                 .trimmed = trimmed,
                                 .rank_count = trimmed ? distribution_signed_rank(pairs, each) : 0,
                                 .student = distribution_student(pairs - 1, each),
                                 .trimmed_student = distribution_student(pairs - 2 * trimmed - 1, each)};
}

static int by_value(const void *left, const void *right)
{
    return ORDER(*(const double *)left, *(const double *)right);
}

static int by_ratio(const void *left_pair, const void *right_pair)
{
    const struct pair *left = left_pair, *right = right_pair;
    return ORDER(left->ratio, right->ratio) ?: ORDER(left->old, right->old);
}

static struct pair trimmed_mean(const struct pair *sorted, uint32_t count, uint32_t trimmed)
{
    struct pair mean = {0};
    for (uint32_t i = trimmed; i < count - trimmed; i++) {
        mean.ratio += sorted[i].ratio / (count - 2 * trimmed);
        mean.old += sorted[i].old / (count - 2 * trimmed);
    }
    return mean;
}

/* Yuen's interval: the spread is taken with each trimmed ratio moved to the nearest one that is kept. With
 * nothing trimmed it is Student's. */
static struct range trimmed_range(const struct pair *sorted, uint32_t count, uint32_t trimmed, double student)
{
    const double mean = trimmed_mean(sorted, count, trimmed).ratio, kept = count - 2 * trimmed;
    double sum = 0, squares = 0;
    for (uint32_t i = 0; i < count; i++) {
        const double deviation =
            fmin(fmax(sorted[i].ratio, sorted[trimmed].ratio), sorted[count - 1 - trimmed].ratio) - mean;
        sum += deviation;
        squares += deviation * deviation;
    }
    const double reach = student * sqrt(fmax(0, squares - sum * sum / count) / (kept * (kept - 1)));
    return (struct range){mean - reach, mean + reach};
}

/* The shifts that the signed-rank test accepts lie between two of the averages of every two ratios. */
static struct range signed_rank_range(const struct pair *pairs, uint32_t count, uint32_t rank_count)
{
    double averages[SIGNED_RANK_MOST_PAIRS * (SIGNED_RANK_MOST_PAIRS + 1) / 2];
    size_t size = 0;
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = i; j < count; j++)
            averages[size++] = (pairs[i].ratio + pairs[j].ratio) / 2;
    qsort(averages, size, sizeof *averages, by_value);
    return (struct range){averages[rank_count - 1], averages[size - rank_count]};
}

struct typical_ratio typical_ratio_of(const struct typical_test *test, const double *old, const double *new)
{
    AUTO_FREE struct pair *pairs = memory_new(test->pairs, sizeof *pairs);
    for (uint32_t i = 0; i < test->pairs; i++)
        pairs[i] = (struct pair){log(new[i] / old[i]), log(old[i])};
    qsort(pairs, test->pairs, sizeof *pairs, by_ratio);
    const struct pair mean = trimmed_mean(pairs, test->pairs, test->trimmed);
    const struct range middle = trimmed_range(pairs, test->pairs, test->trimmed, test->trimmed_student);
    const struct range all = test->rank_count ? signed_rank_range(pairs, test->pairs, test->rank_count)
                                              : trimmed_range(pairs, test->pairs, 0, test->student);
    return (struct typical_ratio){.old = exp(mean.old),
                                  .new = exp(mean.old + mean.ratio),
                                  .low = exp(fmin(mean.ratio, fmax(middle.low, all.low))),
                                  .high = exp(fmax(mean.ratio, fmin(middle.high, all.high)))};
}
