/* Applies --fail-over and --strict to a comparison. */
#pragma once

#include "profile/compare/comparison.h"
#include "reporter/compare/diff_options.h"

/* From the best to the worst. */
enum gate_result {
    GATE_PASSED,
    GATE_UNDECIDED, /* under --strict, growth over the limit cannot be ruled out */
    GATE_GREW,
    GATE_UNSOUND, /* a run failed, so nothing can be concluded */
};

/* Refuses recordings that cannot answer what the options ask. Faulty runs are left to gate_apply, so that the
 * report is still written. */
MUST_CHECK struct error *gate_check(const struct diff_options *options, const struct comparison *comparison);

/* Appends a sentence for each reason not to pass. */
enum gate_result gate_apply(const struct diff_options *options, const struct comparison *comparison,
                            text_vector *reasons);
