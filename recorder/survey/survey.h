/* prec --list-events and prec --check: what this machine offers, and what this user may do with it. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

/* word, unless NULL, keeps the events whose name or description holds it; it is an error if none does. */
MUST_CHECK struct error *survey_list_events(FILE *out, const char *word);

/* Tries each ability, and gives the cause and the fix of each that fails. Changes no setting. */
void survey_check(FILE *out);

/* Answers --check[=DEPTH], where depth is empty or "deep". The deep check also records workloads whose truth
 * is known, and *passed is false if any of them fails or none can run. */
MUST_CHECK struct error *survey_answer(FILE *out, const char *depth, bool *passed);
