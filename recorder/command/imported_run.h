/* prec --import: writes a recording from one of perf's. */
#pragma once

#include "recorder/command/settings.h"

/* Refuses the options that choose what to record, since perf has chosen that. */
MUST_CHECK struct error *imported_run_check(const struct prec_settings *settings);

/* Does the whole job, says what came of it, and returns the exit status. */
int imported_run_record(const struct prec_settings *settings);
