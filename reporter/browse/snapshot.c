#include "reporter/browse/snapshot.h"

#include "base/clock.h"
#include "base/text.h"
#include "profile/load/load.h"
#include "profile/model/function_names.h"

#include <signal.h>

/* A time: range is selected in whole steps. */
#define FINE_STEP_US 1000

/* Every step of time multiplies the cells, so there is only one unless a spec selects by time. */
static void choose_time_steps(struct profile_request *request)
{
    request->time_steps = 1;
    vector_each(operand, &request->operands)
        if (text_starts_with(*operand, "time:"))
            request->time_step_us = FINE_STEP_US;
}

struct error *snapshot_load(const struct profile_request *given, struct snapshot **result)
{
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    AUTO_FREE struct snapshot *snapshot = memory_new(1, sizeof *snapshot);
    *snapshot = (struct snapshot){.given = given, .whole_request = *given};
    snapshot->whole_request.naming = NAME_LINES;
    choose_time_steps(&snapshot->whole_request);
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

static void forget_choice(struct snapshot *snapshot)
{
    choice_free_request(snapshot->request);
    quality_free(&snapshot->quality);
    line_listing_free(&snapshot->lines);
    snapshot->has_lines = false;
}

void snapshot_free(struct snapshot *snapshot)
{
    if (!snapshot)
        return;
    narrowing_free(&snapshot->narrowing);
    profile_free(snapshot->profile);
    forget_choice(snapshot);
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
    forget_choice(snapshot);
    snapshot->choice = *choice;
    snapshot->request = request;
    quality_assess(&snapshot->quality, snapshot->profile);
    return NULL;
}

const struct line_listing *snapshot_lines(struct snapshot *snapshot)
{
    if (!snapshot->has_lines)
        line_listing_build(&snapshot->lines, snapshot->profile, LINES_BY_FILE);
    snapshot->has_lines = true;
    return &snapshot->lines;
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
