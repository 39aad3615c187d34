#include "recorder/perf/periods.h"

#include "base/text.h"

#define MOST_RECENT_COUNTERS (1U << 16)

/* Linux 6.16 corrected the drivers of x86 and PowerPC. */
bool periods_are_next(const char *architecture, const char *kernel_release)
{
    const bool is_affected = text_starts_with(architecture, "x86") || text_starts_with(architecture, "ppc") ||
                             (architecture[0] == 'i' && text_ends_with(architecture, "86"));
    char *rest;
    const unsigned long major = strtoul(kernel_release, &rest, 10);
    const unsigned long minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
    return is_affected && major && (major < 6 || (major == 6 && minor < 16));
}

uint64_t periods_weigh(struct periods *periods, uint64_t counter, uint64_t reported)
{
    uint32_t previous = id_map_get(&periods->recent, counter);
    if (previous == NO_ID)
        previous = id_map_get(&periods->older, counter);
    if (periods->recent.count >= MOST_RECENT_COUNTERS) {
        id_map_free(&periods->older);
        *periods = (struct periods){.older = periods->recent};
    }
    id_map_put(&periods->recent, counter, reported < NO_ID ? (uint32_t)reported : NO_ID);
    /* The kernel adjusts nothing until after a counter's first sample, so that one is right as it is. */
    return previous == NO_ID ? reported : previous;
}

void periods_free(struct periods *periods)
{
    id_map_free(&periods->recent);
    id_map_free(&periods->older);
}
