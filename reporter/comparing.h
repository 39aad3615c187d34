/* Runs a comparison: loads both sides, writes it, and applies --fail-over. */
#pragma once

#include "reporter/settings.h"

/* Refuses a view or a format that a comparison cannot have. */
MUST_CHECK struct error *comparing_check(const struct settings *settings);

/* Without an error, *status is what --fail-over and --strict make of the comparison. */
MUST_CHECK struct error *comparing_report(const struct settings *settings, enum exit_status *status);
