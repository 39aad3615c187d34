/* Cuts the data of a perf.data file into records. It unpacks compressed records and steps over the payloads
 * that follow some others. Its memory is fixed, so the input may be of any size, or a pipe. */
#pragma once

#include "base/cursor.h"

#include <linux/perf_event.h>
#include <zstd.h>

#define STREAM_NO_END UINT64_MAX
#define STREAM_NO_OFFSET UINT64_MAX

/* The types of the records that perf writes itself. The kernel's are all lower. */
enum tool_record {
    TOOL_RECORD_ATTR = 64,
    TOOL_RECORD_EVENT_TYPE = 65,
    TOOL_RECORD_TRACING_DATA = 66,
    TOOL_RECORD_BUILD_ID = 67,
    TOOL_RECORD_FINISHED_ROUND = 68,
    TOOL_RECORD_AUX_TRACE = 71,
    TOOL_RECORD_STAT = 76,
    TOOL_RECORD_EVENT_UPDATE = 78,
    TOOL_RECORD_FEATURE = 80,
    TOOL_RECORD_COMPRESSED = 81,
    TOOL_RECORD_COMPRESSED_ALIGNED = 83,
    TOOL_RECORD_LAST_KNOWN = 86,
};

/* Bytes that have been read or unpacked, of which those from start on are still to be used. */
struct stream_window {
    uint8_t *bytes;
    size_t start, end;
};

/* Fill in the first part, and leave the rest zero. */
struct record_stream {
    int fd; /* stays the caller's */
    bool is_seekable;
    bool skips_compressed;
    uint64_t offset, end; /* of the bytes that are yet to be read; end may be STREAM_NO_END */

    char *damage; /* why the stream ended early; else NULL */
    struct stream_window plain, unpacked;
    uint64_t payload_left;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer packed;
    bool may_unpack_more;
};

/* Valid until the stream's next record is asked for. */
struct stream_record {
    struct perf_event_header header;
    struct cursor bytes; /* with the header; not aligned */
    uint64_t offset;     /* where it can be read again, or STREAM_NO_OFFSET */
};

enum stream_result {
    STREAM_RECORD,
    STREAM_WAITING, /* a pipe has been silent for a second */
    STREAM_ENDED,
};

enum stream_result record_stream_next(struct record_stream *stream, struct stream_record *record);
void record_stream_free(struct record_stream *stream);

static inline struct cursor stream_record_body(const struct stream_record *record)
{
    struct cursor body = record->bytes;
    cursor_bytes(&body, sizeof record->header);
    return body;
}
