/* The tools' side of libprec: shared memory through which the command's processes pause a recording and
 * hand in the counts of their regions. One channel serves one run. */
#pragma once

#include "base/error.h"
#include "base/vector.h"
#include "recorder/events/costs.h"

#include <linux/perf_event.h>
#include <stdbool.h>

#define REGION_MAX_EVENTS 32
#define NEVER_RESUMED_WARNING                                                                                \
    "Nothing was recorded: with --paused, the program must call libprec's prec_resume."

/* One of the counters that make up an event; a hybrid CPU has one for each type of core. */
struct region_counter {
    uint32_t event;              /* below REGION_MAX_EVENTS */
    struct perf_event_attr attr; /* only what to count is used: type, config words and exclude bits */
};

enum channel_purpose {
    CHANNEL_RECORD, /* prec: pauses count, regions do not */
    CHANNEL_COUNT,  /* pcount: regions count, pauses do not */
};

struct channel_request {
    enum channel_purpose purpose;
    bool simulated;
    bool paused;                           /* at the start */
    const struct region_counter *counters; /* to count regions with, unless simulated */
    size_t counter_count;
};

struct channel;

/* Adds to the command's environment. Never NULL: where shared memory is not to be had, libprec does
 * nothing, and channel_problem says why. */
struct channel *channel_open(const struct channel_request *request, text_vector *environment);
/* NULL is allowed. */
void channel_close(struct channel *channel);

/* NULL if the channel works. */
const char *channel_problem(const struct channel *channel);

/* Whether the recording was paused at this time of CLOCK_MONOTONIC, so that a sample must be dropped. Times
 * may come in any order. Cheap while nothing pauses. */
bool channel_is_paused(struct channel *channel, uint64_t time_ns);
/* Whether it ever was. */
bool channel_was_paused(const struct channel *channel);

struct region {
    char *name; /* the program's own text: escape it */
    uint64_t calls;
    uint64_t counts[REGION_MAX_EVENTS]; /* by event, unless simulated */
    uint32_t absent;                    /* a bit for each event that some call could not count */
    struct costs costs;                 /* if simulated */
};

struct region_report {
    VECTOR(struct region) regions; /* in the order of their first call */
    text_vector warnings;          /* whole sentences: unbalanced calls, limits that were hit */
};

/* Adds to the costs of the region that libprec gave this number in a mark. */
void channel_add_costs(struct channel *channel, uint32_t region, const struct costs *costs);

/* Adds to the report, once the command has ended. A recording's report has only warnings. */
void channel_report(const struct channel *channel, struct region_report *report);
void region_report_free(struct region_report *report);
