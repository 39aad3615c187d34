#include "recorder/import/stream.h"

#include "base/file.h"
#include "base/quantity.h"
#include "base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

/* Room for a few records of the largest size, 64 KiB. */
#define WINDOW_BYTES ((size_t)256 << 10)
#define PIPE_TIMEOUT_MS 1000
/* No writer uses a type above this, so a header that has one is not a header. */
#define MOST_RECORD_TYPE UINT16_MAX

static size_t window_size(const struct stream_window *window)
{
    return window->end - window->start;
}

static void window_make_room(struct stream_window *window)
{
    if (!window->bytes)
        window->bytes = memory_resize(NULL, WINDOW_BYTES, 1);
    memmove(window->bytes, window->bytes + window->start, window_size(window));
    *window = (struct stream_window){window->bytes, 0, window_size(window)};
}

static enum stream_result give_up(struct record_stream *stream, const char *cause)
{
    if (!stream->damage)
        stream->damage = text_format("%s at byte %s", cause,
                                     quantity_grouped(stream->offset - window_size(&stream->plain)).text);
    return STREAM_ENDED;
}

/* False if the window lacks a whole record, or if the stream is damaged. */
static bool take_record(struct record_stream *stream, struct stream_window *window,
                        struct stream_record *record)
{
    if (window_size(window) < sizeof record->header)
        return false;
    memcpy(&record->header, window->bytes + window->start, sizeof record->header);
    const struct perf_event_header header = record->header;
    if (header.size < sizeof header || !header.type || header.type > MOST_RECORD_TYPE) {
        give_up(stream, "it has a damaged record");
        return false;
    }
    if (window_size(window) < header.size)
        return false;
    record->bytes = cursor_over(window->bytes + window->start, header.size);
    record->offset = window == &stream->plain && stream->is_seekable ? stream->offset - window_size(window)
                                                                     : STREAM_NO_OFFSET;
    window->start += header.size;
    return true;
}

/* All of a file's compressed records make up one zstd stream, so a record may begin in one and end in the
 * next. */
static void unpack(struct record_stream *stream)
{
    if (!stream->zstd && !(stream->zstd = ZSTD_createDStream()))
        abort();
    window_make_room(&stream->unpacked);
    ZSTD_outBuffer out = {stream->unpacked.bytes, WINDOW_BYTES, stream->unpacked.end};
    if (ZSTD_isError(ZSTD_decompressStream(stream->zstd, &out, &stream->packed)))
        give_up(stream, "it has compressed data that zstd cannot unpack, ending");
    stream->unpacked.end = out.pos;
    stream->may_unpack_more = stream->packed.pos < stream->packed.size || out.pos == out.size;
}

static void start_unpacking(struct record_stream *stream, const struct stream_record *record)
{
    struct cursor body = stream_record_body(record);
    const uint64_t size = record->header.type == TOOL_RECORD_COMPRESSED ? body.left : cursor_u64(&body);
    stream->packed = (ZSTD_inBuffer){cursor_bytes(&body, size), (size_t)size, 0};
    stream->may_unpack_more = !stream->skips_compressed;
    if (body.failed)
        give_up(stream, "it has a damaged compressed record, ending");
}

/* Two kinds of record are followed by bytes that their size leaves out. */
static uint64_t payload_size(const struct stream_record *record)
{
    struct cursor body = stream_record_body(record);
    if (record->header.type == TOOL_RECORD_AUX_TRACE)
        return cursor_u64(&body);
    if (record->header.type == TOOL_RECORD_TRACING_DATA)
        return ((uint64_t)cursor_u32(&body) + 7) / 8 * 8;
    return 0;
}

static enum stream_result finish(struct record_stream *stream)
{
    const bool is_short = stream->end != STREAM_NO_END && stream->offset < stream->end;
    if (is_short || stream->payload_left || window_size(&stream->plain) || window_size(&stream->unpacked))
        return give_up(stream, "it is cut short");
    return STREAM_ENDED;
}

/* STREAM_RECORD means that it is worth looking for a record again. */
static enum stream_result read_more(struct record_stream *stream)
{
    struct stream_window *plain = &stream->plain;
    window_make_room(plain);
    const uint64_t left = stream->end - stream->offset;
    const size_t room = left < WINDOW_BYTES - plain->end ? (size_t)left : WINDOW_BYTES - plain->end;
    if (!stream->is_seekable && poll(&(struct pollfd){stream->fd, POLLIN, 0}, 1, PIPE_TIMEOUT_MS) == 0)
        return STREAM_WAITING;
    const ssize_t size = stream->is_seekable
                             ? file_read_at(stream->fd, plain->bytes + plain->end, room, stream->offset)
                             : read(stream->fd, plain->bytes + plain->end, room);
    if (size < 0 && (errno == EINTR || errno == EAGAIN))
        return STREAM_WAITING;
    if (size < 0) {
        AUTO_FREE char *cause = text_format("it cannot be read (%s)", strerror(errno));
        return give_up(stream, cause);
    }
    plain->end += (size_t)size;
    stream->offset += (uint64_t)size;
    return size ? STREAM_RECORD : finish(stream);
}

static void drop_payload(struct record_stream *stream)
{
    const size_t held = window_size(&stream->plain);
    const size_t dropped = stream->payload_left < held ? (size_t)stream->payload_left : held;
    stream->plain.start += dropped;
    stream->payload_left -= dropped;
}

enum stream_result record_stream_next(struct record_stream *stream, struct stream_record *record)
{
    while (!stream->damage) {
        if (take_record(stream, &stream->unpacked, record))
            return STREAM_RECORD;
        if (stream->may_unpack_more) {
            unpack(stream);
            continue;
        }
        drop_payload(stream);
        if (!take_record(stream, &stream->plain, record)) {
            const enum stream_result result = stream->damage ? STREAM_ENDED : read_more(stream);
            if (result != STREAM_RECORD)
                return result;
        } else if (record->header.type == TOOL_RECORD_COMPRESSED ||
                   record->header.type == TOOL_RECORD_COMPRESSED_ALIGNED) {
            start_unpacking(stream, record);
        } else {
            stream->payload_left = payload_size(record);
            return STREAM_RECORD;
        }
    }
    return STREAM_ENDED;
}

void record_stream_free(struct record_stream *stream)
{
    free(stream->damage);
    free(stream->plain.bytes);
    free(stream->unpacked.bytes);
    ZSTD_freeDStream(stream->zstd);
}
