#include "profile/compare/comparison.h"

#include "base/quantity.h"
#include "base/text.h"
#include "profile/compare/evidence.h"
#include "profile/compare/matching.h"
#include "profile/compare/readings.h"
#include "profile/model/function_names.h"

#include <math.h>

/* Each of these is the chance of a false alarm in one part of a report. With pairs they add up to 5%. Other
 * intervals are also widened for drift, which leaves room to give the rows more. */
#define TOTAL_FALSE_ALARMS 0.02
#define WALL_FALSE_ALARMS 0.01
#define MEMORY_FALSE_ALARMS 0.005
#define PAIRED_ROW_FALSE_ALARMS 0.015
#define ROW_FALSE_ALARMS 0.025

/* A mean that lies this many percentage points outside the typical pair's interval is pointed out. */
#define NOTABLE_MEAN_PERCENT 5

static uint32_t find_by_name(const struct profile *profile, const struct event_record *wanted)
{
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const struct event_record *event = &profile->events.items[id].record;
        if (strcmp(event->name, wanted->name) == 0 && event->unit_mask == wanted->unit_mask)
            return id;
    }
    return NO_ID;
}

/* The one event with that generic name and those modes; NO_ID if there is none or several. */
static uint32_t find_by_generic_name(const struct profile *profile, const struct event_record *wanted)
{
    uint32_t found = NO_ID, count = 0;
    for (uint32_t id = 0; id < profile->events.count; id++) {
        const struct event_record *event = &profile->events.items[id].record;
        if (*event->generic && strcmp(event->generic, wanted->generic) == 0 &&
            !((event->flags ^ wanted->flags) & (EVENT_USER | EVENT_KERNEL))) {
            found = id;
            count++;
        }
    }
    return count == 1 ? found : NO_ID;
}

/* The counterpart in profile of one of other's events. One event can have several names: perf's recordings
 * add letters for precision, as in cycles:ppp. */
static uint32_t find_event(const struct profile *profile, const struct profile *other,
                           const struct event_record *wanted)
{
    if (find_by_name(profile, wanted) != NO_ID)
        return find_by_name(profile, wanted);
    const uint32_t id = find_by_generic_name(profile, wanted);
    const bool is_sole_match = id != NO_ID && find_by_generic_name(other, wanted) != NO_ID &&
                               find_by_name(other, &profile->events.items[id].record) == NO_ID;
    return is_sole_match ? id : NO_ID;
}

/* Refuses the comparison if this side lacks an event that the other has. */
static struct error *check_events_are_in(const struct comparison *comparison, int side)
{
    const struct profile *profile = comparison->profiles[side], *other = comparison->profiles[!side];
    const char *lacking = NULL, *shared = NULL;
    vector_each(event, &other->events) {
        const char **found = find_event(profile, other, &event->record) == NO_ID ? &lacking : &shared;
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
                         "%s",
                         blames_old ? "old" : "new", event_method_name((blames_old ? old : new)->method),
                         event_method_name((blames_old ? new : old)->method),
                         profile_is_modelled(blames_old ? old : new)
                             ? "Record both with --simulate=fast, or neither"
                             : "Record both with --simulate, or neither");
    TRY(check_events_are_in(comparison, SIDE_OLD));
    TRY(check_events_are_in(comparison, SIDE_NEW));
    for (uint32_t id = 0; id < new->events.count; id++) {
        comparison->events[SIDE_OLD][id] = find_event(old, new, &new->events.items[id].record);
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

double comparison_run_exposure(const struct comparison *comparison, size_t side, uint32_t id, size_t event)
{
    const struct profile *profile = comparison->profiles[side];
    const struct profile_run *run = &profile->runs.items[id];
    const char *name = profile->events.items[comparison->events[side][event]].record.name;
    for (uint32_t i = 0; i < run->record.event_count; i++)
        if (strcmp(run->record.events[i].name, name) == 0)
            return comparison->per_second ? fmax(1, (double)(run->to_unix_us - run->from_unix_us)) / US_PER_S
                                          : 1;
    return 0;
}

/* Sums the exposures, and finds what the runs can tell about noise. */
static void count_runs(struct comparison *comparison)
{
    bool has_single_run = false, has_whole_pairs = comparison->runs.is_paired;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        for (size_t event = 0; event < comparison_event_count(comparison); event++) {
            size_t runs = 0;
            vector_each(run, &comparison->runs.ids[side]) {
                const double exposure = comparison_run_exposure(comparison, side, *run, event);
                comparison->exposures[side][event] += exposure;
                runs += exposure > 0;
            }
            has_single_run |= runs < 2;
            has_whole_pairs &= runs == comparison->runs.ids[side].count;
        }
    }
    comparison->noise = profile_is_exact(comparison->profiles[SIDE_NEW]) ? NOISE_NONE
                        : has_single_run                                 ? NOISE_SAMPLING
                        : has_whole_pairs                                ? NOISE_PAIRS
                                                                         : NOISE_RUNS;
}

double comparison_row_false_alarms(const struct comparison *comparison)
{
    return comparison->noise == NOISE_PAIRS ? PAIRED_ROW_FALSE_ALARMS : ROW_FALSE_ALARMS;
}

void comparison_charged_positions(const struct comparison *comparison, const struct profile *profile,
                                  const struct cell *cell, id_vector *positions)
{
    if (comparison->cost == COST_TOTAL) {
        profile_stack(profile, cell->node, positions);
        return;
    }
    positions->count = 0;
    vector_push(positions, (uint32_t)(cell_position(profile, cell) - profile->positions.items));
}

static void judge_totals(struct comparison *comparison)
{
    CLEANUP(evidence_free) struct evidence evidence = {.comparison = comparison};
    for (enum comparison_side side = 0; side < SIDE_COUNT; side++)
        vector_each(cell, &comparison->profiles[side]->cells)
            evidence_add(&evidence, side, 0, cell);
    AUTO_FREE struct change *changes = evidence_judge(&evidence, 1, TOTAL_FALSE_ALARMS);
    memcpy(comparison->totals, changes, comparison_event_count(comparison) * sizeof *changes);
    readings_judge(comparison, WALL_FALSE_ALARMS, MEMORY_FALSE_ALARMS);
}

static void judge_rows(struct comparison *comparison)
{
    id_vector position_rows[SIDE_COUNT] = {0};
    matching_make_rows(comparison, position_rows);
    CLEANUP(evidence_free) struct evidence evidence = {.comparison = comparison};
    CLEANUP(id_vector_free) id_vector charged = {0};
    for (enum comparison_side side = 0; side < SIDE_COUNT; side++) {
        vector_each(cell, &comparison->profiles[side]->cells) {
            comparison_charged_positions(comparison, comparison->profiles[side], cell, &charged);
            vector_each(position, &charged)
                evidence_add(&evidence, side, position_rows[side].items[*position], cell);
        }
        vector_free(&position_rows[side]);
    }
    comparison->changes =
        evidence_judge(&evidence, comparison->rows.count, comparison_row_false_alarms(comparison));
}

static int certainty(enum verdict verdict)
{
    return verdict < VERDICT_UNSURE ? 0 : verdict == VERDICT_UNSURE ? 1 : 2;
}

int comparison_order(const struct change *left, const struct change *right)
{
    return ORDER(certainty(right->verdict), certainty(left->verdict))
               ?: ORDER(fabs(right->costs[SIDE_NEW] - right->costs[SIDE_OLD]),
                        fabs(left->costs[SIDE_NEW] - left->costs[SIDE_OLD]))
               ?: ORDER(right->costs[SIDE_NEW], left->costs[SIDE_NEW]);
}

static int by_importance(const void *left_row, const void *right_row)
{
    const struct change *left = ((const struct comparison_row *)left_row)->changes;
    const struct change *right = ((const struct comparison_row *)right_row)->changes;
    return comparison_order(left, right) ?: ORDER(left, right);
}

static void sort_rows(struct comparison *comparison)
{
    const size_t event_count = comparison_event_count(comparison);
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
    static const char *const advice[] = {
        [NOISE_SAMPLING] = "single runs of one program commonly differ by that much. To find out, use prec "
                           "--compare, or record both sides with prec --repeat 5",
        [NOISE_RUNS] = "the change is large, but so is the spread of the runs. To find out, use prec "
                       "--compare, or record both sides with a higher prec --repeat",
        [NOISE_PAIRS] = "the change is large, but the pairs disagree. To find out, record more "
                        "pairs with prec --compare --repeat",
    };
    bool unsure = false;
    for (size_t event = 0; event < comparison_event_count(comparison); event++) {
        unsure |= comparison->totals[event].verdict == VERDICT_UNSURE;
        vector_each(row, &comparison->rows)
            unsure |= row->changes[event].verdict == VERDICT_UNSURE;
    }
    if (unsure && comparison->noise < COUNT_OF(advice))
        vector_push(&comparison->warnings, text_format("unsure: %s", advice[comparison->noise]));
}

/* A typical pair hides a cost that comes only now and then, and that may be the program's doing. */
static void warn_of_odd_pairs(struct comparison *comparison, const char *name, const struct change *change)
{
    const double mean = comparison_mean_growth(change);
    if (comparison->noise == NOISE_PAIRS && isfinite(mean) &&
        (mean < 100 * (change->low - 1) - NOTABLE_MEAN_PERCENT ||
         mean > 100 * (change->high - 1) + NOTABLE_MEAN_PERCENT))
        vector_push(
            &comparison->warnings,
            text_format("a few pairs differ widely from the typical one: over all of them, %s changed "
                        "by %+.1f%%. Either the machine was disturbed, or a program is sometimes slow",
                        name, mean));
}

static void warn_of_runs(struct comparison *comparison)
{
    vector_each(fault, &comparison->runs.faults)
        vector_push(&comparison->warnings, text_copy(*fault));
    vector_each(warning, &comparison->runs.warnings)
        vector_push(&comparison->warnings, text_copy(*warning));
}

struct error *comparison_make(struct comparison *comparison, struct profile *old, struct profile *new,
                              enum comparison_unit unit, enum comparison_cost cost)
{
    *comparison = (struct comparison){
        .profiles = {old, new},
        .unit = unit,
        .cost = cost,
        .per_second = new->has_times && (old->per_second || new->per_second),
        .cause = {.row = NO_ID, .caller = NO_ID},
    };
    TRY(match_events(comparison));
    runs_choose(&comparison->runs, comparison->profiles);
    warn_of_runs(comparison);
    warn_of_unlike_recordings(comparison);
    count_runs(comparison);
    judge_totals(comparison);
    judge_rows(comparison);
    sort_rows(comparison);
    warn_if_unsure(comparison);
    warn_of_odd_pairs(comparison, new->events.items[0].record.name, comparison->totals);
    if (comparison->wall_time.is_known)
        warn_of_odd_pairs(comparison, "wall time", &comparison->wall_time.change);
    return NULL;
}

void comparison_free(struct comparison *comparison)
{
    runs_free(&comparison->runs);
    vector_free(&comparison->rows);
    for (int side = 0; side < SIDE_COUNT; side++)
        vector_free(&comparison->function_rows[side]);
    text_vector_free(&comparison->warnings);
    interner_free(&comparison->keys);
    memory_release(&comparison->changes);
}

static double growth(double old, double new)
{
    return old == new ? 0 : old > 0 ? 100 * (new - old) / old : INFINITY;
}

double comparison_growth(const struct change *change)
{
    return change->verdict == VERDICT_UNKNOWN ? NAN
                                              : growth(change->costs[SIDE_OLD], change->costs[SIDE_NEW]);
}

double comparison_mean_growth(const struct change *change)
{
    return growth((double)change->amounts[SIDE_OLD].weight, (double)change->amounts[SIDE_NEW].weight);
}

const char *comparison_short_name(const struct comparison *comparison, const struct comparison_row *row)
{
    const enum comparison_side side = comparison_shown_side(row);
    return profile_short_name(comparison->profiles[side], row->positions[side].function);
}

const char *comparison_shown_name(const struct comparison *comparison, const struct comparison_row *row)
{
    const bool is_short = comparison->profiles[SIDE_NEW]->request->name_length == NAMES_SHORT;
    return is_short ? comparison_short_name(comparison, row) : row->symbol;
}
