/* What --simulate=fast is to estimate: which events, for which caches. */
#pragma once

#include "recorder/replay/protocol.h"
#include "recorder/simulate/caches.h"
#include "recorder/simulate/selection.h"

struct burst_plan {
    struct simulated_selection selection;
    uint32_t counters[SIMULATED_EVENT_COUNT]; /* by event: a bit for each enum replay_counter in its sum */
    struct caches caches;                     /* D1 and LL are set */
};

/* Without specs, a recording has reads, writes and the misses of each level; a count also has those misses by
 * read and write. A cache that is not set is this machine's. */
MUST_CHECK struct error *burst_plan_make(struct burst_plan *plan, enum event_use use,
                                         const event_specs *specs, const struct caches *caches);

struct replay_setup burst_plan_setup(const struct burst_plan *plan, bool wants_calls);

/* The method and the caches in words, for the caller to free. */
char *burst_plan_text(const struct burst_plan *plan);
