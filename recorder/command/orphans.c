#include "recorder/command/orphans.h"

#include "base/clock.h"

#define QUIET_NS (200 * NS_PER_MS)
#define MOST_FOLLOWED_NS (10 * NS_PER_S)

/* The samples that a process using 10% of a CPU yields in one polling interval. Fewer counts as idle. */
static uint64_t busy_samples(const struct orphans *orphans)
{
    return 1 + orphans->rate_hz * QUIET_NS / NS_PER_S / 10;
}

bool orphans_follow(struct orphans *orphans, struct pipeline *pipeline, uint64_t now_ns)
{
    const uint64_t samples = pipeline_counts(pipeline)->samples - pipeline_counts(pipeline)->waits;
    const bool is_first_look = !orphans->first_look_ns;
    const bool are_busy = !is_first_look && samples - orphans->samples_at_look >= busy_samples(orphans);
    /* The command's own last samples arrive just after its exit. */
    orphans->were_busy |= are_busy && now_ns - orphans->first_look_ns > QUIET_NS / 4;
    if (!pipeline_has_tasks(pipeline))
        return false;
    if (now_ns < orphans->next_look_ns)
        return true;
    if (is_first_look)
        orphans->first_look_ns = now_ns;
    if (!orphans->has_time_limit && now_ns - orphans->first_look_ns > MOST_FOLLOWED_NS) {
        pipeline_note(pipeline, "Children of the command were still busy 10 s after its exit, and were not "
                                "followed further. To follow them for longer, give a --duration.");
        return false;
    }
    orphans->samples_at_look = samples;
    orphans->next_look_ns = now_ns + QUIET_NS;
    return is_first_look || are_busy || pipeline_has_runnable_tasks(pipeline);
}
