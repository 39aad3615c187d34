#include "format/ring_index.h"

#include "base/file.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>

static struct error *read_range(const struct file_range *range, uint64_t offset, size_t size,
                                byte_buffer *bytes)
{
    size = offset < range->size ? (size_t)MIN(size, range->size - offset) : 0;
    vector_reserve(bytes, size);
    const ssize_t got = file_read_at(range->fd, bytes->items, size, range->start + offset);
    bytes->count = got < 0 ? 0 : (size_t)got;
    return got < 0 ? error_system(errno, "cannot read it") : NULL;
}

struct error *ring_index_read(const struct ring_index *index, uint32_t segment, size_t most_bytes,
                              byte_buffer *bytes)
{
    return read_range(&index->range, layout_segment_offset(&index->header, segment),
                      MIN(most_bytes, index->header.segment_bytes), bytes);
}

static bool is_of_slot(const struct ring_index *index, const struct block_header *first, uint32_t slot)
{
    return first->segment % index->header.segment_count == slot &&
           first->stored_bytes <= index->header.segment_bytes;
}

static struct error *examine_slot(struct ring_index *index, uint32_t slot, byte_buffer *bytes)
{
    struct block_header first;
    TRY(ring_index_read(index, slot, BLOCK_HEADER_BYTES, bytes));
    if (!layout_peek_block(bytes->items, bytes->count, &first) || !is_of_slot(index, &first, slot))
        return NULL;
    TRY(ring_index_read(index, slot, BLOCK_HEADER_BYTES + (size_t)first.stored_bytes, bytes));
    if (layout_decode_block(bytes->items, bytes->count, index->header.crc, &first) &&
        is_of_slot(index, &first, slot))
        vector_push(&index->segments, (struct ring_segment){first.segment, first.sequence});
    return NULL;
}

static int compare_segments(const void *left, const void *right)
{
    return ORDER(((const struct ring_segment *)left)->number, ((const struct ring_segment *)right)->number);
}

/* Drops segments from an earlier lap, and counts the bytes of the slots that hold nothing of this one. */
static void settle_lap(struct ring_index *index)
{
    const struct ring_header *header = &index->header;
    assert(header->segment_count);
    const uint64_t begun = index->segments.count ? (uint64_t)vector_last(&index->segments)->number + 1 : 0;
    const uint64_t oldest = begun - MIN(begun, header->segment_count);
    index->wrapped = oldest > 0;

    const uint64_t full_slots = index->wrapped ? header->segment_count - 1 : begun ? begun - 1 : 0;
    const uint64_t least_bytes = header->header_bytes + full_slots * header->segment_bytes;
    const uint64_t file_bytes =
        MAX(MAX(index->range.size, index->seal.file_bytes), least_bytes + index->wrapped);
    uint64_t missing_bytes = file_bytes - header->header_bytes;
    size_t kept = 0;
    vector_each(segment, &index->segments) {
        if (segment->number < oldest)
            continue;
        missing_bytes -=
            MIN(header->segment_bytes, file_bytes - layout_segment_offset(header, segment->number));
        index->segments.items[kept++] = *segment;
    }
    index->segments.count = kept;
    /* Under a recorder, a slot can be caught between laps. Gaps between segments still show in the sequence.
     */
    index->damaged_bytes = index->live ? 0 : missing_bytes;
}

struct error *ring_index_build(struct ring_index *index, const struct file_range *range)
{
    struct flock lock = {.l_type = F_RDLCK};
    *index = (struct ring_index){.range = *range};
    index->live = range->was_live || (fcntl(range->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK);

    CLEANUP(buffer_free) byte_buffer bytes = {0};
    TRY(read_range(range, 0, RING_HEADER_BYTES, &bytes));
    TRY(layout_decode_header(bytes.items, bytes.count, &index->header, &index->seal));
    /* The recorder may have finished since the file was measured, so it is measured again after the seal was
     * read. */
    struct stat file;
    if (range->may_grow && fstat(range->fd, &file) == 0)
        index->range.size = (uint64_t)file.st_size;
    for (uint32_t slot = 0; slot < index->header.segment_count &&
                            layout_segment_offset(&index->header, slot) < index->range.size;
         slot++)
        TRY(examine_slot(index, slot, &bytes));
    vector_sort(&index->segments, compare_segments);
    settle_lap(index);
    return NULL;
}

struct error *ring_index_read_whole(const struct ring_index *index, const struct ring_segment *segment,
                                    byte_buffer *bytes, bool *is_lapped)
{
    CLEANUP(buffer_free) byte_buffer header = {0};
    TRY(ring_index_read(index, segment->number, SIZE_MAX, bytes));
    TRY(ring_index_read(index, segment->number, BLOCK_HEADER_BYTES, &header));
    struct block_header first;
    *is_lapped = !layout_peek_block(header.items, header.count, &first) || first.segment != segment->number ||
                 first.sequence != segment->first_sequence;
    return NULL;
}

void ring_index_free(struct ring_index *index)
{
    vector_free(&index->segments);
}
