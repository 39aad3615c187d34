#include "profile/narrow/window.h"

#include "base/quantity.h"

/* The least round step that covers the length in that many steps. */
static uint64_t round_step_us(uint64_t length_us, uint32_t steps)
{
    static const uint32_t round_ms[] = {1,       2,       5,        10,       20,       50,      100,
                                        200,     500,     1000,     2000,     5000,     10000,   15000,
                                        30000,   60000,   120000,   300000,   600000,   900000,  1800000,
                                        3600000, 7200000, 10800000, 21600000, 43200000, 86400000};
    const uint64_t least_us = length_us / MAX(steps, 1) + 1;
    uint64_t step_us = 1000;
    for (size_t i = 0; i < COUNT_OF(round_ms) && step_us < least_us; i++)
        step_us = round_ms[i] * UINT64_C(1000);
    return step_us < least_us ? roundup(least_us, 86400 * US_PER_S) : step_us;
}

struct error *window_choose(struct profile *profile, const struct selection *selection,
                            struct time_span *window)
{
    const struct profile_request *request = profile->request;
    const struct time_span recorded = profile->recorded;
    *window = selection->has_time ? time_range_resolve(&selection->time, recorded)
                                  : (struct time_span){0, UINT64_MAX};
    if (request->last_us && recorded.to_unix_us > request->last_us)
        window->from_unix_us = MAX(window->from_unix_us, recorded.to_unix_us - request->last_us);
    const uint64_t from = MAX(window->from_unix_us, recorded.from_unix_us),
                   to = MIN(window->to_unix_us, recorded.to_unix_us);
    if (selection->has_time && from > to)
        return error_new(
            "time: selects nothing: the recording runs for %s, from %s to %s. Choose a range within that",
            quantity_time((recorded.to_unix_us - recorded.from_unix_us) * NS_PER_US).text,
            time_format(recorded.from_unix_us).text, time_format(recorded.to_unix_us).text);
    profile->has_time_range = selection->has_time;
    profile->first_step_unix_us = from;
    profile->time_step_us = !(request->keep & KEEP_TIME) ? 0
                            : request->time_step_us      ? request->time_step_us
                                                    : round_step_us(to - MIN(from, to), request->time_steps);
    return NULL;
}
