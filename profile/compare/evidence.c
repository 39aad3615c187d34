#include "profile/compare/evidence.h"

#include "base/quantity.h"

#include <math.h>

/* With pairs, this part of the false alarms is shared by the rows' sizes, and the rest equally. */
#define BY_SIZE 0.75
/* A row's share is then rounded down to one of these levels, so that few critical values are worked out. */
#define LEVELS_PER_HALVING 4
#define LEVELS 128

/* What all rows of one side and event have in common. */
struct baseline {
    struct measurement blank;
    uint32_t runs;
    uint32_t *slots;   /* for each run id, its index in run_costs; NO_ID if it does not count */
    double *run_costs; /* of the row being judged; all 0 between rows */
};

/* The chance of a false alarm, and the rows and events that share it. */
struct budget {
    double false_alarms, tests, samples;
};

/* Judges the rows of one event. */
struct judge {
    const struct evidence *evidence;
    const struct budget *budget;
    uint32_t event;
    struct baseline baselines[SIDE_COUNT];
    struct test tests[LEVELS]; /* each is prepared on first use */
};

static uint32_t compared_event(const struct comparison *comparison, enum comparison_side side, uint32_t own)
{
    uint32_t event = 0;
    while (comparison->events[side][event] != own)
        event++;
    return event;
}

void evidence_add(struct evidence *evidence, enum comparison_side side, uint32_t row, const struct cell *cell)
{
    const struct profile *profile = evidence->comparison->profiles[side];
    const struct context *context = cell_context(profile, cell);
    const uint32_t column =
        (context->run * (uint32_t)profile->events.count + context->event) * SIDE_COUNT + side;
    const uint32_t id = id_map_intern(&evidence->entry_ids, id_pair(row, column), evidence->entries.count);
    if (id == evidence->entries.count)
        vector_push(&evidence->entries, (struct evidence_entry){.row = row,
                                                                .run = context->run,
                                                                .event = compared_event(evidence->comparison,
                                                                                        side, context->event),
                                                                .side = side});
    struct evidence_entry *entry = &evidence->entries.items[id];
    if (entry->last_cell != cell)
        amount_add(&entry->amount, &cell->amount);
    entry->last_cell = cell;
}

static double usual_weight(const struct profile_event *event)
{
    if (event->total.weight)
        return event->total.weight_squares / (double)event->total.weight;
    if (event->record.frequency_hz && event->record.unit == UNIT_NANOSECONDS)
        return (double)NS_PER_S / (double)event->record.frequency_hz;
    return fmax(1, (double)event->record.period);
}

static struct baseline baseline_new(const struct comparison *comparison, size_t side, size_t event)
{
    const struct profile *profile = comparison->profiles[side];
    const struct profile_event *own = &profile->events.items[comparison->events[side][event]];
    struct baseline baseline = {.slots = memory_new(profile->runs.count + 1, sizeof *baseline.slots),
                                .run_costs = memory_new(profile->runs.count + 1, sizeof(double))};
    for (size_t run = 0; run < profile->runs.count; run++)
        baseline.slots[run] = NO_ID;
    vector_each(run, &comparison->runs.ids[side])
        if (comparison_run_exposure(comparison, side, *run, event) > 0)
            baseline.slots[*run] = baseline.runs++;
    baseline.blank = (struct measurement){.exposure = comparison->exposures[side][event],
                                          .usual_weight = usual_weight(own),
                                          .run_costs = baseline.run_costs,
                                          .modelled = profile_is_modelled(profile) ? own : NULL};
    return baseline;
}

static int by_event_and_row(const void *left_entry, const void *right_entry)
{
    const struct evidence_entry *left = left_entry, *right = right_entry;
    return ORDER(left->event, right->event) ?: ORDER(left->row, right->row);
}

static struct budget budget_new(const struct evidence *evidence, double false_alarms)
{
    struct budget budget = {.false_alarms = false_alarms};
    uint64_t samples = 0;
    vector_each(entry, &evidence->entries) {
        samples += entry->amount.samples;
        if (entry != vector_last(&evidence->entries) && !by_event_and_row(entry, entry + 1))
            continue;
        if (samples >= LEAST_TELLING_SAMPLES) {
            budget.tests++;
            budget.samples += (double)samples;
        }
        samples = 0;
    }
    return budget;
}

/* A few pairs make a weak test, and a real program has hundreds of small rows that would weaken it further.
 * So with pairs, large rows get more of the false alarms. That is valid because a row's size, over both
 * sides, says nothing of which side is larger. */
static const struct test *test_for(struct judge *judge, uint64_t samples)
{
    const struct budget *budget = judge->budget;
    const enum noise_kind noise = judge->evidence->comparison->noise;
    double share = 1 / fmax(1, budget->tests);
    size_t level = 0;
    if (noise == NOISE_PAIRS && budget->tests > 1) {
        share = BY_SIZE * (double)samples / budget->samples + (1 - BY_SIZE) * share;
        level = (size_t)fmin(fmax(0, ceil(-LEVELS_PER_HALVING * log2(share))), LEVELS - 1);
        share = exp2(-(double)level / LEVELS_PER_HALVING);
    }
    struct test *test = &judge->tests[level];
    if (test->false_alarms > 0)
        return test;
    const struct baseline *old = &judge->baselines[SIDE_OLD], *new = &judge->baselines[SIDE_NEW];
    *test = statistics_prepare(noise, old->runs, new->runs, share * budget->false_alarms);
    if (old->blank.modelled)
        statistics_prepare_bursts(test, old->blank.modelled, new->blank.modelled);
    return test;
}

/* Moves *next past the entries of this row and event. */
static struct change judge_row(struct judge *judge, uint32_t row, size_t *next)
{
    const struct evidence *evidence = judge->evidence;
    const struct evidence_entry *entries = evidence->entries.items;
    struct measurement sides[SIDE_COUNT] = {judge->baselines[SIDE_OLD].blank,
                                            judge->baselines[SIDE_NEW].blank};
    const size_t first = *next;
    for (;
         *next < evidence->entries.count && entries[*next].row == row && entries[*next].event == judge->event;
         ++*next) {
        const struct evidence_entry *entry = &entries[*next];
        const struct baseline *baseline = &judge->baselines[entry->side];
        if (baseline->slots[entry->run] == NO_ID)
            continue;
        amount_add(&sides[entry->side].amount, &entry->amount);
        baseline->run_costs[baseline->slots[entry->run]] =
            (double)entry->amount.weight /
            comparison_run_exposure(evidence->comparison, entry->side, entry->run, judge->event);
    }
    const struct test *test =
        test_for(judge, sides[SIDE_OLD].amount.samples + sides[SIDE_NEW].amount.samples);
    const struct change change = statistics_judge(test, &sides[SIDE_OLD], &sides[SIDE_NEW]);
    for (size_t i = first; i < *next; i++) {
        const struct baseline *baseline = &judge->baselines[entries[i].side];
        if (baseline->slots[entries[i].run] != NO_ID)
            baseline->run_costs[baseline->slots[entries[i].run]] = 0;
    }
    return change;
}

struct change *evidence_judge(struct evidence *evidence, size_t row_count, double false_alarms)
{
    const struct comparison *comparison = evidence->comparison;
    const size_t event_count = comparison_event_count(comparison);
    struct change *changes = memory_new(row_count * event_count + 1, sizeof *changes);
    id_map_free(&evidence->entry_ids);
    vector_sort(&evidence->entries, by_event_and_row);
    const struct budget budget = budget_new(evidence, false_alarms);
    size_t next = 0;
    for (uint32_t event = 0; event < event_count; event++) {
        struct judge judge = {.evidence = evidence, .budget = &budget, .event = event};
        for (size_t side = 0; side < SIDE_COUNT; side++)
            judge.baselines[side] = baseline_new(comparison, side, event);
        for (uint32_t row = 0; row < row_count; row++)
            changes[row * event_count + event] = judge_row(&judge, row, &next);
        for (size_t side = 0; side < SIDE_COUNT; side++) {
            free(judge.baselines[side].slots);
            free(judge.baselines[side].run_costs);
        }
    }
    return changes;
}

void evidence_free(struct evidence *evidence)
{
    vector_free(&evidence->entries);
    id_map_free(&evidence->entry_ids);
}
