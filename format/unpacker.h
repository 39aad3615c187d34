/* The first half of reading a ring-file: fetches its segments, follows their chains of blocks, inflates each
 * block and makes rows of its samples. Once a recording proves large, that runs ahead on a thread of its own.
 */
#pragma once

#include "format/ring_index.h"
#include "format/sample_rows.h"

/* Each segment gives a start, and unless that failed or was lapped, its blocks and then an end. */
enum unpacked_kind {
    UNPACKED_START,
    UNPACKED_BLOCK,
    UNPACKED_END,
};

struct unpacked {
    enum unpacked_kind kind;

    struct error *error; /* of a start; the caller takes it and leaves NULL */
    bool is_lapped;
    size_t segment_bytes;

    struct block_header header;
    bool is_inflated; /* false for a block of an unknown kind, and for a damaged one */
    byte_buffer payload;
    struct sample_rows rows; /* the caller may swap its vectors for others */

    bool
        has_later_block; /* after the end of a wrapped file's last segment, a later block's header was seen */
};

struct unpacker;

/* Starts at an entry of the index's segments. What the index owns must outlive the unpacker. */
struct unpacker *unpacker_new(const struct ring_index *index, size_t segment);
/* NULL is allowed. */
void unpacker_free(struct unpacker *unpacker);

/* The result lasts until the next call. There must be a next: the last segment has not yet ended. */
struct unpacked *unpacker_next(struct unpacker *unpacker);
