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
static double wanted_ns(const struct counter_times *from, const struct counter_times *to)
{
    const double side_band_ns = growth(from->side_band_enabled_ns, to->side_band_enabled_ns);
    return side_band_ns > 0 ? growth(from->enabled_ns, to->enabled_ns) *
                                  growth(from->side_band_running_ns, to->side_band_running_ns) / side_band_ns
                            : 0;
}

static double share_between(const struct counter_times *from, const struct counter_times *to)
{
    const double wanted = wanted_ns(from, to), running = growth(from->running_ns, to->running_ns);
    const bool is_whole = running >= WHOLE_SHARE * wanted || wanted - running < (double)LEAST_MISSING_NS;
    return is_whole ? 1 : running / wanted;
}

void multiplexing_restart(struct multiplexing *multiplexing, struct counter_times now)
{
    *multiplexing = (struct multiplexing){1, now, now, now, now};
}

void multiplexing_update(struct multiplexing *multiplexing, struct counter_times now)
{
    multiplexing->latest = now;
    if (wanted_ns(&multiplexing->newer, &now) >= (double)LEAST_WINDOW_NS) {
        multiplexing->older = multiplexing->newer;
        multiplexing->newer = now;
    }
    const double share = share_between(&multiplexing->older, &now);
    multiplexing->scale = share > 0 ? 1 / share : 1;
}

uint64_t multiplexing_wanted_ns(const struct multiplexing *multiplexing)
{
    return (uint64_t)wanted_ns(&multiplexing->first, &multiplexing->latest);
}

double multiplexing_share(const struct multiplexing *multiplexing)
{
    return share_between(&multiplexing->first, &multiplexing->latest);
}
