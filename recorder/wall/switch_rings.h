/* The kernel's records of context switches: their events, one ring for each CPU, and reading all the rings in
 * time order. An ordinary user may have these for their own threads. They carry no stack. */
#pragma once

#include "recorder/events/event.h"
#include "recorder/perf/ring.h"
#include "recorder/wall/change.h"

/* The next record of a ring, while the rings are being merged. */
struct switch_cursor {
    uint64_t time_ns;
    const struct ring *ring;
    uint64_t position, end;
};

/* All zero is closed. */
struct switch_rings {
    VECTOR(struct ring) rings;
    id_vector ring_fds, event_fds;
    struct perf_event_attr attr;
    uint64_t clock_offset_ns;
    VECTOR(struct switch_cursor) heap;
};

/* Maps a ring for each CPU, smaller where locked memory is short. Close it also after an error. */
MUST_CHECK struct error *switch_rings_open(struct switch_rings *rings, const id_vector *cpus,
                                           bool starts_at_exec);
void switch_rings_close(struct switch_rings *rings);

/* Records the switches of a thread and its future children, or of a CPU or cgroup, in the ring at that index.
 * A thread that has gone is no error. */
MUST_CHECK struct error *switch_rings_watch(struct switch_rings *rings, struct event_target on,
                                            size_t cpu_index);

typedef void switch_receiver(void *context, uint64_t time_ns, struct task_id task, enum change_kind kind);

/* Hands over the switches from before the horizon, oldest first. The horizon must have passed already.
 * Returns false if a ring was full, so that some may have been lost. */
bool switch_rings_read(struct switch_rings *rings, uint64_t horizon_ns, switch_receiver *receive,
                       void *context);
