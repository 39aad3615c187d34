/* Ratios of two events that mean something: instructions per cycle, miss rates. */
#pragma once

#include "profile/model/profile.h"

struct derived_column {
    const char *title;               /* at most 9 characters: IPC, LL miss% */
    const char *key;                 /* for JSON and CSV */
    uint32_t numerator, denominator; /* events */
    double factor;
    bool lacks_number;     /* one of the two events has none */
    bool is_of_some_cpus;  /* not every CPU has both events, and the others are left out of the ratio */
    bool is_at_most_whole; /* an estimated miss rate, which only the error of its two parts could take past
                              100% */
};
typedef VECTOR(struct derived_column) derived_columns;

/* Appends the columns that the profile's events allow. */
void derived_find(const struct profile *profile, derived_columns *columns);

/* For one amount per event. NAN where the denominator is 0, or either has no number. */
double derived_value(const struct derived_column *column, const struct amount *amounts);
