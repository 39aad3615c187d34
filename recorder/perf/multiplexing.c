#include "recorder/perf/multiplexing.h"

#include "base/quantity.h"

#include <stdbool.h>

/* Turns last 1 to 10 ms, so a window of this length holds many of them. */
#define LEAST_WINDOW_NS (200 * NS_PER_MS)
/* The descriptors are read one after another, so their times never agree exactly. */
#define WHOLE_SHARE 0.98
#define LEAST_MISSING_NS (500 * NS_PER_US)

static double growth(uint64_t from, uint64_t to)
{
    return to > from ? (double)(to - from) : 0;
}

/* Before Linux 6.2, hardware and software events keep time on separate clocks, which part a little at each
 * context switch. So only a fraction is taken from the side-band event, and no duration. */
void turns_add(struct turns *sum, const struct counter_times *from, const struct counter_times *to)
{
    const double side_band_ns = growth(from->side_band_enabled_ns, to->side_band_enabled_ns);
    if (side_band_ns > 0)
        sum->wanted_ns += growth(from->enabled_ns, to->enabled_ns) *
                          growth(from->side_band_running_ns, to->side_band_running_ns) / side_band_ns;
    sum->running_ns += growth(from->running_ns, to->running_ns);
}

double turns_share(struct turns turns)
{
    const bool is_whole = turns.running_ns >= WHOLE_SHARE * turns.wanted_ns ||
                          turns.wanted_ns - turns.running_ns < (double)LEAST_MISSING_NS;
    return is_whole ? 1 : turns.running_ns / turns.wanted_ns;
}

void multiplexing_update(struct multiplexing *multiplexing, struct turns so_far)
{
    multiplexing->latest = so_far;
    if (so_far.wanted_ns - multiplexing->newer.wanted_ns >= (double)LEAST_WINDOW_NS) {
        multiplexing->older = multiplexing->newer;
        multiplexing->newer = so_far;
    }
    const struct turns older = multiplexing->older;
    const double share =
        turns_share((struct turns){so_far.wanted_ns - older.wanted_ns, so_far.running_ns - older.running_ns});
    multiplexing->scale = share > 0 ? 1 / share : 1;
}
