#include "profile/quality/quality_estimates.h"

#include <inttypes.h>
#include <math.h>

/* With fewer, a phase that takes a tenth of the run may have been met only once or twice. */
#define ENOUGH_BURSTS 30
/* Gaps in less of the CPU time are a trifle. */
#define NOTABLE_GAP_PERCENT 5.0

static double gap_percent(const struct coverage *coverage)
{
    const double all_ns = estimate_all_ns(coverage->gap_ns);
    return all_ns > 0 ? 100 * (1 - coverage->gap_ns[BURST_GAP_NONE] / all_ns) : 100;
}

/* The causes, the largest first. Those after the first are left out if they are small. */
static char *describe_causes(const struct coverage *coverage)
{
    struct coverage left = *coverage;
    const double all_ns = estimate_all_ns(coverage->gap_ns);
    char *text = NULL;
    for (left.gap_ns[BURST_GAP_NONE] = 0;;) {
        enum burst_gap largest = BURST_GAP_NONE;
        for (enum burst_gap gap = 0; gap < BURST_GAP_COUNT; gap++)
            largest = left.gap_ns[gap] > left.gap_ns[largest] ? gap : largest;
        const double percent = largest ? 100 * left.gap_ns[largest] / all_ns : 0;
        if (!largest || (text && percent < NOTABLE_GAP_PERCENT))
            return text ?: text_copy("because the run ended before its first burst");
        if (!text && round(percent) == round(gap_percent(coverage)))
            return text_format("because %s", estimate_gap_reason(largest));
        text_append(&text, ", and ", "%.0f%% because %s", percent, estimate_gap_reason(largest));
        left.gap_ns[largest] = 0;
    }
}

/* What follows the names of the events. NULL if the event has no gap. */
static char *describe_gaps(const struct profile_event *event)
{
    const double percent = gap_percent(&event->coverage);
    if (percent <= 0)
        return NULL;
    AUTO_FREE char *causes = describe_causes(&event->coverage);
    return text_format(
        "no number for %.*f%% of the run's CPU time, %s. %s. For exact counts, record with prec --simulate",
        percent < 0.95 || (percent > 99 && percent < 100), percent, causes,
        event_has_number(event) ? "The figures leave that part out, and a row that it may matter to has none"
                                : "That leaves too little, so none is shown");
}

/* Most causes hold for several events, which then share a line. */
static void check_gaps(struct quality *quality, const struct profile *profile)
{
    CLEANUP(interner_free) struct interner sentences = {0};
    CLEANUP(text_vector_free) text_vector names = {0};
    bool is_notable[PROFILE_MAX_EVENTS] = {0};
    vector_each(event, &profile->events) {
        AUTO_FREE char *sentence = describe_gaps(event);
        if (!sentence)
            continue;
        const uint32_t id = interner_add_text(&sentences, sentence);
        vector_resize(&names, sentences.entries.count);
        text_append(&names.items[id], ", ", "%s", event->record.name);
        is_notable[id] |= !event_has_number(event) || gap_percent(&event->coverage) >= NOTABLE_GAP_PERCENT;
    }
    for (size_t id = 0; id < names.count; id++)
        quality_add(is_notable[id] ? &quality->warnings : &quality->trifles, "%s: %s", names.items[id],
                    sentences.entries.items[id].bytes);
}

void quality_check_estimates(struct quality *quality, const struct profile *profile)
{
    if (!profile_is_modelled(profile))
        return;
    check_gaps(quality, profile);
    uint64_t most_bursts = 0;
    vector_each(event, &profile->events)
        if (event_has_number(event) && event->coverage.bursts > most_bursts)
            most_bursts = event->coverage.bursts;
    if (most_bursts)
        quality_add(&quality->notices, "%s", BURST_COUNTS_CAVEAT);
    if (most_bursts && most_bursts < ENOUGH_BURSTS)
        quality_add(&quality->warnings,
                    "the estimates rest on only %" PRIu64
                    " burst%s, and may have missed whole phases of the program. Record a longer run, add "
                    "--repeat, or count exactly with prec --simulate",
                    most_bursts, text_plural(most_bursts));
}
