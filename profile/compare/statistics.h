/* Decides whether a cost changed by more than noise. docs/comparing.md gives the method. */
#pragma once

#include "profile/model/profile.h"

/* On both sides together. The chance of 6 samples all falling on one side is 3%. */
#define LEAST_TELLING_SAMPLES 6

enum noise_kind {
    NOISE_SAMPLING, /* a side has a single run, so how runs differ is assumed and not measured */
    NOISE_RUNS,
    NOISE_NONE, /* the counts are exact */
};

enum verdict {
    VERDICT_SAME,
    VERDICT_UNSURE,
    VERDICT_MORE,
    VERDICT_LESS,
    VERDICT_NEW,
    VERDICT_GONE,
};

/* What one side of a comparison saw of one row and event. */
struct measurement {
    struct amount amount;        /* over all runs */
    double exposure;             /* how many runs or seconds that took */
    double usual_weight;         /* of one sample in this profile; above 0 */
    uint32_t runs;               /* also those that did not sample the row */
    double run_sum, run_squares; /* of the cost in each run, and of its square */
};

/* Weight per run or second. */
double statistics_cost(const struct measurement *measurement);

/* Whether the two have enough samples between them that any split could be an alarm. Rows that do not need
 * no share of the false alarms. */
bool statistics_can_tell(const struct measurement *old, const struct measurement *new);

/* false_alarms is the chance of a verdict other than VERDICT_SAME where nothing changed. */
enum verdict statistics_judge(const struct measurement *old, const struct measurement *new,
                              enum noise_kind noise, double false_alarms);

/* The regularised incomplete beta function, from which the binomial and Student tails both come. */
double statistics_beta(double a, double b, double x);

/* As JSON has them. */
const char *statistics_verdict_name(enum verdict verdict);
const char *statistics_noise_name(enum noise_kind noise);
