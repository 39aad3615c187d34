#include "profile/quality/quality_narrowing.h"

#include <inttypes.h>

/* Nearly every program has a few samples in the loader, before any of its own code runs. */
#define NOTABLE_PERCENT 1.0

void quality_check_narrowing(struct quality *quality, const struct profile *profile)
{
    const struct profile_request *request = profile->request;
    const char *remedy = profile_is_exact(profile) ? "Sample with prec -g" : "Record again with prec -g";
    if (!profile->has_stacks && (request->focus.count || request->ignore.count))
        quality_add(&quality->warnings,
                    "the recording has no call stacks, so %s finds a function's own and inlined code, but "
                    "not what it "
                    "calls. %s",
                    request->focus.count ? "--focus" : "--ignore", remedy);
    uint64_t samples = 0;
    vector_each(event, &profile->events)
        samples += event->total.samples;
    const double percent = samples ? 100.0 * (double)profile->samples_without_own_code / (double)samples : 0;
    if (percent < NOTABLE_PERCENT)
        return;
    if (profile->has_stacks)
        quality_add(
            &quality->notices,
            "%.1f%% of the samples have none of your code on their stack, so --own left them where they were",
            percent);
    else
        quality_add(&quality->warnings,
                    "%.1f%% of the samples are outside your code, and --own needs call stacks to find what "
                    "called them. %s",
                    percent, remedy);
}
