/* prec's end of the replay helper: starts it, has it replay a stopped thread, and replaces a worker that has
 * failed. */
#pragma once

#include "base/error.h"
#include "recorder/bursts/snapshot.h"
#include "recorder/target/child.h"

/* What a burst's replay gave. All zero is one that was lost. */
struct replayed {
    struct replay_reply reply;
    struct replay_sample *samples;
    struct replay_call *calls;
};

void replayed_free(struct replayed *replayed);
/* Reads a reply from the socket. False, with nothing to free, if it is cut short or does not hold together.
 */
bool replayed_receive(struct replayed *replayed, int socket);

struct replayer {
    struct replay_setup setup;
    struct child helper;
    int worker_fd;     /* -1 if there is no worker */
    uid_t worker_user; /* whose processes the worker has seen */
    bool is_worker_new;
};

/* Starts the helper and a first worker. The helper is our child, and its workers are not. Close it in either
 * case. */
MUST_CHECK struct error *replayer_open(struct replayer *replayer, const struct replay_setup *setup);
void replayer_close(struct replayer *replayer);

/* Starts a worker if the last one was lost. It need not be called, but it keeps that out of a pause. */
void replayer_prepare(struct replayer *replayer);

/* For the thread's tracer, while it is stopped. False if the worker failed, or took over REPLAYER_TIMEOUT_S.
 */
bool replayer_replay(struct replayer *replayer, struct task_id task, const struct snapshot *snapshot,
                     struct replayed *replayed);
#define REPLAYER_TIMEOUT_S 2
