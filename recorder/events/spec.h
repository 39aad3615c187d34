/* The syntax of -e: NAME[:COUNT[:UNITMASK[:KERNEL[:USER]]]], mixed freely with mask names and perf's
 * modifiers. Whether a name exists is not checked here. */
#pragma once

#include "base/error.h"
#include "base/options.h"
#include "base/vector.h"

#define SPEC_MAX_BYTES 1024
#define SPEC_MAX_PRECISE 3

enum event_use {
    USE_SAMPLING,
    USE_COUNTING, /* specs have no COUNT */
};

struct event_spec {
    char *name;        /* with any pmu:: in front, or all of pmu/terms/ */
    char *masks;       /* the named masks, each after a colon; empty for none */
    uint64_t period;   /* COUNT, or 0 */
    uint64_t mask;     /* a numeric unit mask, or 0 */
    bool user, kernel; /* at least one is set */
    unsigned precise;  /* how many p's */
};
typedef VECTOR(struct event_spec) event_specs;

/* Appends the specs of one comma-separated list. */
MUST_CHECK struct error *specs_parse(const char *list, enum event_use use, event_specs *specs);
void specs_free(event_specs *specs);

/* The setters of -e, for an event_specs. Repeats add up. */
option_setter option_sampled_events;
option_setter option_counted_events;
