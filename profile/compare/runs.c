#include "profile/compare/runs.h"

#include "base/text.h"
#include "profile/narrow/totals.h"

#include <inttypes.h>
#include <signal.h>

#define MOST_RUNS_NAMED 3
/* A run that lost more than 1 in this many of its samples, and more than a few, understates its cost. */
#define LOSS_DIVISOR 100
#define FEW_LOST_SAMPLES 10
#define NO_STATUS UINT64_MAX

/* This goes by the status and not by RUN_KILLED, which format 1.0 lacks, and which a shell does not have when
 * it is its child that crashed. */
static bool was_killed(const struct run_status *status)
{
    return status->flags & RUN_EXITED && status->exit_status > 128 && status->exit_status < 128 + NSIG;
}

/* Why the run is not a whole one, for the caller to free; or NULL. */
static char *why_not_whole(const struct profile *profile, const struct profile_run *run)
{
    const struct run_status *status = &run->status;
    if (status->lost_samples > FEW_LOST_SAMPLES && status->lost_samples > status->samples / LOSS_DIVISOR)
        return text_format("is incomplete: it lost %" PRIu64 " samples", status->lost_samples);
    const bool is_command = run->record.mode == RUN_COMMAND;
    if (is_command && status->flags & RUN_INTERRUPTED)
        return text_copy("was interrupted");
    if (is_command && was_killed(status))
        return text_format("crashed or was killed (signal %d, %s)", (int)status->exit_status - 128,
                           strsignal((int)status->exit_status - 128));
    if (profile->has_time_range)
        return NULL;
    if (!(status->flags & RUN_FINISHED))
        return text_copy("is incomplete: its recorder did not finish it");
    if (is_command && !(status->flags & RUN_EXITED) &&
        (status->flags & RUN_PARTIAL || run->record.is_timeless))
        return text_copy("is incomplete: sampling ended before the command did");
    if (is_command && run->samples_read < status->samples)
        return text_copy("is incomplete: some of its samples are overwritten or damaged");
    return NULL;
}

static uint64_t exit_status(const struct profile_run *run)
{
    return run->record.mode == RUN_COMMAND && run->status.flags & RUN_EXITED ? run->status.exit_status
                                                                             : NO_STATUS;
}

/* Success if any whole run had it, and otherwise the first whole run's status. */
static uint64_t usual_status(const struct profile *profile)
{
    uint64_t usual = NO_STATUS;
    vector_each(run, &profile->runs) {
        AUTO_FREE char *why = why_not_whole(profile, run);
        if (!why && (usual == NO_STATUS || !exit_status(run)))
            usual = exit_status(run);
    }
    return usual;
}

static char *find_fault(const struct profile *profile, const struct profile_run *run, uint64_t usual)
{
    char *why = why_not_whole(profile, run);
    if (why || exit_status(run) == usual || exit_status(run) == NO_STATUS)
        return why;
    return text_format("exited with status %" PRIu64 " where others exited with %" PRIu64, exit_status(run),
                       usual);
}

static void choose_sound_runs(struct chosen_runs *chosen, const struct profile *profile, size_t side,
                              uint64_t usual)
{
    CLEANUP(text_vector_free) text_vector faults = {0};
    for (uint32_t id = 0; id < profile->runs.count; id++) {
        const struct profile_run *run = &profile->runs.items[id];
        AUTO_FREE char *fault = find_fault(profile, run, usual);
        if (fault)
            vector_push(&faults, text_format("run %" PRIu32 " of %s %s", run->number,
                                             profile->recordings.items[run->recording].path, fault));
        else
            vector_push(&chosen->ids[side], id);
    }
    const bool has_sound_run = chosen->ids[side].count;
    for (size_t i = 0; i < faults.count && i < MOST_RUNS_NAMED; i++)
        vector_push(&chosen->faults,
                    text_format("%s: %s. %s", comparison_side_name(side), faults.items[i],
                                has_sound_run ? "It is left out"
                                              : "That side has no whole run, so the figures may mislead"));
    if (faults.count > MOST_RUNS_NAMED)
        vector_push(&chosen->faults, text_format("%s: likewise %zu more of its runs",
                                                 comparison_side_name(side), faults.count - MOST_RUNS_NAMED));
    for (uint32_t id = 0; !has_sound_run && id < profile->runs.count; id++)
        vector_push(&chosen->ids[side], id);
}

/* The id of the prec --compare that made every run, or 0. */
static uint64_t pairing_id(const struct profile *profile)
{
    vector_each(run, &profile->runs)
        if (run->record.pairing_id != profile->runs.items[0].record.pairing_id)
            return 0;
    return profile->runs.count ? profile->runs.items[0].record.pairing_id : 0;
}

/* Narrows the runs to those whose partner is there too, provided that at least two pairs remain. */
static void choose_pairs(struct chosen_runs *chosen, struct profile *const profiles[SIDE_COUNT])
{
    const struct profile_run *old = profiles[SIDE_OLD]->runs.items, *new = profiles[SIDE_NEW]->runs.items;
    CLEANUP(id_map_free) struct id_map old_by_number = {0};
    vector_each(id, &chosen->ids[SIDE_OLD])
        id_map_put(&old_by_number, old[*id].record.pair_number, *id);
    id_vector paired[SIDE_COUNT] = {0};
    vector_each(id, &chosen->ids[SIDE_NEW]) {
        const uint32_t partner = id_map_get(&old_by_number, new[*id].record.pair_number);
        if (partner == NO_ID)
            continue;
        id_map_remove(&old_by_number, new[*id].record.pair_number);
        vector_push(&paired[SIDE_OLD], partner);
        vector_push(&paired[SIDE_NEW], *id);
    }
    chosen->is_paired = paired[SIDE_NEW].count >= 2;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        vector_free(chosen->is_paired ? &chosen->ids[side] : &paired[side]);
        if (chosen->is_paired)
            chosen->ids[side] = paired[side];
    }
}

static void drop_other_runs(struct profile *profile, const id_vector *ids)
{
    if (ids->count == profile->runs.count)
        return;
    AUTO_FREE bool *is_chosen = memory_new(profile->runs.count, sizeof *is_chosen);
    vector_each(id, ids)
        is_chosen[*id] = true;
    size_t kept = 0;
    vector_each(cell, &profile->cells)
        if (is_chosen[cell_context(profile, cell)->run])
            profile->cells.items[kept++] = *cell;
    profile->cells.count = kept;
    totals_sum(profile);
}

void runs_choose(struct chosen_runs *chosen, struct profile *const profiles[SIDE_COUNT])
{
    *chosen = (struct chosen_runs){0};
    const uint64_t usual[SIDE_COUNT] = {usual_status(profiles[SIDE_OLD]), usual_status(profiles[SIDE_NEW])};
    for (size_t side = 0; side < SIDE_COUNT; side++)
        choose_sound_runs(chosen, profiles[side], side, usual[side]);
    if (usual[SIDE_OLD] != usual[SIDE_NEW] && usual[SIDE_OLD] != NO_STATUS && usual[SIDE_NEW] != NO_STATUS)
        vector_push(&chosen->faults,
                    text_format("the old command exited with status %" PRIu64 " and the new one with %" PRIu64
                                ", so they may not have done the same work",
                                usual[SIDE_OLD], usual[SIDE_NEW]));
    else if (usual[SIDE_OLD] == usual[SIDE_NEW] && usual[SIDE_NEW] && usual[SIDE_NEW] != NO_STATUS)
        vector_push(&chosen->warnings, text_format("both commands exited with status %" PRIu64
                                                   ". Check that they did their work",
                                                   usual[SIDE_NEW]));
    if (pairing_id(profiles[SIDE_OLD]) && pairing_id(profiles[SIDE_OLD]) == pairing_id(profiles[SIDE_NEW]))
        choose_pairs(chosen, profiles);
    for (size_t side = 0; side < SIDE_COUNT; side++)
        drop_other_runs(profiles[side], &chosen->ids[side]);
}

void runs_free(struct chosen_runs *chosen)
{
    for (size_t side = 0; side < SIDE_COUNT; side++)
        vector_free(&chosen->ids[side]);
    text_vector_free(&chosen->faults);
    text_vector_free(&chosen->warnings);
}
