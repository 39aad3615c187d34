#include "profile/compare/comparison.h"

#include "base/quantity.h"
#include "base/text.h"
#include "profile/compare/comparison_pairing.h"
#include "profile/sums/tally.h"

#include <math.h>

/* The chance of any alarm where nothing changed is at most the sum of these. */
#define TOTAL_FALSE_ALARMS 0.02
#define ROW_FALSE_ALARMS 0.025

/* Both sides of one row and event. */
struct evidence {
    struct measurement sides[SIDE_COUNT];
};

static uint32_t find_event(const struct profile *profile, const struct event_record *wanted)
{
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const struct event_record *event = &profile->events.items[id].record;
        if (strcmp(event->name, wanted->name) == 0 && event->unit_mask == wanted->unit_mask)
            return id;
    }
    return NO_ID;
}

static struct error *check_events_are_in(const struct comparison *comparison, int side)
{
    const struct profile *profile = comparison->profiles[side], *other = comparison->profiles[!side];
    const char *lacking = NULL, *shared = NULL;
    vector_each(event, &other->events) {
        const char **found = find_event(profile, &event->record) == NO_ID ? &lacking : &shared;
        *found = *found ? *found : event->record.name;
    }
    if (!lacking)
        return NULL;
    struct error *error =
        error_new("cannot compare different events: the %s recording has %s, but the %s one has %s",
                  side == SIDE_OLD ? "new" : "old", lacking, side == SIDE_OLD ? "old" : "new",
                  shared ? "not" : profile->events.items[0].record.name);
    return shared ? error_advise(error, "Choose one that both have: event:%s", shared)
                  : error_advise(error, "Record both with the same -e");
}

static struct error *match_events(struct comparison *comparison)
{
    const struct profile *old = comparison->profiles[SIDE_OLD], *new = comparison->profiles[SIDE_NEW];
    const bool blames_old = old->method > new->method;
    if (old->method != new->method)
        return error_new("cannot compare different events: the %s recording is %s and the other is %s. "
                         "Record both with --simulate, or neither",
                         blames_old ? "old" : "new", event_method_name((blames_old ? old : new)->method),
                         event_method_name((blames_old ? new : old)->method));
    TRY(check_events_are_in(comparison, SIDE_OLD));
    TRY(check_events_are_in(comparison, SIDE_NEW));
    for (uint32_t id = 0; id < new->events.count; id++) {
        comparison->events[SIDE_OLD][id] = find_event(old, &new->events.items[id].record);
        comparison->events[SIDE_NEW][id] = id;
    }
    return NULL;
}

static void warn_of_unlike_recordings(struct comparison *comparison)
{
    const struct profile *old = comparison->profiles[SIDE_OLD], *new = comparison->profiles[SIDE_NEW];
    uint32_t unlike_flags = 0;
    for (uint32_t id = 0; id < new->events.count; id++)
        unlike_flags |= new->events.items[id].record.flags ^
                        old->events.items[comparison->events[SIDE_OLD][id]].record.flags;
    if (unlike_flags & (EVENT_USER | EVENT_KERNEL))
        vector_push(&comparison->warnings,
                    text_copy("the recordings differ in whether kernel or user mode was sampled, so their "
                              "totals do not compare. Record both as the same user, with the same -e"));
    if (!old->runs.count || !new->runs.count)
        return;
    const struct run_record *before = &old->runs.items[0].record, *after = &new->runs.items[0].record;
    if (strcmp(before->simulation, after->simulation) != 0)
        vector_push(&comparison->warnings,
                    text_format("the old recording simulated another machine (%s). To compare programs and "
                                "not caches, record both with the same --cache",
                                before->simulation));
    else if (profile_is_sampled(old) && strcmp(before->cpu_model, after->cpu_model) != 0)
        vector_push(&comparison->warnings,
                    text_format("the old recording is from another CPU (%s). To compare programs and not "
                                "machines, record both on one",
                                before->cpu_model));
}

static double run_exposure(const struct comparison *comparison, const struct profile_run *run)
{
    return comparison->per_second ? fmax(1, (double)(run->to_unix_us - run->from_unix_us)) / US_PER_S : 1;
}

static bool run_has_event(const struct profile_run *run, const char *name)
{
    for (uint32_t i = 0; i < run->record.event_count; i++)
        if (strcmp(run->record.events[i].name, name) == 0)
            return true;
    return false;
}

/* What all rows of a side and event have in common. */
static struct measurement blank_measurement(const struct comparison *comparison, int side, size_t event)
{
    const struct profile *profile = comparison->profiles[side];
    const struct profile_event *own = &profile->events.items[comparison->events[side][event]];
    struct measurement blank = {.usual_weight = fmax(1, (double)own->record.period)};
    if (own->total.weight)
        blank.usual_weight = own->total.weight_squares / (double)own->total.weight;
    else if (own->record.frequency_hz && own->record.unit == UNIT_NANOSECONDS)
        blank.usual_weight = (double)NS_PER_S / (double)own->record.frequency_hz;
    vector_each(run, &profile->runs) {
        if (run_has_event(run, own->record.name)) {
            blank.runs++;
            blank.exposure += run_exposure(comparison, run);
        }
    }
    return blank;
}

static uint64_t by_row_and_run(const struct profile *profile, const struct cell *cell, void *context)
{
    const id_vector *cell_rows = context;
    return id_pair(cell_rows ? cell_rows->items[cell - profile->cells.items] : 0,
                   cell_context(profile, cell)->run);
}

/* Adds a side's cells to the evidence of their rows, or without cell_rows all to the first. */
static void measure(const struct comparison *comparison, int side, id_vector *cell_rows,
                    struct evidence *evidence)
{
    const struct profile *profile = comparison->profiles[side];
    CLEANUP(tally_free) struct tally tally = {0};
    tally_cells(&tally, profile, by_row_and_run, cell_rows);
    vector_each(row, &tally.rows) {
        const double exposure = run_exposure(comparison, &profile->runs.items[(uint32_t)row->key]);
        for (size_t event = 0; event < profile->events.count; event++) {
            struct measurement *into =
                &evidence[(row->key >> 32) * profile->events.count + event].sides[side];
            const struct amount *amount = &row->self[comparison->events[side][event]];
            const double cost = (double)amount->weight / exposure;
            amount_add(&into->amount, amount);
            into->run_sum += cost;
            into->run_squares += cost * cost;
        }
    }
}

/* Fills in one change for each row and event. Those that could raise an alarm share false_alarms. */
static void judge(const struct comparison *comparison, const struct evidence *blanks, id_vector *cell_rows,
                  size_t row_count, double false_alarms, struct change *changes)
{
    const size_t event_count = comparison->profiles[SIDE_NEW]->events.count, count = row_count * event_count;
    AUTO_FREE struct evidence *evidence = memory_new(count + 1, sizeof *evidence);
    for (size_t i = 0; i < count; i++)
        evidence[i] = blanks[i % event_count];
    for (int side = 0; side < SIDE_COUNT; side++)
        measure(comparison, side, cell_rows ? &cell_rows[side] : NULL, evidence);
    double tests = 0;
    for (size_t i = 0; i < count; i++)
        tests += statistics_can_tell(&evidence[i].sides[SIDE_OLD], &evidence[i].sides[SIDE_NEW]);
    for (size_t i = 0; i < count; i++) {
        const struct measurement *old = &evidence[i].sides[SIDE_OLD], *new = &evidence[i].sides[SIDE_NEW];
        changes[i] = (struct change){
            .amounts = {old->amount, new->amount},
            .costs = {statistics_cost(old), statistics_cost(new)},
            .verdict = statistics_judge(old, new, comparison->noise, false_alarms / fmax(1, tests)),
        };
    }
}

static int certainty(enum verdict verdict)
{
    return verdict == VERDICT_SAME ? 0 : verdict == VERDICT_UNSURE ? 1 : 2;
}

static int by_importance(const void *left_row, const void *right_row)
{
    const struct change *left = ((const struct comparison_row *)left_row)->changes;
    const struct change *right = ((const struct comparison_row *)right_row)->changes;
    int order = ORDER(certainty(right->verdict), certainty(left->verdict));
    if (!order)
        order = ORDER(fabs(right->costs[SIDE_NEW] - right->costs[SIDE_OLD]),
                      fabs(left->costs[SIDE_NEW] - left->costs[SIDE_OLD]));
    if (!order)
        order = ORDER(right->costs[SIDE_NEW], left->costs[SIDE_NEW]);
    return order ? order : ORDER(left, right);
}

static void sort_rows(struct comparison *comparison)
{
    const size_t event_count = comparison->profiles[SIDE_NEW]->events.count;
    for (size_t i = 0; i < comparison->rows.count; i++)
        comparison->rows.items[i].changes = &comparison->changes[i * event_count];
    vector_sort(&comparison->rows, by_importance);
    AUTO_FREE uint32_t *moved_to = memory_new(comparison->rows.count + 1, sizeof *moved_to);
    for (uint32_t i = 0; i < comparison->rows.count; i++)
        moved_to[(size_t)(comparison->rows.items[i].changes - comparison->changes) / event_count] = i;
    for (int side = 0; side < SIDE_COUNT; side++)
        vector_each(row, &comparison->function_rows[side])
            *row = moved_to[*row];
}

static void warn_if_unsure(struct comparison *comparison)
{
    bool unsure = false;
    for (size_t event = 0; event < comparison->profiles[SIDE_NEW]->events.count; event++) {
        unsure |= comparison->totals[event].verdict == VERDICT_UNSURE;
        vector_each(row, &comparison->rows)
            unsure |= row->changes[event].verdict == VERDICT_UNSURE;
    }
    if (unsure)
        vector_push(
            &comparison->warnings,
            text_copy(comparison->noise == NOISE_SAMPLING
                          ? "unsure: single runs of one program commonly differ by that much. To find "
                            "out, record both sides with prec --repeat 5"
                          : "unsure: the change is large, but so is the spread of the runs. To find out, "
                            "record both sides with a higher prec --repeat"));
}

struct error *comparison_make(struct comparison *comparison, struct profile *old, struct profile *new,
                              enum comparison_unit unit)
{
    *comparison = (struct comparison){
        .profiles = {old, new},
        .unit = unit,
        .noise = profile_is_exact(new) ? NOISE_NONE : NOISE_RUNS,
        .per_second = new->has_times && (old->per_second || new->per_second),
    };
    TRY(match_events(comparison));
    warn_of_unlike_recordings(comparison);

    struct evidence blanks[PROFILE_MAX_EVENTS] = {0};
    for (int side = 0; side < SIDE_COUNT; side++) {
        for (size_t event = 0; event < new->events.count; event++) {
            const struct measurement blank = blanks[event].sides[side] =
                blank_measurement(comparison, side, event);
            comparison->exposures[side][event] = blank.exposure;
            if (comparison->noise == NOISE_RUNS && blank.runs < 2)
                comparison->noise = NOISE_SAMPLING;
        }
    }

    id_vector cell_rows[SIDE_COUNT] = {0};
    pairing_make_rows(comparison, cell_rows);
    comparison->changes = memory_new(comparison->rows.count * new->events.count + 1, sizeof(struct change));
    judge(comparison, blanks, NULL, 1, TOTAL_FALSE_ALARMS, comparison->totals);
    judge(comparison, blanks, cell_rows, comparison->rows.count, ROW_FALSE_ALARMS, comparison->changes);
    sort_rows(comparison);
    warn_if_unsure(comparison);
    for (int side = 0; side < SIDE_COUNT; side++)
        vector_free(&cell_rows[side]);
    return NULL;
}

void comparison_free(struct comparison *comparison)
{
    vector_free(&comparison->rows);
    for (int side = 0; side < SIDE_COUNT; side++)
        vector_free(&comparison->function_rows[side]);
    text_vector_free(&comparison->warnings);
    interner_free(&comparison->keys);
    memory_release(&comparison->changes);
}

double comparison_growth(const struct change *change)
{
    const double old = change->costs[SIDE_OLD], new = change->costs[SIDE_NEW];
    return old == new ? 0 : old > 0 ? 100 * (new - old) / old : INFINITY;
}
