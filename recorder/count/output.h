/* Writes pcount's results, in each of its formats. */
#pragma once

#include "base/json.h"
#include "recorder/count/counts.h"

struct count_output;

struct count_format {
    /* Writes the counts of one interval, given its end as a time since the start. Intervals come before the
     * summary. */
    void (*interval)(struct count_output *output, const struct counts *counts, uint64_t end_ns);
    void (*summary)(struct count_output *output, const struct counts *mean, const count_runs *runs);
};

extern const struct count_format count_text, count_json, count_csv;
/* ocount's --brief-format. */
extern const struct count_format count_brief;

struct count_output {
    FILE *out;
    const struct count_format *format;
    const counted_events *events;
    const char *subject;         /* what was counted, in words */
    const char *simulation;      /* the simulator and its caches; NULL for real counts */
    uint64_t bursts;             /* how many the estimates rest on */
    bool shows_costs;            /* text gives the simulator's own table in place of the total */
    const text_vector *warnings; /* only JSON includes them; with other formats the caller prints them */
    bool started;
    struct json json;
};

static inline bool count_output_is_estimated(const struct count_output *output)
{
    return output->events->count && output->events->items[0].source == SOURCE_BURSTS;
}

/* The unit of the raw count. A device's own unit applies only after the count has been scaled. */
static inline const char *count_unit(const struct event *event)
{
    return event->kind == KIND_CLOCK ? "ns" : "events";
}
