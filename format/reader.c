#include "format/reader.h"

#include <sys/param.h>

struct error *reader_open(struct reader *reader, const struct file_range *range)
{
    *reader = (struct reader){0};
    TRY(ring_index_build(&reader->index, range));
    reader_seek(reader, 0);
    return NULL;
}

void reader_close(struct reader *reader)
{
    unpacker_free(reader->unpacker);
    ring_index_free(&reader->index);
    scope_decoder_free(&reader->scope);
}

void reader_seek(struct reader *reader, size_t segment)
{
    scope_decoder_free(&reader->scope);
    unpacker_free(reader->unpacker);
    reader->unpacker = NULL;
    reader->next_segment = segment;
    reader->in_segment = reader->finished = reader->lapped = false;
    reader->damaged_bytes = reader->index.damaged_bytes;
    reader->position = (struct ring_position){.crc = reader->index.header.crc};
}

static struct error *enter_segment(struct reader *reader)
{
    if (!reader->unpacker)
        reader->unpacker = unpacker_new(&reader->index, reader->next_segment);
    const struct ring_segment *segment = &reader->index.segments.items[reader->next_segment++];
    /* What follows a bad block is passed over. */
    struct unpacked *start;
    do
        start = unpacker_next(reader->unpacker);
    while (start->kind != UNPACKED_START);
    struct error *error = start->error;
    start->error = NULL;
    TRY(error);
    reader->segment_bytes = start->segment_bytes;
    reader->in_segment = !start->is_lapped;
    reader->lapped |= start->is_lapped;
    reader->position = ring_segment_start(&reader->index, segment);
    scope_decoder_reset(&reader->scope);
    return NULL;
}

/* Where the chain of blocks ends, the next segment or the seal says whether it should have. The last item
 * is that end, or a bad block. */
static void leave_segment(struct reader *reader, const struct unpacked *last)
{
    const struct ring_index *index = &reader->index;
    const struct ring_position *at = &reader->position;
    const size_t left = reader->segment_bytes - at->offset;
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
        /* In a wrapped file, the bytes after the last whole block may just be left from an earlier lap. */
        is_damaged = !index->live && left && (!index->wrapped || last->has_later_block);
    }
    if (is_damaged || last->kind == UNPACKED_BLOCK) {
        const uint64_t end = layout_segment_offset(&index->header, at->segment) + at->offset;
        const uint64_t cut_off = MIN(index->header.segment_bytes - at->offset,
                                     index->seal.file_bytes - MIN(end, index->seal.file_bytes));
        reader->damaged_bytes += MAX(MAX(left, cut_off), 1);
    }
    reader->in_segment = false;
}

static enum decoded decode_block(struct reader *reader, struct unpacked *block, bool *is_known)
{
    const struct block_header *header = &block->header;
    *is_known = header->kind == BLOCK_RUN || header->kind == BLOCK_DATA;
    if (!*is_known)
        return header->flags & BLOCK_ESSENTIAL ? DECODED_TOO_NEW : DECODED;
    return block->is_inflated
               ? scope_decode(&reader->scope, header->kind,
                              cursor_over(block->payload.items, block->payload.count), &block->rows)
               : DECODED_BADLY;
}

static struct error *read_block(struct reader *reader, bool *found)
{
    struct unpacked *item = unpacker_next(reader->unpacker);
    bool is_known = false;
    const enum decoded result =
        item->kind == UNPACKED_END ? DECODED_BADLY : decode_block(reader, item, &is_known);
    if (result == DECODED_TOO_NEW)
        return error_new("it holds data that this prec does not know, and cannot be read rightly without it. "
                         "Use a newer prec");
    if (result == DECODED_BADLY) {
        leave_segment(reader, item);
        return NULL;
    }
    reader->position = ring_position_after(&reader->position, &item->header);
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
