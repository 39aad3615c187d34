#include "format/reader.h"

#include <libdeflate.h>
#include <sys/param.h>

struct error *reader_open(struct reader *reader, const struct file_range *range)
{
    *reader = (struct reader){.inflater = libdeflate_alloc_decompressor()};
    if (!reader->inflater)
        memory_exhausted();
    TRY(ring_index_build(&reader->index, range));
    reader_seek(reader, 0);
    return NULL;
}

void reader_close(struct reader *reader)
{
    ring_index_free(&reader->index);
    scope_decoder_free(&reader->scope);
    buffer_free(&reader->segment);
    buffer_free(&reader->payload);
    libdeflate_free_decompressor(reader->inflater);
}

void reader_seek(struct reader *reader, size_t segment)
{
    scope_decoder_free(&reader->scope);
    buffer_free(&reader->segment);
    buffer_free(&reader->payload);
    reader->next_segment = segment;
    reader->in_segment = reader->finished = reader->lapped = false;
    reader->damaged_bytes = reader->index.damaged_bytes;
    reader->position = (struct ring_position){.crc = reader->index.header.crc};
}

static struct error *enter_segment(struct reader *reader)
{
    const struct ring_segment *segment = &reader->index.segments.items[reader->next_segment++];
    bool is_lapped;
    TRY(ring_index_read_whole(&reader->index, segment, &reader->segment, &is_lapped));
    reader->in_segment = !is_lapped;
    reader->lapped |= is_lapped;
    reader->position =
        (struct ring_position){segment->number, 0, reader->index.header.crc, segment->first_sequence - 1};
    scope_decoder_free(&reader->scope);
    return NULL;
}

/* Whether the bytes after the last whole block of an unsealed file are damage. In a wrapped file they may
 * just be left from an earlier lap. */
static bool tail_is_damaged(const struct reader *reader, size_t left)
{
    if (reader->index.live || !left)
        return false;
    CLEANUP(buffer_free) byte_buffer later_header = {0};
    buffer_fixed(&later_header, reader->position.segment, 4);
    buffer_fixed(&later_header, reader->position.sequence + 2, 8);
    return !reader->index.wrapped || memmem(reader->segment.items + reader->position.offset, left,
                                            later_header.items, later_header.count);
}

/* Where the chain of blocks ends, the next segment or the seal says whether it should have. */
static void leave_segment(struct reader *reader, bool at_bad_block)
{
    const struct ring_index *index = &reader->index;
    const struct ring_position *at = &reader->position;
    const size_t left = reader->segment.count - at->offset;
    bool is_damaged;
    if (reader->next_segment < index->segments.count) {
        const struct ring_segment *next = &index->segments.items[reader->next_segment];
        const bool skips_segments = next->number != at->segment + 1;
        reader->lapped |= skips_segments && index->range.was_live;
        is_damaged = next->first_sequence != at->sequence + 1 &&
                     (!skips_segments || (index->live && !index->range.was_live));
    } else if (index->seal.last_sequence >= at->sequence) {
        reader->finished = index->seal.last_sequence == at->sequence;
        is_damaged = !reader->finished;
    } else {
        is_damaged = tail_is_damaged(reader, left);
    }
    if (is_damaged || at_bad_block) {
        const uint64_t end = layout_segment_offset(&index->header, at->segment) + at->offset;
        const uint64_t cut_off = MIN(index->header.segment_bytes - at->offset,
                                     index->seal.file_bytes - MIN(end, index->seal.file_bytes));
        reader->damaged_bytes += MAX(MAX(left, cut_off), 1);
    }
    reader->in_segment = false;
}

static enum decoded decode_block(struct reader *reader, const struct block_header *header,
                                 const uint8_t *stored)
{
    if (header->raw_bytes > BLOCK_MOST_RAW_BYTES)
        return DECODED_BADLY;
    vector_reserve(&reader->payload, header->raw_bytes);
    if (libdeflate_zlib_decompress(reader->inflater, stored, header->stored_bytes, reader->payload.items,
                                   header->raw_bytes, NULL) != LIBDEFLATE_SUCCESS)
        return DECODED_BADLY;
    return scope_decode(&reader->scope, header->kind, reader->payload.items, header->raw_bytes);
}

static struct error *read_block(struct reader *reader, bool *found)
{
    struct ring_position *at = &reader->position;
    const uint8_t *block = reader->segment.items + at->offset;
    struct block_header header;
    if (!layout_decode_block(block, reader->segment.count - at->offset, at->crc, &header) ||
        header.segment != at->segment || header.sequence != at->sequence + 1) {
        leave_segment(reader, false);
        return NULL;
    }
    const bool is_known = header.kind == BLOCK_RUN || header.kind == BLOCK_DATA;
    const enum decoded result = is_known ? decode_block(reader, &header, block + BLOCK_HEADER_BYTES)
                                : header.flags & BLOCK_ESSENTIAL ? DECODED_TOO_NEW
                                                                 : DECODED;
    if (result == DECODED_TOO_NEW)
        return error_new("it holds data that this prec does not know, and cannot be read rightly without it. "
                         "Use a newer prec");
    if (result == DECODED_BADLY) {
        leave_segment(reader, true);
        return NULL;
    }
    *at = (struct ring_position){at->segment, at->offset + BLOCK_HEADER_BYTES + header.stored_bytes,
                                 header.crc, header.sequence};
    *found = is_known;
    return NULL;
}

struct error *reader_next(struct reader *reader, bool *found)
{
    for (*found = false; !*found;) {
        if (reader->in_segment)
            TRY(read_block(reader, found));
        else if (reader->next_segment < reader->index.segments.count)
            TRY(enter_segment(reader));
        else
            break;
    }
    return NULL;
}
