/* Shows a view again and again while its recording grows: --follow. */
#pragma once

#include "reporter/settings.h"

/* Returns once no recorder is writing, or nobody is reading. */
MUST_CHECK struct error *follow_run(struct settings *settings);

/* Runs the browser, which follows a growing recording in the same way. */
MUST_CHECK struct error *follow_browse(struct settings *settings);
