/* Which of the simulated events -e asks for. */
#pragma once

#include "recorder/events/costs.h"
#include "recorder/events/spec.h"

struct simulated_selection {
    const struct simulated_event *events[SIMULATED_EVENT_COUNT];
    size_t count;
};

/* Without specs, all events are selected. An event that is named twice is selected once, and a sampling count
 * is ignored, since simulated counts are exact. */
MUST_CHECK struct error *simulated_select(const event_specs *specs, struct simulated_selection *selection);
