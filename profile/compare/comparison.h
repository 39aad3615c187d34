/* Pairs the functions or lines of two profiles, and says of each pair whether its cost changed. */
#pragma once

#include "profile/compare/statistics.h"

enum comparison_side {
    SIDE_OLD,
    SIDE_NEW,
    SIDE_COUNT,
};

enum comparison_unit {
    COMPARE_FUNCTIONS, /* by image and name */
    COMPARE_LINES,     /* by those and the line's text; the profiles need NAME_LINES */
};

/* One event of one row. */
struct change {
    struct amount amounts[SIDE_COUNT]; /* its own, without callees, over all runs */
    double costs[SIDE_COUNT];          /* weight per run, or per second */
    enum verdict verdict;
};

struct comparison_row {
    const char *symbol, *image; /* the image as the new side calls it, if that has the row */
    /* Ids in each side's profile: one of the places that the row sums. function is NO_ID on a side that has
     * no such function. */
    struct position positions[SIDE_COUNT];
    struct change *changes; /* one per event, in the new profile's order */
};

struct comparison {
    struct profile *profiles[SIDE_COUNT];
    enum comparison_unit unit;
    enum noise_kind noise;
    bool per_second;
    uint32_t events[SIDE_COUNT][PROFILE_MAX_EVENTS];  /* each side's id for the event of changes[i] */
    double exposures[SIDE_COUNT][PROFILE_MAX_EVENTS]; /* runs or seconds: a cost is a weight over this */
    struct change totals[PROFILE_MAX_EVENTS];
    /* By the first event: changes beyond noise, then unsure ones, then the rest, each by the size of the
     * change. With COMPARE_FUNCTIONS, functions that only call have rows too, with no samples. */
    VECTOR(struct comparison_row) rows;
    /* With COMPARE_FUNCTIONS, the row of each function id of each side: frames of two call trees are the
     * same function if their rows are the same. */
    id_vector function_rows[SIDE_COUNT];
    text_vector warnings; /* what limits trust in the comparison itself, for terminal_say */

    struct interner keys;
    struct change *changes;
};

/* Both profiles need KEEP_RUNS, and must outlive the comparison. Refuses profiles of different events.
 * Free the comparison after a failure too. */
MUST_CHECK struct error *comparison_make(struct comparison *comparison, struct profile *old,
                                         struct profile *new, enum comparison_unit unit);
void comparison_free(struct comparison *comparison);

/* How much the cost grew, in percent of the old; INFINITY if that was 0 and the new is not. */
double comparison_growth(const struct change *change);

/* The side whose profile describes a row: the new one, unless the row is gone from it. */
static inline enum comparison_side comparison_shown_side(const struct comparison_row *row)
{
    return row->positions[SIDE_NEW].function == NO_ID ? SIDE_OLD : SIDE_NEW;
}

static inline const char *comparison_side_name(size_t side)
{
    return side == SIDE_OLD ? "old" : "new";
}
