/* Matches the functions or lines of two profiles, and says of each whether its cost changed, and how much. */
#pragma once

#include "profile/compare/runs.h"

enum comparison_unit {
    COMPARE_FUNCTIONS, /* matched by image and name */
    COMPARE_LINES,     /* matched by function and the line's text; the profiles need NAME_LINES */
};

enum comparison_cost {
    COST_SELF,
    COST_TOTAL, /* with all that the row calls; the profiles need KEEP_STACKS */
};

struct comparison_row {
    const char *symbol, *image; /* the image as the new side calls it, if that has the row */
    /* One of the places that the row sums, in each side's profile. Its function is NO_ID on a side that does
     * not have the row. */
    struct position positions[SIDE_COUNT];
    struct change *changes; /* one per event, in the new profile's order */
};

/* A figure that is read off once for each run. */
struct reading {
    bool is_known;             /* every run of both sides has it */
    bool is_bound[SIDE_COUNT]; /* that side's figure is only an upper bound, so there is no verdict */
    struct change change;
};

/* The deepest function that explains the change. */
struct cause {
    uint32_t row;         /* NO_ID if there is none */
    uint32_t caller;      /* the row that calls it in most of its samples, or NO_ID */
    struct change change; /* of the first event, with all that it calls */
};

struct comparison {
    struct profile *profiles[SIDE_COUNT];
    struct chosen_runs runs;
    enum comparison_unit unit;
    enum comparison_cost cost;
    enum noise_kind noise;
    bool per_second;
    uint32_t events[SIDE_COUNT][PROFILE_MAX_EVENTS];  /* each side's id for the event of changes[i] */
    double exposures[SIDE_COUNT][PROFILE_MAX_EVENTS]; /* the runs or seconds that a side's weights took */
    struct change totals[PROFILE_MAX_EVENTS];
    struct reading wall_time, peak_memory; /* in nanoseconds and in bytes */
    /* In the order of comparison_order. Functions that only call others have rows too, with no samples under
     * COST_SELF. */
    VECTOR(struct comparison_row) rows;
    /* With COMPARE_FUNCTIONS, the row of each function id of each side. Frames of the two sides are the same
     * function if they have the same row. */
    id_vector function_rows[SIDE_COUNT];
    struct cause cause;   /* none until it is set from cause_find */
    text_vector warnings; /* about the comparison itself, the faults of its runs first */

    struct interner keys;
    struct change *changes;
};

/* Both profiles need KEEP_RUNS, and must outlive the comparison. They lose the samples of runs that are left
 * out. Refuses profiles of different events. Free the comparison after a failure too. */
MUST_CHECK struct error *comparison_make(struct comparison *comparison, struct profile *old,
                                         struct profile *new, enum comparison_unit unit,
                                         enum comparison_cost cost);
void comparison_free(struct comparison *comparison);

/* How much the cost grew, in percent of the old; INFINITY if that was 0 and the new is not, and NAN if a side
 * has no number. */
double comparison_growth(const struct change *change);

/* Only with NOISE_PAIRS: the same for the plain means over all pairs, in place of the typical pair. */
double comparison_mean_growth(const struct change *change);

/* Orders changes by importance: those beyond noise, then unsure ones, then the rest, each largest first. */
int comparison_order(const struct change *left, const struct change *right);

/* The chance of a false alarm that the rows of one table share. */
double comparison_row_false_alarms(const struct comparison *comparison);

/* What a run's weight of an event is divided by: 1, or its seconds. 0 if it did not record the event. */
double comparison_run_exposure(const struct comparison *comparison, size_t side, uint32_t run, size_t event);

/* Replaces the vector's contents with the ids of the positions that a cell is charged to. */
void comparison_charged_positions(const struct comparison *comparison, const struct profile *profile,
                                  const struct cell *cell, id_vector *positions);

/* As profile_short_name and profile_shown_name, for a row. */
const char *comparison_short_name(const struct comparison *comparison, const struct comparison_row *row);
const char *comparison_shown_name(const struct comparison *comparison, const struct comparison_row *row);

static inline size_t comparison_event_count(const struct comparison *comparison)
{
    return comparison->profiles[SIDE_NEW]->events.count;
}

static inline bool comparison_has_stacks(const struct comparison *comparison)
{
    return comparison->profiles[SIDE_OLD]->has_stacks && comparison->profiles[SIDE_NEW]->has_stacks;
}

/* The side whose profile describes a row: the new one, unless the row is gone from it. */
static inline enum comparison_side comparison_shown_side(const struct comparison_row *row)
{
    return row->positions[SIDE_NEW].function == NO_ID ? SIDE_OLD : SIDE_NEW;
}
