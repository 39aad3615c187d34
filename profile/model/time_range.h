/* The value of a time: spec, and the moments that it means in a given recording. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/param.h>
#include <time.h>

enum time_anchor {
    TIME_OPEN,
    TIME_AFTER_START,
    TIME_BEFORE_END,
    TIME_OF_DAY,
    TIME_AND_DATE,
};

struct time_point {
    enum time_anchor anchor;
    uint64_t offset_us;
    struct tm clock; /* local */
};

struct time_range {
    struct time_point from, to;
    uint64_t length_us; /* of a lone clock time, which means that day, minute or second; else 0 */
};

/* From inclusive, to exclusive. */
struct time_span {
    uint64_t from_unix_us, to_unix_us;
};

static inline bool time_span_holds(struct time_span span, uint64_t unix_us)
{
    return unix_us >= span.from_unix_us && unix_us < span.to_unix_us;
}

/* The moment of the span, or its end, that is nearest to this one. */
static inline uint64_t time_span_clamp(struct time_span span, uint64_t unix_us)
{
    return MIN(MAX(unix_us, span.from_unix_us), span.to_unix_us);
}

MUST_CHECK struct error *time_range_parse(struct time_range *range, const char *text);

/* A time of day is the last such time in the recording; as an end, the first after the range's start. */
struct time_span time_range_resolve(const struct time_range *range, struct time_span recorded);

struct time_text {
    char text[40];
};

/* Local, in the form that a time: spec takes. */
struct time_text time_format(uint64_t unix_us);
