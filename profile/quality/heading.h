/* What every report of a profile starts with, in text and in JSON. */
#pragma once

#include "base/json.h"
#include "profile/quality/quality.h"

/* Appends OProfile's preamble: the CPU line, a Counted line for each event, and for a simulation its
 * geometry. The lines are safe for a terminal. */
void heading_lines(const struct profile *profile, text_vector *lines);

/* Writes the keys version, events, quality and runs into the open top-level object. */
void heading_json(struct json *json, const struct profile *profile, const struct quality *quality);

/* Writes the keys samples, weight, percent and, unless they are exact, low and high into an open object, for
 * one amount per event. prefix goes before each key: "" or "total_". */
void heading_json_amounts(struct json *json, const struct profile *profile, const char *prefix,
                          const struct amount *amounts);

/* OProfile's percent cell, 7 wide. */
struct percent_cell {
    char text[16];
};
struct percent_cell heading_percent(double percent);
