#include "format/payload.h"

#include <zlib.h>

/* A column shorter than this saves less than a Huffman table of its own would cost. */
#define LEAST_BYTES_BETWEEN_BREAKS 128

static void add_break(struct payload *payload, size_t at)
{
    if (at >= (payload->breaks.count ? *vector_last(&payload->breaks) : 0) + LEAST_BYTES_BETWEEN_BREAKS)
        vector_push(&payload->breaks, at);
}

void payload_add_records(struct payload *payload, enum section section, byte_buffer *records)
{
    if (!records->count)
        return;
    /* A reader that skips the processes or the objects shows less, but nothing wrong. */
    buffer_varint(&payload->raw, 2U * section + (section != SECTION_PROCESSES && section != SECTION_OBJECTS));
    buffer_blob(&payload->raw, records->items, records->count);
    add_break(payload, payload->raw.count);
    records->count = 0;
}

void payload_add_columns(struct payload *payload, enum section section, size_t rows, struct column *columns,
                         size_t count)
{
    if (!rows)
        return;
    CLEANUP(buffer_free) byte_buffer body = {0};
    size_t ends[SAMPLE_COLUMNS];
    buffer_varint(&body, rows);
    for (size_t i = 0; i < count; i++) {
        /* The first column is stored in full, so a small block cannot claim a huge number of rows. */
        buffer_blob(&body, columns[i].bytes.items, i ? columns[i].needed_bytes : columns[i].bytes.count);
        ends[i] = body.count;
        columns[i].bytes.count = columns[i].needed_bytes = 0;
    }
    buffer_varint(&payload->raw, 2U * section + 1);
    buffer_blob(&payload->raw, body.items, body.count);
    for (size_t i = 0; i < count; i++)
        add_break(payload, payload->raw.count - body.count + ends[i]);
}

size_t payload_bound(size_t content_bytes)
{
    return content_bytes + content_bytes / 256 + 512;
}

void payload_compress(struct payload *payload, byte_buffer *out)
{
    z_stream stream = {.next_in = payload->raw.items};
    if (deflateInit2(&stream, 4, Z_DEFLATED, MAX_WBITS, 8, Z_FILTERED) != Z_OK)
        memory_exhausted();
    const size_t room = payload_bound(payload->raw.count);
    vector_reserve(out, out->count + room);
    stream.next_out = out->items + out->count;
    stream.avail_out = (uInt)room;
    vector_each(at, &payload->breaks) {
        stream.avail_in = (uInt)(*at - stream.total_in);
        deflate(&stream, Z_BLOCK);
    }
    stream.avail_in = (uInt)(payload->raw.count - stream.total_in);
    if (deflate(&stream, Z_FINISH) != Z_STREAM_END)
        memory_exhausted();
    out->count += stream.total_out;
    deflateEnd(&stream);
    payload->raw.count = payload->breaks.count = 0;
}

void payload_free(struct payload *payload)
{
    buffer_free(&payload->raw);
    vector_free(&payload->breaks);
}
