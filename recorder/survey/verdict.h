/* Compares what a workload's samples or counts say with what is true of it. */
#pragma once

#include "recorder/survey/trial.h"

struct verdict {
    bool passed;
    char detail[160]; /* what was found, and then what is true */
};

/* Each is for the workload of that name. */
struct verdict verdict_on_split(const struct trial_sums *sums);
struct verdict verdict_on_stacks(const struct trial_sums *sums);
struct verdict verdict_on_faults(const struct trial_sums *sums);
struct verdict verdict_on_cache(const struct trial_sums *sums);

struct verdict verdict_on_count(uint64_t count, uint64_t truth);
