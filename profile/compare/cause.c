#include "profile/compare/cause.h"

#include "profile/compare/calls.h"
#include "profile/compare/evidence.h"

#include <math.h>

/* A function explains a change if it holds this much of it. */
#define LEAST_PART (2.0 / 3)
/* Fewer samples of a function under its other callers cannot show whether it changed there. */
#define LEAST_SAMPLES_ELSEWHERE 30
/* Each candidate has a bit in a mask, and so has a cut. Of more candidates, the deepest are tried. */
#define MOST_CANDIDATES 63
#define CUT_BIT (UINT64_C(1) << MOST_CANDIDATES)

struct candidate {
    uint32_t row;
    double depth; /* the mean over its samples, of its outermost frame */
};

struct search {
    const struct comparison *comparison;
    struct change *changes; /* for each row and event, with all that the row calls */
    double *depths;         /* for each row, the sum of its depth over its samples */
    double shift;           /* the change to explain, as new cost minus old */
    id_vector stack;
};

/* The cost of some of the stacks. */
struct part {
    uint64_t mask; /* the candidates that they have */
    double costs[SIDE_COUNT];
    uint64_t samples;
};
typedef VECTOR(struct part) part_vector;

static const struct change *change_of(const struct search *search, uint32_t row)
{
    return &search->changes[row * comparison_event_count(search->comparison)];
}

static double shift_of(const double *costs)
{
    return costs[SIDE_NEW] - costs[SIDE_OLD];
}

/* Reads the cell's stack into search->stack, unless it is of another event than the first. */
static bool read_stack(struct search *search, enum comparison_side side, const struct cell *cell)
{
    if (cell_context(search->comparison->profiles[side], cell)->event != search->comparison->events[side][0])
        return false;
    compared_stack(search->comparison, side, cell, &search->stack);
    return true;
}

static void judge_functions(struct search *search)
{
    const struct comparison *comparison = search->comparison;
    CLEANUP(evidence_free) struct evidence evidence = {.comparison = comparison};
    AUTO_FREE const struct cell **last_cells = memory_new(comparison->rows.count + 1, sizeof *last_cells);
    search->depths = memory_new(comparison->rows.count + 1, sizeof *search->depths);
    for (enum comparison_side side = 0; side < SIDE_COUNT; side++) {
        vector_each(cell, &comparison->profiles[side]->cells) {
            if (!read_stack(search, side, cell))
                continue;
            vector_each(row, &search->stack) {
                if (*row == CUT_FUNCTION || last_cells[*row] == cell)
                    continue;
                last_cells[*row] = cell;
                search->depths[*row] += (double)(row - search->stack.items) * (double)cell->amount.samples;
                evidence_add(&evidence, side, *row, cell);
            }
        }
    }
    search->changes =
        evidence_judge(&evidence, comparison->rows.count, comparison_row_false_alarms(comparison));
}

static bool is_named(const struct comparison *comparison, uint32_t row)
{
    return strcmp(comparison->rows.items[row].symbol, UNKNOWN_NAME) != 0;
}

/* The change to explain is the largest that is beyond noise. Where the total has moved, that must be at
 * least half of the total's change, or it would explain something else. */
static double find_shift(const struct search *search)
{
    double largest = 0;
    for (uint32_t row = 0; row < search->comparison->rows.count; row++) {
        const struct change *change = change_of(search, row);
        if (verdict_is_change(change->verdict) && fabs(shift_of(change->costs)) > fabs(largest))
            largest = shift_of(change->costs);
    }
    const struct change *total = search->comparison->totals;
    if (total->verdict == VERDICT_UNKNOWN)
        return 0;
    return total->verdict == VERDICT_SAME || largest / shift_of(total->costs) >= 0.5 ? largest : 0;
}

static int shallowest_first(const void *left_candidate, const void *right_candidate)
{
    const struct candidate *left = left_candidate, *right = right_candidate;
    return ORDER(left->depth, right->depth) ?: ORDER(left->row, right->row);
}

/* The index of a row's outermost frame in search->stack, or its count. */
static size_t place_in_stack(const struct search *search, uint32_t row)
{
    size_t place = 0;
    while (place < search->stack.count && search->stack.items[place] != row)
        place++;
    return place;
}

/* From -1 for a cost that is gone to 1 for one that is new. */
static double relative_shift(const struct part *part)
{
    return shift_of(part->costs) / (part->costs[SIDE_OLD] + part->costs[SIDE_NEW]);
}

/* Sums the stacks by which of the candidates they have. */
static void sum_parts(struct search *search, const struct candidate *candidates, size_t count,
                      part_vector *parts)
{
    const struct comparison *comparison = search->comparison;
    AUTO_FREE uint64_t *bits = memory_new(comparison->rows.count, sizeof *bits);
    for (size_t i = 0; i < count; i++)
        bits[candidates[i].row] = UINT64_C(1) << i;
    CLEANUP(id_map_free) struct id_map by_mask = {0};
    for (enum comparison_side side = 0; side < SIDE_COUNT; side++) {
        vector_each(cell, &comparison->profiles[side]->cells) {
            if (!read_stack(search, side, cell))
                continue;
            uint64_t mask = 0;
            vector_each(row, &search->stack)
                mask |= *row == CUT_FUNCTION ? CUT_BIT : bits[*row];
            const uint32_t id = id_map_intern(&by_mask, mask, parts->count);
            vector_resize(parts, by_mask.count);
            parts->items[id].mask = mask;
            parts->items[id].costs[side] += (double)cell->amount.weight / comparison->exposures[side][0];
            parts->items[id].samples += cell->amount.samples;
        }
    }
}

/* Whether the callee holds the change that the caller does, and changed likewise under any other caller. */
static bool explains_better(const part_vector *parts, size_t callee, size_t caller, double shift)
{
    struct part beneath = {0}, elsewhere = {0};
    vector_each(part, parts) {
        const bool has_caller = part->mask >> caller & 1;
        /* The caller may be among the frames that a cut stack lacks. */
        if (!(part->mask >> callee & 1) || (!has_caller && part->mask & CUT_BIT))
            continue;
        struct part *sum = has_caller ? &beneath : &elsewhere;
        for (size_t side = 0; side < SIDE_COUNT; side++)
            sum->costs[side] += part->costs[side];
        sum->samples += part->samples;
    }
    if (shift_of(beneath.costs) / shift < 0.5)
        return false;
    return elsewhere.samples < LEAST_SAMPLES_ELSEWHERE ||
           relative_shift(&elsewhere) / relative_shift(&beneath) >= 0.5;
}

/* Takes at least one candidate, the shallowest first, and returns the row of the one that explains best. */
static uint32_t descend(struct search *search, const struct candidate *candidates, size_t count)
{
    if (count > MOST_CANDIDATES) {
        candidates += count - MOST_CANDIDATES;
        count = MOST_CANDIDATES;
    }
    part_vector parts = {0};
    sum_parts(search, candidates, count, &parts);
    size_t best = 0;
    for (size_t i = 1; i < count; i++)
        if (explains_better(&parts, i, best, search->shift))
            best = i;
    vector_free(&parts);
    return candidates[best].row;
}

static uint32_t find_deepest(struct search *search)
{
    VECTOR(struct candidate) candidates = {0};
    for (uint32_t row = 0; row < search->comparison->rows.count; row++) {
        const struct change *change = change_of(search, row);
        const uint64_t samples = change->amounts[SIDE_OLD].samples + change->amounts[SIDE_NEW].samples;
        if (verdict_is_change(change->verdict) && shift_of(change->costs) / search->shift >= LEAST_PART)
            vector_push(&candidates, (struct candidate){row, search->depths[row] / (double)samples});
    }
    vector_sort(&candidates, shallowest_first);
    const uint32_t deepest = candidates.count ? descend(search, candidates.items, candidates.count) : NO_ID;
    vector_free(&candidates);
    /* Code without a name explains nothing, and its named caller, often start-up code, is not to blame. */
    return deepest != NO_ID && is_named(search->comparison, deepest) ? deepest : NO_ID;
}

static uint32_t find_usual_caller(struct search *search, uint32_t row)
{
    const struct comparison *comparison = search->comparison;
    AUTO_FREE uint64_t *samples = memory_new(comparison->rows.count, sizeof *samples);
    for (enum comparison_side side = 0; side < SIDE_COUNT; side++) {
        vector_each(cell, &comparison->profiles[side]->cells) {
            const size_t place = read_stack(search, side, cell) ? place_in_stack(search, row) : 0;
            if (place && place < search->stack.count && search->stack.items[place - 1] != CUT_FUNCTION)
                samples[search->stack.items[place - 1]] += cell->amount.samples;
        }
    }
    const struct amount *all = change_of(search, row)->amounts;
    for (uint32_t caller = 0; caller < comparison->rows.count; caller++)
        if ((double)samples[caller] >= LEAST_PART * (double)(all[SIDE_OLD].samples + all[SIDE_NEW].samples) &&
            is_named(comparison, caller))
            return caller;
    return NO_ID;
}

struct cause cause_find(const struct comparison *comparison)
{
    struct search search = {.comparison = comparison};
    judge_functions(&search);
    search.shift = find_shift(&search);
    struct cause cause = {.row = search.shift != 0 ? find_deepest(&search) : NO_ID, .caller = NO_ID};
    if (cause.row != NO_ID) {
        cause.change = *change_of(&search, cause.row);
        cause.caller = find_usual_caller(&search, cause.row);
    }
    free(search.changes);
    free(search.depths);
    vector_free(&search.stack);
    return cause;
}
