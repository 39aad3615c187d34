#include "recorder/replay/window.h"

#include "base/memory.h"

#include <sys/param.h>

/* The part of a burst that is left to warm the model's caches, and the real ones, which the pause has cooled.
 * It is small because a burst that begins in slow code gives too much weight to quick code that its window
 * finds after it. */
#define WARMING_PERCENT 15
#define LEAST_WARMING_STEPS 25000
#define LEAST_WINDOW_PERCENT 10
/* Code repeats if it has met this many times as many lines in this part of the burst as in the rest. */
#define REPEATING_WARMING_PERCENT 65
#define NEW_LINES_RATIO 20
#define LEAST_REPEATED_LINES 8192
/* One hit of a breakpoint costs as much precision as this many steps of the window give. */
#define STEPS_PER_HIT 20000
/* What a breakpoint on code costs besides, counted in hits. */
#define CODE_HITS 2
/* Where strings have more elements than one in this many steps, a breakpoint on code is the better one to end
 * at. */
#define STEPS_PER_STRING_ELEMENT 4

static struct replay_counts difference(struct replay_counts to, const struct replay_counts *from)
{
    to.steps -= from->steps;
    to.instructions -= from->instructions;
    to.string_elements -= from->string_elements;
    to.system_calls -= from->system_calls;
    to.new_lines -= from->new_lines;
    to.cold_misses -= from->cold_misses;
    for (size_t counter = 0; counter < REPLAY_COUNTERS; counter++)
        to.of[counter] -= from->of[counter];
    return to;
}

static int64_t price_in_steps(const struct window_end *end)
{
    return (int64_t)(end->marker.hits + (end->marker.is_code ? CODE_HITS : 0)) * STEPS_PER_HIT;
}

/* The best candidate to begin at is soon after this step. */
static const struct window_end *choose_from(const struct window_end *candidates, size_t count, uint64_t step)
{
    const struct window_end *best = NULL;
    for (const struct window_end *end = candidates; end < candidates + count; end++)
        if (end->counts.steps >= step && (!best || (int64_t)end->counts.steps + price_in_steps(end) <
                                                       (int64_t)best->counts.steps + price_in_steps(best)))
            best = end;
    return best;
}

static int64_t worth(const struct window_end *from, const struct window_end *to)
{
    const uint64_t steps = to->counts.steps - from->counts.steps;
    const bool slows_strings =
        !to->marker.is_code &&
        (to->counts.string_elements - from->counts.string_elements) * STEPS_PER_STRING_ELEMENT > steps;
    return (int64_t)steps - price_in_steps(to) - (slows_strings ? INT32_MAX : 0);
}

static const struct window_end *choose_to(const struct window_end *candidates, size_t count,
                                          const struct window_end *from, uint64_t least_steps)
{
    const struct window_end *best = NULL;
    for (const struct window_end *end = candidates; end < candidates + count; end++)
        if (end->counts.steps >= from->counts.steps + least_steps &&
            (!best || worth(from, end) > worth(from, best)))
            best = end;
    return best;
}

/* Hits are taken to be evenly spaced, unless the two markers tell better. */
static uint32_t hits_within(const struct window_end *from, const struct window_end *to)
{
    if (from->marker.address == to->marker.address && to->marker.hits > from->marker.hits)
        return to->marker.hits - from->marker.hits;
    return 1 + (uint32_t)((to->marker.hits - 1) * (to->counts.steps - from->counts.steps) / to->counts.steps);
}

static uint64_t first_level_misses(const struct replay_counts *counts)
{
    return counts->of[REPLAY_L1_READ_MISSES] + counts->of[REPLAY_L1_WRITE_MISSES];
}

bool burst_window_is_repeating(const struct replay_counts *progress, size_t progress_count)
{
    const struct replay_counts *first = &progress[progress_count * REPEATING_WARMING_PERCENT / 100];
    const struct replay_counts rest = difference(progress[progress_count - 1], first);
    return first->new_lines >= LEAST_REPEATED_LINES && rest.new_lines * NEW_LINES_RATIO <= first->new_lines &&
           2 * first_level_misses(&rest) * first->steps >= first_level_misses(first) * rest.steps;
}

uint64_t burst_window_choose(const struct window_end *candidates, size_t count,
                             const struct replay_counts *progress, size_t progress_count,
                             struct replay_reply *reply)
{
    const struct replay_counts *half = &progress[(progress_count - 1) / 2],
                               *whole = &progress[progress_count - 1];
    reply->window = (struct replay_counts){0};
    reply->from = reply->to = (struct replay_marker){0};
    reply->hits_within = 0;
    if (whole->steps < WINDOW_LEAST_BURST_STEPS)
        return 0;
    const uint64_t percents[] = {REPEATING_WARMING_PERCENT, WARMING_PERCENT};
    const struct window_end *from = NULL, *to = NULL;
    for (size_t i = !burst_window_is_repeating(progress, progress_count); i < COUNT_OF(percents) && !to;
         i++) {
        from = choose_from(candidates, count, MAX(whole->steps * percents[i] / 100, LEAST_WARMING_STEPS));
        to = from ? choose_to(candidates, count, from, whole->steps * LEAST_WINDOW_PERCENT / 100) : NULL;
    }
    if (!to) {
        reply->window = difference(*whole, half);
        return half->steps;
    }
    reply->window = difference(to->counts, &from->counts);
    reply->from = from->marker;
    reply->to = to->marker;
    reply->hits_within = hits_within(from, to);
    return from->counts.steps;
}
