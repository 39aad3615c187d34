/* Copies records out of one of the kernel's rings into a queue of our own. */
#pragma once

#include "base/buffer.h"

#include <linux/perf_event.h>
#include <stdbool.h>

/* What every event must ask for, with sample_id_all, so that any record's time is at a known place. */
#define RING_SAMPLE_TYPE (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

struct ring {
    struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size; /* a power of two */
    uint32_t cpu;
    bool is_side_band;   /* it has maps, names, forks and exits, and no samples */
    uint32_t stack_size; /* sample_stack_user */
    bool has_stream_ids; /* its events also ask for PERF_SAMPLE_STREAM_ID */
};

/* In a queue, this comes before each record. */
struct queued {
    uint64_t time_ns;
    uint32_t cpu;
    uint16_t size; /* of the record, less the part of a stack copy that the kernel did not fill */
    uint8_t is_side_band;
    uint8_t left_out; /* how many other samples this one stands for, since they were thinned away */
};

struct queue {
    byte_buffer bytes;
    uint64_t horizon_ns; /* whatever a record before this time depends on is in the queue, or was */
    uint64_t dropped_samples, dropped_side_band;
    uint64_t thinned_bytes; /* about how much more it would hold if no sample had been thinned away */
};

typedef VECTOR(struct queue) queue_vector;

void queue_vector_free(queue_vector *queues);

#define RING_MOST_THINNING 256

struct queue_room {
    size_t whole_bytes;     /* what all queues together may hold before samples are thinned */
    size_t elsewhere_bytes; /* what the other queues hold */
    size_t least_thinning;  /* above 1, at most one sample in this many is kept, however much room there is */
};

struct drained {
    size_t bytes;        /* that the ring held */
    int64_t task_growth; /* forks less exits */
};

/* Empties the ring. Several threads may do so at once, into different queues: each copies the records and
 * then tries to move the ring's tail, and one that comes second throws its copy away.
 *
 * From whole_bytes on, one sample in 2 is kept, and ever fewer as the queues near twice that size. There,
 * samples are dropped and counted; side-band records get a little more room.
 *
 * The kernel announces a loss only with the next record that fits, so a side-band ring that may have
 * overflowed gets a PERF_RECORD_LOST of 0 records at its last record's time, and another at the queue's
 * horizon. */
struct drained ring_drain(const struct ring *ring, struct queue *queue, struct queue_room room);
