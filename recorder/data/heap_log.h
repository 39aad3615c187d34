/* prec's end of the log of allocations: the shared segment, and a thread that empties it into a heap. */
#pragma once

#include "base/error.h"
#include "recorder/data/heap.h"

struct heap_log;

/* Appends the variable by which the library finds the log. for_bursts chooses the clock. */
MUST_CHECK struct error *heap_log_open(bool for_bursts, text_vector *environment, struct heap_log **log);
/* Call it once the command has been forked, since a child of several threads may do little before its exec.
 */
MUST_CHECK struct error *heap_log_start(struct heap_log *log);
/* Processes that live on log no more. NULL is allowed. */
void heap_log_close(struct heap_log *log);

/* The heap with all that had been logged by that time, for this thread alone until the unlocking. */
struct heap *heap_log_lock(struct heap_log *log, uint64_t time_ns);
void heap_log_unlock(struct heap_log *log);

/* A sentence on what the log has missed, or NULL. */
const char *heap_log_problem(struct heap_log *log);
