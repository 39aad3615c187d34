/* Lays blocks into the segments of a ring-file. */
#pragma once

#include "format/payload.h"
#include "format/records.h"
#include "format/spool.h"

struct ring_output {
    struct ring_header header;
    struct ring_position next;
    uint64_t file_bytes;
    struct spool *spool;
    /* Of the last run that an appended file already holds. */
    uint32_t earlier_run;
    enum event_method earlier_method;
};

/* Empties the file, or with append carries on after its last block. */
MUST_CHECK struct error *ring_output_open(struct ring_output *ring, int fd, uint64_t ring_bytes, bool append);

/* What is left of the segment. */
size_t ring_output_room(const struct ring_output *ring);

/* Writes and empties the payload, which must fit. */
void ring_output_block(struct ring_output *ring, enum block_kind kind, struct payload *payload);

void ring_output_next_segment(struct ring_output *ring);

/* Returns the errno of the first failed write, or 0. */
int ring_output_close(struct ring_output *ring, bool finished);
