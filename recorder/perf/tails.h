/* Makes up for the tails of threads where the dense twin cannot be afforded.
 *
 * A tail is what had been counted towards the next sample when a thread ended: half a period on average. The
 * threads of a process hand one count on as they take turns on a CPU, so the tail is of whatever the process
 * was doing at that time. Its weight therefore goes to the process's next sample. */
#pragma once

#include "base/id_map.h"
#include "recorder/pipeline/pipeline.h"

/* For one event. All zero is none. */
struct tails {
    struct id_map sampled; /* the living threads that have had a sample */
    struct id_map owed;    /* by process: how many tails are waiting for a sample */
};

/* A thread that never had a sample may have run for far less than half a period, so it is owed nothing. */
void tails_note_exit(struct tails *tails, struct task_id task, bool is_lost);
/* Returns the weight that this sample gains. */
uint64_t tails_note_sample(struct tails *tails, struct task_id task, uint64_t period);
void tails_free(struct tails *tails);
