/* The records that have left the kernel's rings and wait to be fed. Several threads fill it, and one takes.
 *
 * On an overloaded machine a thread can lose its CPU for a second at any instruction. So no filler ever waits
 * for another: each has queues of its own, and two that read one ring settle it as ring_drain says. */
#pragma once

#include "recorder/perf/ring.h"

/* Filler 0 is the usual one, and on a large machine has helpers. The others stand in while it is late. */
#define BACKLOG_FILLERS 65

struct backlog;

/* What a pass over the rings found. */
struct backlog_pass {
    bool has_records, has_side_band;
    bool was_late;       /* a ring of samples was nearly full */
    int64_t task_growth; /* forks less exits */
};

/* The rings must outlive it. */
struct backlog *backlog_new(const struct ring *rings, size_t ring_count, size_t cpu_count);
/* NULL is allowed. */
void backlog_free(struct backlog *backlog);

/* Empties every ring. now_ns is a time before the call by the records' clock, or UINT64_MAX if no record will
 * follow. One thread at a time may act as each filler. */
struct backlog_pass backlog_fill(struct backlog *backlog, size_t filler, uint64_t now_ns);

/* Swaps what has gathered for the caller's queues, which are none at first and then those of the last call,
 * emptied. All have the same horizon, and may hold nothing else. False, with no swap, until a pass that began
 * after the last call has ended. clock_offset_ns leads from the records' clock to CLOCK_MONOTONIC. */
bool backlog_take(struct backlog *backlog, queue_vector *queues, uint64_t clock_offset_ns);
