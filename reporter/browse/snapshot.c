#include "reporter/browse/snapshot.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/load/load.h"
#include "profile/model/function_names.h"

#include <signal.h>

/* A time: range is selected in whole steps. */
#define FINE_STEP_US 1000

/* Each CPU and each step of time multiplies the cells, so they are kept apart only if a spec selects by them.
 */
static void choose_dimensions(struct profile_request *request)
{
    request->time_steps = 1;
    request->merges_cpus = true;
    vector_each(operand, &request->operands) {
        if (text_starts_with(*operand, "time:"))
            request->time_step_us = FINE_STEP_US;
        request->merges_cpus &= !text_starts_with(*operand, "cpu:");
    }
}

struct error *snapshot_load(const struct profile_request *given, struct snapshot **result)
{
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    AUTO_FREE struct snapshot *snapshot = memory_new(1, sizeof *snapshot);
    *snapshot = (struct snapshot){.given = given, .whole_request = *given};
    snapshot->whole_request.naming = NAME_LINES;
    choose_dimensions(&snapshot->whole_request);
    TRY(profile_load_whole(&snapshot->whole_request, &snapshot->profile));
    narrowing_init(&snapshot->narrowing, snapshot->profile);
    vector_each(recording, &snapshot->profile->recordings)
        snapshot->is_live |= recording->live;
    /* Names are worked out on first use, which would otherwise be while the user waits for a key. */
    if (snapshot->profile->functions.count) {
        profile_short_name(snapshot->profile, 0);
        profile_qualified_name(snapshot->profile, (uint32_t)snapshot->profile->functions.count - 1);
    }
    snapshot->duration_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    *result = snapshot;
    snapshot = NULL;
    return NULL;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    narrowing_free(&snapshot->narrowing);
    profile_free(snapshot->profile);
    choice_free_request(snapshot->request);
    quality_free(&snapshot->quality);
    free(snapshot);
}

struct error *snapshot_choose(struct snapshot *snapshot, const struct choice *choice, unsigned keep)
{
    if (snapshot->request && snapshot->request->keep == keep && choice_equals(&snapshot->choice, choice))
        return NULL;
    struct profile_request *request = choice_new_request(choice, &snapshot->whole_request);
    request->keep = keep;
    struct error *error = narrowing_apply(&snapshot->narrowing, request);
    if (error) {
        choice_free_request(request);
        return error;
    }
    /* Keeping threads apart multiplies the cells, and the list of threads can do with the warnings that there
     * are. */
    if (!snapshot->request || !(keep & KEEP_THREADS)) {
        quality_free(&snapshot->quality);
        quality_assess(&snapshot->quality, snapshot->profile);
    }
    choice_free_request(snapshot->request);
    snapshot->choice = *choice;
    snapshot->request = request;
    return NULL;
}

void snapshot_isolate(struct snapshot *snapshot, const bool *is_marked)
{
    struct profile *profile = snapshot->profile;
    snapshot->all_cells = profile->cells;
    profile->cells.items =
        memory_copy(profile->cells.items, profile->cells.count * sizeof *profile->cells.items);
    profile->cells.capacity = profile->cells.count;
    by_function_keep_stacks(profile, is_marked, true);
}

void snapshot_isolate_function(struct snapshot *snapshot, uint32_t function)
{
    AUTO_FREE bool *is_marked = memory_new(snapshot->profile->functions.count, sizeof *is_marked);
    is_marked[function] = true;
    snapshot_isolate(snapshot, is_marked);
}

void snapshot_restore(struct snapshot *snapshot)
{
    vector_free(&snapshot->profile->cells);
    snapshot->profile->cells = snapshot->all_cells;
}

static void *reread(void *context)
{
    struct rereading *rereading = context;
    rereading->error = snapshot_load(rereading->given, &rereading->snapshot);
    rereading->is_done = true;
    return NULL;
}

/* The thread blocks all signals, so that they interrupt the wait for a key. */
void rereading_start(struct rereading *rereading, const struct profile_request *given)
{
    *rereading = (struct rereading){.given = given};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    rereading->is_running = pthread_create(&rereading->thread, NULL, reread, rereading) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

struct error *rereading_finish(struct rereading *rereading, struct snapshot **snapshot)
{
    pthread_join(rereading->thread, NULL);
    rereading->is_running = false;
    *snapshot = rereading->snapshot;
    return rereading->error;
}
