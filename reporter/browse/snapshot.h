/* The recordings as they were at one moment, kept whole in memory so that the browser can narrow it without
 * the files. A recording that is still growing is read again on another thread, and keys do not wait for
 * that. */
#pragma once

#include "profile/narrow/narrowing.h"
#include "reporter/browse/choice.h"

#include <pthread.h>
#include <stdatomic.h>

struct snapshot {
    const struct profile_request *given;
    struct profile_request whole_request;
    struct profile *profile; /* shows the latest choice that snapshot_choose accepted */
    struct narrowing narrowing;
    bool is_live;
    uint64_t duration_ns; /* of the loading */

    struct choice choice;
    struct profile_request *request; /* of that choice; NULL before the first */
    struct quality quality;
    __typeof__(((struct profile *)0)->cells) all_cells; /* of the choice, between isolating and restoring */
};

/* The request must outlive the snapshot. */
MUST_CHECK struct error *snapshot_load(const struct profile_request *given, struct snapshot **snapshot);
/* NULL is allowed. */
void snapshot_free(struct snapshot *snapshot);

/* Narrows the profile, and keeps those dimensions (of enum profile_keep). It costs nothing if the profile is
 * so already. After an error the profile is as it was. */
MUST_CHECK struct error *snapshot_choose(struct snapshot *snapshot, const struct choice *choice,
                                         unsigned keep);

/* Leaves only the stacks that hold a marked function in the profile, until snapshot_restore. The figures of
 * those functions stay the same, and a listing of them no longer has to sum all the other stacks. */
void snapshot_isolate(struct snapshot *snapshot, const bool *is_marked);
void snapshot_isolate_function(struct snapshot *snapshot, uint32_t function);
void snapshot_restore(struct snapshot *snapshot);

/* The next snapshot of a growing recording. All zero is idle. */
struct rereading {
    bool is_running;
    atomic_bool is_done;
    pthread_t thread;
    const struct profile_request *given;
    struct snapshot *snapshot;
    struct error *error;
};

void rereading_start(struct rereading *rereading, const struct profile_request *given);
/* Waits for the thread, if it has not finished. */
MUST_CHECK struct error *rereading_finish(struct rereading *rereading, struct snapshot **snapshot);
