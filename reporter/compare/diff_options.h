/* The options of prep that only a comparison has. */
#pragma once

#include "base/options.h"

struct growth_limit {
    bool is_set;
    double percent;
};

/* All zero is the default. */
struct diff_options {
    bool total, strict;
    struct growth_limit event_limit, wall_limit; /* --fail-over N, and --fail-over wall:N */
};

/* Rows for a struct diff_options: --total, --fail-over and --strict. */
extern const struct option_row diff_option_rows[];

/* Refuses options that do nothing without --diff, or without one another. */
MUST_CHECK struct error *diff_options_check(const struct diff_options *options, bool is_comparison);

static inline bool diff_options_have_gate(const struct diff_options *options)
{
    return options->event_limit.is_set || options->wall_limit.is_set;
}
