/* pcount --simulate=fast: takes bursts of a command or of running processes, and gives their totals. */
#pragma once

#include "recorder/count/run.h"

/* Takes one run's bursts, which are also added to the job's. The launch must be all zero. */
MUST_CHECK struct error *estimates_take(struct count_job *job, struct launch *launch, struct counts *counts,
                                        bool *stopped);

/* Sets the mean of these many runs from all their bursts together, and adds the job's warnings. */
void estimates_conclude(struct count_job *job, size_t run_count, struct counts *mean);
