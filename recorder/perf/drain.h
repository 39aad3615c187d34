/* Two rings for each CPU, and a thread that does nothing but empty them into a bounded queue, so that no
 * slow work of the recorder's can make them overflow. Side-band records have rings of their own: samples
 * cannot crowd them out, and each one wakes the thread, so that a file is heard of while it still exists. */
#pragma once

#include "base/error.h"
#include "recorder/perf/ring.h"

struct drain;

/* The rings belong to idle events on our own process, made from attr, so they outlast any watched task.
 * Where locked memory is short, *sample_bytes is halved until they fit; errnum is EPERM if none do. Close
 * the drain also after an error. */
MUST_CHECK struct error *drain_open(const struct perf_event_attr *attr, const id_vector *cpus,
                                    size_t *sample_bytes, struct drain **drain);
/* NULL is allowed. */
void drain_close(struct drain *drain);

/* Sends an event's records to a ring of the CPU at that index in cpus. False with errno. */
bool drain_connect(const struct drain *drain, int event_fd, size_t cpu_index, bool is_side_band);

/* Call it before drain_start if the sampled events have PERF_SAMPLE_STREAM_ID. All must, or none. */
void drain_expect_stream_ids(struct drain *drain);
MUST_CHECK struct error *drain_start(struct drain *drain, uint32_t stack_size);
/* Ends the thread, and empties the rings a last time, with no horizon. */
void drain_stop(struct drain *drain);

/* Readable when there is something to take. */
int drain_fd(const struct drain *drain);
/* Swaps the queue for the caller's, whose bytes are empty. The queue may hold no more than a newer horizon.
 * False, with no swap, if the rings have not been emptied since the last call. */
bool drain_take(struct drain *drain, struct queue *queue);
