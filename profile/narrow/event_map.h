/* Joins the selected events of several runs into one list, by name. */
#pragma once

#include "profile/model/profile.h"
#include "profile/narrow/selection.h"

/* For each event of a run, its id in the list, or NO_ID if it is not selected. */
struct event_map {
    uint32_t ids[RUN_MAX_EVENTS];
};

/* Adds those of the run's events that the list lacks. A name that a run has twice is listed twice. */
MUST_CHECK struct error *event_map_build(struct event_map *map, const struct run_record *run,
                                         const struct selection *selection, profile_events *events);
