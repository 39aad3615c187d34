/* The counts to the left of each line: OProfile's margin, widened where the numbers need it, with a column
 * for each event and each ratio of them. */
#pragma once

#include "profile/sums/derived.h"

#include <stdio.h>

struct margin {
    const struct profile *profile;
    bool colour;
    int count_widths[PROFILE_MAX_EVENTS];
    int share_width; /* of a percentage, and the interval that an estimate has */
    derived_columns derived;
    int width; /* of all columns together */
};

void margin_init(struct margin *margin, const struct profile *profile, bool colour);
void margin_free(struct margin *margin);

/* Prints the columns without the colon. amounts has one entry per event. */
void margin_print_counts(const struct margin *margin, FILE *out, const struct amount *amounts);

/* Prints the columns and the colon. amounts is NULL for a line without counts. */
void margin_print(const struct margin *margin, FILE *out, const struct amount *amounts);

/* A line that names the columns, where there are several. */
void margin_print_titles(const struct margin *margin, FILE *out);
