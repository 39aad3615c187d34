/* Which simulation --simulate asks for, and which of its events -e does. */
#pragma once

#include "base/options.h"
#include "format/records.h"
#include "recorder/events/costs.h"
#include "recorder/events/spec.h"

/* For an enum event_method: --simulate[=exact|fast]. */
option_setter option_simulate;

struct simulated_selection {
    const struct simulated_event *events[SIMULATED_EVENT_COUNT];
    size_t count;
};

/* Without specs, all events are selected. An event that is named twice is selected once, and a sampling count
 * is ignored, since simulated counts are exact. */
MUST_CHECK struct error *simulated_select(const event_specs *specs, struct simulated_selection *selection);

/* Sets the run's events. */
void simulated_describe(const struct simulated_selection *selection, enum event_method method,
                        struct run_record *run);
