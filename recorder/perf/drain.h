/* Two rings for each CPU, and a thread that does nothing but empty them into a bounded backlog, so that no
 * slow work of the recorder's can make them overflow. Side-band records have rings of their own: samples
 * cannot crowd them out, and each one wakes the thread, so that a file is heard of while it still exists.
 *
 * Among hundreds of busy threads, an unprivileged thread waits up to a second for a CPU, and a ring with
 * stacks fills in a twentieth of that. So the drain then starts stand-ins, which wake at random times. Each
 * waits as long, but together they get a turn often enough. */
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
/* The caller is the thread that will take the records. ring_ms is how long a busy CPU takes to fill its ring.
 */
MUST_CHECK struct error *drain_start(struct drain *drain, uint32_t stack_size, uint64_t ring_ms);
/* Ends the threads, and empties the rings a last time, with no horizon. */
void drain_stop(struct drain *drain);

/* Readable when there is something to take. */
int drain_fd(const struct drain *drain);
/* As backlog_take. */
bool drain_take(struct drain *drain, queue_vector *queues);
