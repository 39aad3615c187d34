/* prec --compare: records two commands in pairs of runs, and has prep give the verdict. */
#pragma once

#include "recorder/command/job.h"

/* Refuses the options that do not go with --compare, and commands that cannot be split into words. */
MUST_CHECK struct error *compare_check(const struct prec_settings *settings);

/* Takes a job whose events are chosen and whose recording is not open. Says what goes wrong, and returns
 * prec's exit status. */
int compare_record(const struct prec_job *job, const struct simulated_selection *selection);
