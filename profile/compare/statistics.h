/* Says how much a cost changed, and whether that is more than noise. docs/comparing.md gives the method. */
#pragma once

#include "profile/compare/typical_ratio.h"
#include "profile/model/profile.h"

#include <math.h>

/* A row needs this many samples on its two sides together to be judged at all. The chance that 6 samples all
 * fall on one side is 3%. */
#define LEAST_TELLING_SAMPLES 6

enum comparison_side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT,
};

static inline const char *comparison_side_name(size_t side)
{
    return side == SIDE_OLD ? "old" : "new";
}

/* What is known of how runs differ from one another. */
enum noise_kind {
    NOISE_SAMPLING, /* a side has a single run, so the difference between runs is assumed, not measured */
    NOISE_RUNS,     /* each side is a batch of runs */
    NOISE_PAIRS,    /* the runs were made in pairs, by prec --compare */
    NOISE_NONE,     /* the counts are exact */
};

enum verdict {
    VERDICT_SAME,
    VERDICT_UNKNOWN, /* a side is an estimate that has no number */
    VERDICT_UNSURE,
    VERDICT_MORE,
    VERDICT_LESS,
    VERDICT_NEW,
    VERDICT_GONE,
};

/* What one side of a comparison saw of one row and event. */
struct measurement {
    struct amount amount;    /* over all runs */
    double exposure;         /* how many runs or seconds that took */
    double usual_weight;     /* of one sample in this profile, or the resolution of a reading; above 0 */
    const double *run_costs; /* one for each run, also where it is 0; with NOISE_PAIRS, by pair */
    const struct profile_event *modelled; /* the event, if the amount is an estimate from bursts */
    bool is_reading; /* it was read off once a run, as wall time is, and has no sampling noise */
};

/* The result for one row and event. */
struct change {
    struct amount amounts[SIDE_COUNT]; /* over all runs */
    double costs[SIDE_COUNT];          /* weight per run or per second; with pairs, in a typical one */
    double low, high;                  /* the interval of new / old; 0 to INFINITY where nothing is known */
    enum verdict verdict;
    bool lacks_number[SIDE_COUNT]; /* then that side's amount and cost must not be shown */
    bool lacks_samples; /* it is VERDICT_SAME, but with so few samples it may have halved or doubled */
};

/* What all rows of one event are judged by. */
struct test {
    enum noise_kind noise;
    uint32_t runs[SIDE_COUNT];
    double false_alarms, student;
    double burst_student; /* for estimates: the critical value for the groups of bursts, or 0 for too few */
    struct typical_test typical;
};

/* false_alarms is the chance that an interval misses the truth, and so that an unchanged cost gets a verdict
 * other than VERDICT_SAME. */
struct test statistics_prepare(enum noise_kind noise, uint32_t old_runs, uint32_t new_runs,
                               double false_alarms);

/* Readies a test for estimates of these two events. */
void statistics_prepare_bursts(struct test *test, const struct profile_event *old,
                               const struct profile_event *new);

struct change statistics_judge(const struct test *test, const struct measurement *old,
                               const struct measurement *new);

/* NAN where the side has no number. */
static inline double change_cost(const struct change *change, size_t side)
{
    return change->lacks_number[side] ? NAN : change->costs[side];
}

static inline bool change_can_tell(const struct change *change)
{
    return change->amounts[SIDE_OLD].samples + change->amounts[SIDE_NEW].samples >= LEAST_TELLING_SAMPLES;
}

static inline bool verdict_is_change(enum verdict verdict)
{
    return verdict > VERDICT_UNSURE;
}

/* These give the words of the JSON output. */
const char *statistics_verdict_name(enum verdict verdict);
const char *statistics_noise_name(enum noise_kind noise);
