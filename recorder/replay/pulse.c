#include "recorder/replay/pulse.h"

#include <sys/param.h>

/* Smaller data is back in the caches within the burst, and each hit costs microseconds. */
#define LEAST_GAP_STEPS 200000
#define LEAST_HITS 3
/* The gaps may differ by one part in this many. */
#define STEADINESS 200
/* The markers are this many bursts' lengths from the pause, and twice as many. */
#define FIRST_MARKER_BURSTS 4
/* A breakpoint on data slows strings, unless they have at most one element in this many steps. */
#define STEPS_PER_HARMLESS_ELEMENT 100

void pulse_note_hit(struct pulse *pulse, uint64_t step)
{
    const uint64_t gap = step - pulse->last_step;
    pulse->last_step = step;
    if (!pulse->hits++)
        return;
    pulse->least_gap = pulse->hits == 2 ? gap : MIN(pulse->least_gap, gap);
    pulse->most_gap = MAX(pulse->most_gap, gap);
}

void pulse_add_markers(const struct pulse *pulse, const struct replay_counts *whole,
                       struct replay_reply *reply)
{
    const uint64_t gap = pulse->most_gap;
    if (!pulse->address || pulse->hits < LEAST_HITS || gap < LEAST_GAP_STEPS ||
        (gap - pulse->least_gap) * STEADINESS > gap || whole->steps - pulse->last_step > gap ||
        whole->string_elements * STEPS_PER_HARMLESS_ELEMENT > whole->steps)
        return;
    const uint32_t hits = (uint32_t)(FIRST_MARKER_BURSTS * whole->steps / gap);
    reply->markers[2] = (struct replay_marker){pulse->address, .hits = hits};
    reply->markers[3] = (struct replay_marker){pulse->address, .hits = 2 * hits};
    reply->pulse_steps = hits * gap;
    reply->windows[0].hits_within += (uint32_t)(2 * reply->windows[0].counts.steps / gap);
    reply->windows[0].is_watched = true;
}
