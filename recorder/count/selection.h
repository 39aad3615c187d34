/* Finds, for each event that pcount is asked for, what can count it here, or why nothing can. */
#pragma once

#include "recorder/count/counts.h"
#include "recorder/simulate/selection.h"

/* With no specs, the defaults. An absent event is no error: it stays in the list, and a notice gives its
 * cause. whole_command: a command is counted from start to end, so its rusage can stand in. */
MUST_CHECK struct error *selection_choose(const event_specs *specs, const struct event_request *request,
                                          bool whole_command, counted_events *events, text_vector *notices);

/* With no specs, all that the simulator counts. */
void selection_add_simulated(const struct simulated_selection *selection, enum count_source source,
                             counted_events *events);
