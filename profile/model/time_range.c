#include "profile/model/time_range.h"

#include "base/quantity.h"
#include "base/text.h"

#define SECONDS_PER_DAY 86400

static struct error *parse_point(struct time_point *point, const char *text, uint64_t *precision_us)
{
    static const struct {
        const char *format;
        enum time_anchor anchor;
        uint64_t precision_s;
    } forms[] = {
        {"%H:%M:%S", TIME_OF_DAY, 1},
        {"%H:%M", TIME_OF_DAY, 60},
        {"%Y-%m-%dT%H:%M:%S", TIME_AND_DATE, 1},
        {"%Y-%m-%dT%H:%M", TIME_AND_DATE, 60},
        {"%Y-%m-%d %H:%M:%S", TIME_AND_DATE, 1},
        {"%Y-%m-%d %H:%M", TIME_AND_DATE, 60},
        {"%Y-%m-%d", TIME_AND_DATE, SECONDS_PER_DAY},
    };
    *precision_us = 0;
    if (!*text)
        return NULL;
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        *point = (struct time_point){.anchor = forms[i].anchor};
        const char *end = strptime(text, forms[i].format, &point->clock);
        if (end && !*end) {
            *precision_us = forms[i].precision_s * US_PER_S;
            return NULL;
        }
    }
    uint64_t offset_ns;
    struct error *error = quantity_parse_time(text + (*text == '-'), &offset_ns);
    if (error) {
        error_free(error);
        return error_new("'%s' is not a time. Write 10s from the start, -5m from the end, or 03:12 or "
                         "2025-01-31T03:12 by the local clock",
                         text);
    }
    *point = (struct time_point){.anchor = *text == '-' ? TIME_BEFORE_END : TIME_AFTER_START,
                                 .offset_us = offset_ns / NS_PER_US};
    return NULL;
}

struct error *time_range_parse(struct time_range *range, const char *text)
{
    *range = (struct time_range){0};
    const char *dots = strstr(text, "..");
    if (!dots) {
        TRY(parse_point(&range->from, text, &range->length_us));
        return range->length_us ? NULL
                                : error_new("a range is needed. Write time:%s.. or time:..%s", text, text);
    }
    uint64_t precision_us;
    AUTO_FREE char *from = memory_copy(text, (size_t)(dots - text));
    TRY(parse_point(&range->from, from, &precision_us));
    return parse_point(&range->to, dots + 2, &precision_us);
}

static uint64_t local_moment(struct tm clock)
{
    clock.tm_isdst = -1;
    const time_t seconds = mktime(&clock);
    return seconds < 0 ? 0 : (uint64_t)seconds * US_PER_S;
}

/* The time of day, so many days after the date of a moment. */
static uint64_t on_day(const struct tm *time_of_day, uint64_t unix_us, int days)
{
    struct tm clock = {0};
    localtime_r(&(time_t){(time_t)(unix_us / US_PER_S)}, &clock);
    clock.tm_mday += days;
    clock.tm_hour = time_of_day->tm_hour;
    clock.tm_min = time_of_day->tm_min;
    clock.tm_sec = time_of_day->tm_sec;
    return local_moment(clock);
}

static uint64_t first_after(const struct tm *time_of_day, uint64_t unix_us)
{
    const uint64_t today = on_day(time_of_day, unix_us, 0);
    return today > unix_us ? today : on_day(time_of_day, unix_us, 1);
}

static uint64_t resolve(const struct time_point *point, struct time_span recorded, uint64_t if_open)
{
    switch (point->anchor) {
    case TIME_AFTER_START:
        return recorded.from_unix_us + point->offset_us;
    case TIME_BEFORE_END:
        return recorded.to_unix_us > point->offset_us ? recorded.to_unix_us - point->offset_us : 0;
    case TIME_OF_DAY: {
        const uint64_t today = on_day(&point->clock, recorded.to_unix_us, 0);
        if (today <= recorded.to_unix_us)
            return today;
        /* The time is after the recording's end today, so it means today or yesterday, whichever is nearer.
         */
        const uint64_t yesterday = on_day(&point->clock, recorded.to_unix_us, -1);
        return yesterday + (today - recorded.to_unix_us) >= recorded.from_unix_us ? yesterday : today;
    }
    case TIME_AND_DATE:
        return local_moment(point->clock);
    case TIME_OPEN:
        break;
    }
    return if_open;
}

struct time_span time_range_resolve(const struct time_range *range, struct time_span recorded)
{
    const uint64_t from = resolve(&range->from, recorded, 0);
    if (range->length_us)
        return (struct time_span){from, from + range->length_us};
    if (range->to.anchor == TIME_OF_DAY && range->from.anchor != TIME_OPEN)
        return (struct time_span){from, first_after(&range->to.clock, from)};
    return (struct time_span){from, resolve(&range->to, recorded, UINT64_MAX)};
}

struct time_text time_format(uint64_t unix_us)
{
    struct time_text result = {""};
    struct tm clock = {0};
    localtime_r(&(time_t){(time_t)(unix_us / US_PER_S)}, &clock);
    strftime(result.text, sizeof result.text, "%Y-%m-%dT%H:%M:%S", &clock);
    return result;
}
