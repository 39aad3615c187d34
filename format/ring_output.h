/* Lays blocks into the segments of a ring-file. */
#pragma once

#include "format/payload.h"
#include "format/records.h"
#include "format/spool.h"

#include <pthread.h>

/* A block on its way to the spool. */
struct sealing {
    struct payload payload;
    struct block_header header;
    byte_buffer bytes;
    pthread_t thread;
    bool has_thread; /* which has the payload and the bytes until it is joined */
};

struct ring_output {
    struct ring_header header;
    struct ring_position next;
    uint64_t file_bytes;
    struct spool *spool;
    struct sealing sealing;
    /* When appending, these describe the last run that is already in the file. */
    uint32_t earlier_run;
    enum event_method earlier_method;
};

/* Empties the file, or with append carries on after its last block. */
MUST_CHECK struct error *ring_output_open(struct ring_output *ring, int fd, uint64_t ring_bytes, bool append);

/* Whether that many bytes are left in the segment. If not, next.offset is up to date. */
bool ring_output_has_room(struct ring_output *ring, size_t bytes);

/* Writes and empties the payload, which must fit. */
void ring_output_block(struct ring_output *ring, enum block_kind kind, struct payload *payload);

/* The same, but another thread compresses it while the caller goes on. It is written, and counted in
 * file_bytes, once another call here depends on it. The file is the same either way. */
void ring_output_block_later(struct ring_output *ring, enum block_kind kind, struct payload *payload);

void ring_output_next_segment(struct ring_output *ring);

/* Returns the errno of the first failed write, or 0. */
int ring_output_close(struct ring_output *ring, bool finished);
