/* How the text of a comparison spells its figures, in prep and pannotate alike. No figure has a blank in it,
 * so that columns can be split on blanks. */
#pragma once

#include "base/json.h"
#include "profile/compare/comparison.h"

/* Returned by value, so that it can be an argument of printf. */
struct wording {
    char text[48];
};

struct wording wording_cost(enum event_unit unit, double cost); /* 1200.0ms */
struct wording wording_growth(const struct change *change);     /* +4.2%, or +++ from nothing */
struct wording wording_interval(const struct change *change);   /* +1.0%..+7.5%, or - if there is none */

/* As JSON has it, but too-few in place of a same that means little. */
const char *wording_verdict(const struct change *change);

/* "1200.0ms -> 2400.0ms, +100.0% (+80.1%..+122%), more", for the caller to free. */
char *wording_change(const char *old_cost, const char *new_cost, const struct change *change,
                     bool with_interval);

/* Writes the keys change_percent, change_low, change_high and verdict into an open object. */
void wording_json_verdict(struct json *json, const struct change *change);

/* Appends the lines that head a comparison: its sides, totals, wall time and peak memory. With
 * intervals_apart, the totals' intervals have lines of their own. */
void wording_heading(const struct comparison *comparison, bool intervals_apart, text_vector *lines);
