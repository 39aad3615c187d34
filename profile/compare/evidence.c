#include "profile/compare/evidence.h"

#include "base/quantity.h"

#include <math.h>

/* What all rows of one side and event have in common. */
struct baseline {
    struct measurement blank;
    uint32_t runs;
    uint32_t *slots;   /* for each run id, its index in run_costs; NO_ID if it does not count */
    double *run_costs; /* scratch for the row being judged */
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
                                          .run_costs = baseline.run_costs};
    return baseline;
}

static int by_event_and_row(const void *left_entry, const void *right_entry)
{
    const struct evidence_entry *left = left_entry, *right = right_entry;
    return ORDER(left->event, right->event) ?: ORDER(left->row, right->row);
}

static size_t count_tests(const struct evidence *evidence)
{
    size_t tests = 0;
    uint64_t samples = 0;
    vector_each(entry, &evidence->entries) {
        samples += entry->amount.samples;
        if (entry != vector_last(&evidence->entries) && !by_event_and_row(entry, entry + 1))
            continue;
        tests += samples >= LEAST_TELLING_SAMPLES;
        samples = 0;
    }
    return tests;
}

/* Moves *next past the entries of this row and event. */
static struct change judge_row(const struct evidence *evidence, const struct test *test,
                               const struct baseline *baselines, uint32_t row, uint32_t event, size_t *next)
{
    struct measurement sides[SIDE_COUNT];
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        sides[side] = baselines[side].blank;
        memset(baselines[side].run_costs, 0, baselines[side].runs * sizeof(double));
    }
    for (; *next < evidence->entries.count; ++*next) {
        const struct evidence_entry *entry = &evidence->entries.items[*next];
        if (entry->row != row || entry->event != event)
            break;
        const struct baseline *baseline = &baselines[entry->side];
        if (baseline->slots[entry->run] == NO_ID)
            continue;
        amount_add(&sides[entry->side].amount, &entry->amount);
        baseline->run_costs[baseline->slots[entry->run]] =
            (double)entry->amount.weight /
            comparison_run_exposure(evidence->comparison, entry->side, entry->run, event);
    }
    return statistics_judge(test, &sides[SIDE_OLD], &sides[SIDE_NEW]);
}

struct change *evidence_judge(struct evidence *evidence, size_t row_count, double false_alarms)
{
    const struct comparison *comparison = evidence->comparison;
    const size_t event_count = comparison_event_count(comparison);
    struct change *changes = memory_new(row_count * event_count + 1, sizeof *changes);
    id_map_free(&evidence->entry_ids);
    vector_sort(&evidence->entries, by_event_and_row);
    const double share = false_alarms / fmax(1, (double)count_tests(evidence));
    size_t next = 0;
    for (uint32_t event = 0; event < event_count; event++) {
        const struct baseline baselines[SIDE_COUNT] = {baseline_new(comparison, SIDE_OLD, event),
                                                       baseline_new(comparison, SIDE_NEW, event)};
        const struct test test =
            statistics_prepare(comparison->noise, baselines[SIDE_OLD].runs, baselines[SIDE_NEW].runs, share);
        for (uint32_t row = 0; row < row_count; row++)
            changes[row * event_count + event] = judge_row(evidence, &test, baselines, row, event, &next);
        for (size_t side = 0; side < SIDE_COUNT; side++) {
            free(baselines[side].slots);
            free(baselines[side].run_costs);
        }
    }
    return changes;
}

void evidence_free(struct evidence *evidence)
{
    vector_free(&evidence->entries);
    id_map_free(&evidence->entry_ids);
}
