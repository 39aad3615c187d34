#include "recorder/replay/window.h"

#include <sys/param.h>

/* Effort stands in for real time: it is the steps, and this many more for each line that comes from afar. If
 * windows were measured in steps, those that meet slow code would last longer, and count it for too little.
 */
#define STEPS_PER_NEW_LINE 40
/* What comes before the window warms the model's caches, and the real ones, which the pause has cooled. That
 * takes the real thread a millisecond or two. */
#define WARMING_EFFORT 4000000
#define WINDOW_EFFORT 3000000
/* A burst that is cut short, or that offers no later markers, warms for this part of a window. */
#define BRIEF_WARMING_PERCENT 15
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

/* The steps between which a window is looked for. */
struct stretch {
    uint64_t first, last, least_window;
};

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
                                          const struct window_end *from, struct stretch stretch)
{
    const struct window_end *best = NULL;
    for (const struct window_end *end = candidates; end < candidates + count; end++)
        if (end->counts.steps >= from->counts.steps + stretch.least_window &&
            end->counts.steps <= stretch.last && (!best || worth(from, end) > worth(from, best)))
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

static uint64_t effort_of(const struct replay_counts *counts)
{
    return counts->steps + counts->new_lines * STEPS_PER_NEW_LINE;
}

/* The step by which the burst has made this effort, which is at most the whole burst's. */
static uint64_t step_of_effort(const struct replay_counts *progress, uint64_t effort)
{
    struct replay_counts before = {0};
    while (effort_of(progress) < effort)
        before = *progress++;
    const struct replay_counts piece = difference(*progress, &before);
    return before.steps + piece.steps * (effort - effort_of(&before)) / MAX(effort_of(&piece), 1);
}

/* Sets both ends, unless the stretch has no two that will do. */
static bool choose_within(const struct window_end *candidates, size_t count, struct stretch stretch,
                          const struct window_end **from, const struct window_end **to)
{
    *from = choose_from(candidates, count, MAX(stretch.first, LEAST_WARMING_STEPS));
    *to = *from ? choose_to(candidates, count, *from, stretch) : NULL;
    return *to != NULL;
}

static bool choose_ends(const struct window_end *candidates, size_t count,
                        const struct replay_counts *progress, size_t progress_count,
                        const struct window_end **from, const struct window_end **to)
{
    const struct replay_counts *whole = &progress[progress_count - 1];
    const uint64_t effort = MIN(effort_of(whole), WARMING_EFFORT + WINDOW_EFFORT),
                   window = MIN(effort, WINDOW_EFFORT), brief_warming = window * BRIEF_WARMING_PERCENT / 100;
    const uint64_t least = step_of_effort(progress, window) * LEAST_WINDOW_PERCENT / 100;
    const struct stretch late = {whole->steps * REPEATING_WARMING_PERCENT / 100, whole->steps, least},
                         usual = {step_of_effort(progress, MAX(effort - window, brief_warming)),
                                  step_of_effort(progress, effort), least},
                         any = {step_of_effort(progress, brief_warming), whole->steps, least};
    return (burst_window_is_repeating(progress, progress_count) &&
            choose_within(candidates, count, late, from, to)) ||
           choose_within(candidates, count, usual, from, to) ||
           choose_within(candidates, count, any, from, to);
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
    const struct window_end *from, *to;
    if (!choose_ends(candidates, count, progress, progress_count, &from, &to)) {
        reply->window = difference(*whole, half);
        return half->steps;
    }
    reply->window = difference(to->counts, &from->counts);
    reply->from = from->marker;
    reply->to = to->marker;
    reply->hits_within = hits_within(from, to);
    return from->counts.steps;
}
