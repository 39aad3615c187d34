/* Finds the segments of a ring-file and puts them in order. */
#pragma once

#include "format/layout.h"

/* A range of an open file: all of it, or a member of an archive. */
struct file_range {
    int fd;
    uint64_t start, size;
    bool may_grow; /* a whole file, which a recorder may have added to since it was measured */
    bool was_live; /* a copy that was made while a recorder was writing */
};

struct ring_segment {
    uint32_t number;
    uint64_t first_sequence;
};

struct ring_index {
    struct file_range range;
    struct ring_header header;
    struct ring_seal seal;
    bool live; /* a recorder holds the file, or did when it was copied */
    bool wrapped;
    VECTOR(struct ring_segment) segments; /* oldest first */
    uint64_t damaged_bytes;               /* of segments that should be there and are not */
};

/* Free the index whatever the result. */
MUST_CHECK struct error *ring_index_build(struct ring_index *index, const struct file_range *range);
void ring_index_free(struct ring_index *index);

/* Replaces bytes with up to most_bytes from the start of a segment. */
MUST_CHECK struct error *ring_index_read(const struct ring_index *index, uint32_t segment, size_t most_bytes,
                                         byte_buffer *bytes);

/* Reads a whole segment, and then its first header again. If that has changed, the recorder had begun to
 * overwrite the segment, and the bytes are not to be used. */
MUST_CHECK struct error *ring_index_read_whole(const struct ring_index *index,
                                               const struct ring_segment *segment, byte_buffer *bytes,
                                               bool *is_lapped);

/* Before the segment's first block. */
static inline struct ring_position ring_segment_start(const struct ring_index *index,
                                                      const struct ring_segment *segment)
{
    return (struct ring_position){segment->number, 0, index->header.crc, segment->first_sequence - 1};
}

/* After the block that is at this position. */
static inline struct ring_position ring_position_after(const struct ring_position *at,
                                                       const struct block_header *header)
{
    return (struct ring_position){at->segment, at->offset + BLOCK_HEADER_BYTES + header->stored_bytes,
                                  header->crc, header->sequence};
}
