#include "recorder/replay/window.h"

#include "base/memory.h"

#include <sys/param.h>

/* Effort is a first guess at real time: the steps, and this many more for each line that comes from afar. */
#define STEPS_PER_NEW_LINE 40
/* The last window begins after this part of the effort, or after a brief warming if no later marker does. */
#define LAST_WINDOW_PERCENT 50
#define BRIEF_WARMING_PERCENT 6
#define LEAST_WARMING_STEPS 25000
#define LEAST_WINDOW_PERCENT 4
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

/* Where the windows before the last one begin, from the latest back. They are for slow code, which is warm
 * after fewer steps. */
static const uint64_t earlier_window_percents[REPLAY_MOST_WINDOWS - 1] = {20, BRIEF_WARMING_PERCENT};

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
        if (end->counts.steps >= MAX(step, LEAST_WARMING_STEPS) &&
            (!best || (int64_t)end->counts.steps + price_in_steps(end) <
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

/* How many hits one end's marker has had by another, earlier end. They are taken to be evenly spaced, unless
 * the two markers tell better. */
static uint32_t hits_by(const struct window_end *marked, const struct window_end *end)
{
    if (marked->marker.address == end->marker.address && marked->marker.hits >= end->marker.hits)
        return end->marker.hits;
    return (uint32_t)((marked->marker.hits - 1) * end->counts.steps / marked->counts.steps);
}

/* The window between the first two of these ends. */
static struct replay_window window_between(const struct window_end *const *ends, size_t count)
{
    struct replay_window window = {.counts = difference(ends[1]->counts, &ends[0]->counts)};
    for (size_t later = 1; later < count; later++) {
        const uint32_t before = hits_by(ends[later], ends[0]);
        window.hits_within += MAX(hits_by(ends[later], ends[1]), before) - before;
        window.is_watched |= !ends[later]->marker.is_code;
    }
    return window;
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

static uint64_t effort_of(const struct replay_counts *counts)
{
    return counts->steps + counts->new_lines * STEPS_PER_NEW_LINE;
}

/* The step by which the burst has made this part of its effort. */
static uint64_t step_of_effort(const struct replay_counts *progress, size_t progress_count, uint64_t percent)
{
    const uint64_t effort = effort_of(&progress[progress_count - 1]) * percent / 100;
    struct replay_counts before = {0};
    while (effort_of(progress) < effort)
        before = *progress++;
    const struct replay_counts piece = difference(*progress, &before);
    return before.steps + piece.steps * (effort - effort_of(&before)) / MAX(effort_of(&piece), 1);
}

/* Sets both ends of a window that begins soon after this step, unless no two will do. */
static bool choose_within(const struct window_end *candidates, size_t count, uint64_t step,
                          uint64_t least_steps, const struct window_end *ends[2])
{
    ends[0] = choose_from(candidates, count, step);
    ends[1] = ends[0] ? choose_to(candidates, count, ends[0], least_steps) : NULL;
    return ends[1] != NULL;
}

/* Fills in the ends of the windows, from the back. Returns how many there are, which is not 1. */
static size_t choose_ends(const struct window_end *candidates, size_t count,
                          const struct replay_counts *progress, size_t progress_count,
                          const struct window_end *ends[REPLAY_MOST_MARKERS])
{
    const uint64_t steps = progress[progress_count - 1].steps, least = steps * LEAST_WINDOW_PERCENT / 100;
    const uint64_t late = steps * REPEATING_WARMING_PERCENT / 100,
                   usual = step_of_effort(progress, progress_count, LAST_WINDOW_PERCENT),
                   early = step_of_effort(progress, progress_count, BRIEF_WARMING_PERCENT);
    const struct window_end **first = ends + REPLAY_MOST_MARKERS - 2;
    if (burst_window_is_repeating(progress, progress_count) &&
        choose_within(candidates, count, late, least, first))
        return 2;
    if (!choose_within(candidates, count, usual, least, first) &&
        !choose_within(candidates, count, early, least, first))
        return 0;
    for (size_t i = 0; i < COUNT_OF(earlier_window_percents); i++) {
        const uint64_t step = step_of_effort(progress, progress_count, earlier_window_percents[i]);
        const struct window_end *earlier = choose_from(candidates, count, step);
        if (3 * earlier->counts.steps <= 2 * (*first)->counts.steps)
            *--first = earlier;
    }
    return (size_t)(ends + REPLAY_MOST_MARKERS - first);
}

uint64_t burst_window_choose(const struct window_end *candidates, size_t count,
                             const struct replay_counts *progress, size_t progress_count,
                             struct replay_reply *reply)
{
    const struct replay_counts *half = &progress[(progress_count - 1) / 2],
                               *whole = &progress[progress_count - 1];
    *reply = (struct replay_reply){.end = reply->end};
    if (whole->steps < WINDOW_LEAST_BURST_STEPS)
        return 0;
    const struct window_end *room[REPLAY_MOST_MARKERS];
    const size_t end_count = choose_ends(candidates, count, progress, progress_count, room);
    if (!end_count) {
        reply->windows[reply->window_count++].counts = difference(*whole, half);
        return half->steps;
    }
    const struct window_end *const *ends = room + REPLAY_MOST_MARKERS - end_count;
    for (size_t i = 0; i < end_count; i++)
        reply->markers[i] = ends[i]->marker;
    for (size_t i = 0; i + 1 < end_count; i++)
        reply->windows[reply->window_count++] = window_between(ends + i, end_count - i);
    return ends[0]->counts.steps;
}
