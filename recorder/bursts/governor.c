#include "recorder/bursts/governor.h"

#include "base/quantity.h"

#include <stdlib.h>
#include <sys/param.h>

/* More bursts than this add little, so from then on the rests grow with their number. */
#define AMPLE_BURSTS 500
/* For this many ticks after a rest, a thread must have waited about as long as any other has. Otherwise the
 * one whose CPU ticks first would get every burst. */
#define CHOOSY_TICKS 4
#define LEAST_MOST_USER_NS (500 * NS_PER_MS)
#define MOST_USER_FACTOR 4

void pauses_add(struct pauses *sum, struct pauses more)
{
    sum->count += more.count;
    sum->sum_ns += more.sum_ns;
    sum->longest_ns = MAX(sum->longest_ns, more.longest_ns);
}

bool governor_admits(struct governor *governor, uint64_t now_ns, uint64_t user_ns)
{
    governor->longest_wait_ns = MAX(governor->longest_wait_ns, user_ns);
    if (now_ns < governor->rest_end_ns)
        return false;
    const double impatience =
        (double)(now_ns - governor->rest_end_ns) / (double)(CHOOSY_TICKS * governor->tick_ns);
    return (double)user_ns >= (double)governor->longest_wait_ns * (1 - impatience);
}

void governor_note_pause(struct governor *governor, uint64_t end_ns, uint64_t pause_ns, uint64_t user_ns)
{
    pauses_add(&governor->pauses, (struct pauses){1, pause_ns, pause_ns});
    governor->longest_wait_ns = 0;
    governor->longest_burst_ns = MAX(governor->longest_burst_ns, user_ns);
    const double thinning = (double)MAX(governor->pauses.count, AMPLE_BURSTS) / AMPLE_BURSTS;
    const double variation = 0.5 + erand48(governor->random);
    governor->rest_end_ns = end_ns + (uint64_t)((double)pause_ns * thinning * variation);
}

uint64_t governor_most_user_ns(const struct governor *governor)
{
    return MAX(LEAST_MOST_USER_NS,
               MOST_USER_FACTOR * MAX(governor->longest_burst_ns, governor->pauses.longest_ns));
}
