/* Records one of our own workloads with a second prec, as a user would, and sums up the file that it writes.
 */
#pragma once

#include "base/error.h"
#include "recorder/survey/workloads.h"

#define TRIAL_MAX_EVENTS 2

/* What the samples of one event say. Both arrays go by the sampled function, and end with all the others. */
struct trial_sums {
    uint64_t samples[PART_NONE + 1], weights[PART_NONE + 1];
    uint64_t true_stacks; /* of samples in the first three parts: whole, and with the right frames */
};

struct trial {
    struct trial_sums events[TRIAL_MAX_EVENTS];
    uint64_t lost_samples, throttles;
};

/* options are prec's, and end in NULL. The error of a prec that fails is what it said last. */
MUST_CHECK struct error *trial_run(const char *const *options, const char *workload, struct trial *trial);
