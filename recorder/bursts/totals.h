/* Adds up bursts without their places, for pcount and for prec's closing words. */
#pragma once

#include "format/estimate.h"
#include "recorder/bursts/governor.h"
#include "recorder/bursts/plan.h"
#include "recorder/bursts/weighting.h"

struct event_total {
    double known, withheld;
    double group_weights[BURST_GROUPS], group_ns[BURST_GROUPS]; /* of the bursts that gave a number */
    double gap_ns[BURST_GAP_COUNT];
};

/* All zero is empty. */
struct burst_totals {
    struct event_total events[SIMULATED_EVENT_COUNT];
    uint64_t bursts;
    struct pauses pauses;
};

/* window is NULL for CPU time that no burst stands for. */
void burst_totals_add(struct burst_totals *totals, const struct burst_plan *plan,
                      const struct replay_counts *window, const struct weighing *weighing, uint64_t cpu_ns);
void burst_totals_merge(struct burst_totals *sum, const struct burst_totals *part);

bool event_total_has_number(const struct event_total *total);
struct interval event_total_interval(const struct event_total *total);
/* Says why it has no number, or what its number leaves out, for the caller to free. NULL if that is nothing
 * of note. */
char *event_total_gap_text(const struct event_total *total);

/* Appends how long the program stood still, and which events have no number. */
void burst_totals_explain(const struct burst_totals *totals, const struct burst_plan *plan,
                          text_vector *notices);
