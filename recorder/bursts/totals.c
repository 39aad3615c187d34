#include "recorder/bursts/totals.h"

#include "base/quantity.h"
#include "base/text.h"

#define NOTABLE_GAP_SHARE 0.1

void burst_totals_add(struct burst_totals *totals, const struct burst_plan *plan,
                      const struct replay_counts *window, const struct weighing *weighing, uint64_t cpu_ns)
{
    const size_t group = (size_t)(totals->bursts % BURST_GROUPS);
    totals->bursts += window != NULL;
    for (size_t event = 0; event < plan->selection.count; event++) {
        struct event_total *total = &totals->events[event];
        const enum burst_gap gap = weighting_gap(weighing, plan->counters[event]);
        double weight = 0;
        for (size_t counter = 0; window && counter < REPLAY_COUNTERS; counter++)
            if (plan->counters[event] >> counter & 1)
                weight += weighing->scale * (double)window->of[counter];
        total->gap_ns[gap] += (double)cpu_ns;
        if (gap != BURST_GAP_NONE) {
            total->withheld += weight;
            continue;
        }
        total->known += weight;
        total->group_weights[group] += weight;
        total->group_ns[group] += (double)cpu_ns;
    }
}

void burst_totals_merge(struct burst_totals *sum, const struct burst_totals *part)
{
    for (size_t event = 0; event < SIMULATED_EVENT_COUNT; event++) {
        struct event_total *to = &sum->events[event];
        const struct event_total *from = &part->events[event];
        to->known += from->known;
        to->withheld += from->withheld;
        for (size_t group = 0; group < BURST_GROUPS; group++) {
            to->group_weights[(sum->bursts + group) % BURST_GROUPS] += from->group_weights[group];
            to->group_ns[(sum->bursts + group) % BURST_GROUPS] += from->group_ns[group];
        }
        for (size_t gap = 0; gap < BURST_GAP_COUNT; gap++)
            to->gap_ns[gap] += from->gap_ns[gap];
    }
    sum->bursts += part->bursts;
    pauses_add(&sum->pauses, part->pauses);
}

struct interval event_total_interval(const struct event_total *total)
{
    return estimate_interval(total->group_weights, total->withheld, total->group_ns, total->gap_ns);
}

bool event_total_has_number(const struct event_total *total)
{
    return !estimate_lacks_weight(total->known, total->withheld) && !estimate_lacks_time(total->gap_ns);
}

/* The gap of the most CPU time, and its share of all that time. BURST_GAP_NONE if there was none. */
static enum burst_gap main_gap(const struct event_total *total, double *share)
{
    enum burst_gap longest = BURST_GAP_NONE;
    double longest_ns = 0;
    for (enum burst_gap gap = BURST_GAP_NONE + 1; gap < BURST_GAP_COUNT; gap++) {
        if (total->gap_ns[gap] > longest_ns) {
            longest = gap;
            longest_ns = total->gap_ns[gap];
        }
    }
    *share = longest_ns > 0 ? longest_ns / estimate_all_ns(total->gap_ns) : 0;
    return longest;
}

char *event_total_gap_text(const struct event_total *total)
{
    double share;
    const enum burst_gap gap = main_gap(total, &share);
    if (gap == BURST_GAP_NONE)
        return event_total_has_number(total) ? NULL : text_copy(estimate_gap_reason(BURST_GAP_NO_BURST));
    if (share < NOTABLE_GAP_SHARE && event_total_has_number(total))
        return NULL;
    return text_format("for %.0f%% of the CPU time, %s", 100 * share, estimate_gap_reason(gap));
}

/* Events that lack a number for the same reason share a notice. */
static void explain_gaps(const struct burst_totals *totals, const struct burst_plan *plan,
                         text_vector *notices)
{
    const size_t count = plan->selection.count;
    char *reasons[SIMULATED_EVENT_COUNT];
    for (size_t event = 0; event < count; event++)
        reasons[event] = event_total_has_number(&totals->events[event])
                             ? NULL
                             : event_total_gap_text(&totals->events[event]);
    for (size_t first = 0; first < count; first++) {
        if (!reasons[first])
            continue;
        AUTO_FREE char *reason = text_copy(reasons[first]);
        AUTO_FREE char *names = NULL;
        for (size_t event = first; event < count; event++) {
            if (reasons[event] && strcmp(reasons[event], reason) == 0) {
                text_append(&names, ", ", "%s", plan->selection.events[event]->name);
                memory_release(&reasons[event]);
            }
        }
        vector_push(notices, text_format("no number for %s: %s. --simulate counts exactly", names, reason));
    }
}

void burst_totals_explain(const struct burst_totals *totals, const struct burst_plan *plan,
                          text_vector *notices)
{
    if (!totals->pauses.count) {
        vector_push(
            notices,
            text_copy(
                "no burst was taken: too little ran in user mode. Give it more work, or use --simulate"));
        return;
    }
    vector_push(notices,
                text_format("%s pause%s of %s on average, and %s at most",
                            quantity_grouped(totals->pauses.count).text, text_plural(totals->pauses.count),
                            quantity_time(totals->pauses.sum_ns / totals->pauses.count).text,
                            quantity_time(totals->pauses.longest_ns).text));
    vector_push(notices, text_copy(BURST_COUNTS_CAVEAT));
    explain_gaps(totals, plan, notices);
}
