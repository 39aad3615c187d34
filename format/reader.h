/* Streams the whole blocks of a ring-file, oldest first, and accounts for what is not whole. The file may be
 * growing or wrapping meanwhile. Memory is bounded by a segment and a few blocks. */
#pragma once

#include "format/ring_index.h"
#include "format/scope_decoder.h"
#include "format/unpacker.h"

struct reader {
    struct ring_index index;
    struct scope_decoder scope; /* the block that reader_next has just read */

    /* Final once reader_next has found no more. */
    uint64_t damaged_bytes;
    bool finished, lapped;
    struct ring_position position;

    size_t next_segment;
    bool in_segment;
    size_t segment_bytes;
    struct unpacker *unpacker; /* NULL until the first read after a seek */
};

/* Messages do not name the file. Close the reader whatever the result; the descriptor stays the caller's. */
MUST_CHECK struct error *reader_open(struct reader *reader, const struct file_range *range);
void reader_close(struct reader *reader);

/* Starts again, at an entry of index.segments. Until the next read, no segment is held in memory. */
void reader_seek(struct reader *reader, size_t segment);

/* Damage is no error: the rest of that segment is passed over and counted. */
MUST_CHECK struct error *reader_next(struct reader *reader, bool *found);
