/* What every report of a profile starts with, in text and in JSON. */
#pragma once

#include "base/json.h"
#include "profile/quality/quality.h"

/* Appends OProfile's preamble: the CPU line, a Counted line for each event, and for a simulation its
 * geometry. The lines are safe for a terminal. */
void heading_lines(const struct profile *profile, text_vector *lines);

/* Writes the keys version, events, quality and runs into the open top-level object. */
void heading_json(struct json *json, const struct profile *profile, const struct quality *quality);

/* The title of a column of amounts: samples, count or estimate. */
const char *heading_count_title(const struct profile *profile);

/* A modelled event's total in words, with its interval, for the caller to free. */
char *heading_estimate(const struct profile_event *event);

/* What JSON and CSV give of an amount. */
enum figure {
    FIGURE_SAMPLES,
    FIGURE_WEIGHT,
    FIGURE_PERCENT,
    FIGURE_LOW, /* of the percentage; exact counts have none of these */
    FIGURE_HIGH,
    FIGURE_WEIGHT_LOW, /* only estimates have these two */
    FIGURE_WEIGHT_HIGH,
    FIGURE_COUNT
};
extern const char *const figure_keys[FIGURE_COUNT];

/* How many of the figures the profile has. */
size_t heading_figure_count(const struct profile *profile);
/* NAN where there is no number. */
double heading_figure(const struct profile_event *event, const struct amount *part,
                      const struct amount *whole, enum figure figure);

/* Writes the figures of one amount per event into an open object. prefix goes before each key. */
void heading_json_amounts(struct json *json, const struct profile *profile, const char *prefix,
                          const struct amount *amounts);

/* What text shows in place of a figure that has no number. */
#define NO_NUMBER "-"

/* OProfile's percent cell, 7 wide. */
struct percent_cell {
    char text[16];
};
struct percent_cell heading_percent(double percent);
/* What follows an estimated percentage, such as +-1.2. It is at most 6 wide. */
struct percent_cell heading_margin(const struct amount *part, const struct amount *whole);
