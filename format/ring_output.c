#include "format/ring_output.h"

#include "base/clock.h"
#include "base/file.h"
#include "format/reader.h"
#include "format/writer.h"

#include <errno.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* Larger segments repeat less and read faster; smaller ones evict less at a time. */
#define SMALL_SEGMENT_BYTES (2 * MIB)
#define LARGE_SEGMENT_BYTES (8 * MIB)
#define WANTED_SEGMENTS 128

static struct error *create(struct ring_output *ring, int fd, uint64_t ring_bytes)
{
    if (ring_bytes < RING_LEAST_BYTES || ring_bytes > RING_MOST_BYTES)
        return error_new("a ring-file holds from %s to %s", quantity_size(RING_LEAST_BYTES).text,
                         quantity_size(RING_MOST_BYTES).text);
    const uint64_t room = ring_bytes - RING_HEADER_BYTES;
    const uint64_t wanted_bytes =
        MIN(MAX(ring_bytes / WANTED_SEGMENTS, SMALL_SEGMENT_BYTES), LARGE_SEGMENT_BYTES);
    const uint64_t segments = MAX(RING_LEAST_SEGMENTS, howmany(room, wanted_bytes));
    ring->header = (struct ring_header){
        .major_version = RING_MAJOR_VERSION,
        .minor_version = RING_MINOR_VERSION,
        .header_bytes = RING_HEADER_BYTES,
        .segment_bytes = (uint32_t)(room / segments),
        .segment_count = (uint32_t)segments,
        .file_id = clock_ns(CLOCK_REALTIME),
    };
    CLEANUP(buffer_free) byte_buffer bytes = {0};
    layout_encode_header(&ring->header, &bytes);
    layout_encode_seal(&ring->header, &(struct ring_seal){0}, &bytes);
    const int failure = ftruncate(fd, 0) != 0 ? errno : file_write_at(fd, bytes.items, bytes.count, 0);
    ring->next.crc = ring->header.crc;
    ring->file_bytes = bytes.count;
    return failure ? error_system(failure, "cannot write it") : NULL;
}

static struct error *find_end(struct ring_output *ring, struct reader *reader)
{
    if (reader->index.segments.count)
        reader_seek(reader, reader->index.segments.count - 1);
    for (bool more = true; more;) {
        TRY(reader_next(reader, &more));
        if (more) {
            ring->earlier_run = reader->scope.run_number;
            ring->earlier_method = run_method(&reader->scope.run);
        }
    }
    if (reader->damaged_bytes)
        return error_new("it is damaged, and adding to it would hide that. Record to another file");
    ring->header = reader->index.header;
    ring->next = reader->position;
    return NULL;
}

static struct error *reopen(struct ring_output *ring, int fd, uint64_t file_bytes)
{
    struct reader reader;
    struct error *error = reader_open(&reader, &(struct file_range){.fd = fd, .size = file_bytes});
    if (!error)
        error = find_end(ring, &reader);
    reader_close(&reader);
    ring->file_bytes = file_bytes;
    return error;
}

struct error *ring_output_open(struct ring_output *ring, int fd, uint64_t ring_bytes, bool append)
{
    *ring = (struct ring_output){0};
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(errno, "cannot examine it");
    TRY(append && status.st_size ? reopen(ring, fd, (uint64_t)status.st_size) : create(ring, fd, ring_bytes));
    ring->spool = spool_start(fd);
    return ring->spool ? NULL : error_system(errno, "cannot start a thread to write it");
}

static void *compress_block(void *argument)
{
    struct sealing *sealing = argument;
    vector_resize(&sealing->bytes, BLOCK_HEADER_BYTES);
    payload_compress(&sealing->payload, &sealing->bytes);
    return NULL;
}

static void place_block(struct ring_output *ring)
{
    struct block_header *header = &ring->sealing.header;
    byte_buffer *block = &ring->sealing.bytes;
    header->stored_bytes = (uint32_t)(block->count - BLOCK_HEADER_BYTES);
    layout_encode_block(header, ring->next.crc, block->items);

    const uint64_t offset = layout_segment_offset(&ring->header, ring->next.segment) + ring->next.offset;
    ring->file_bytes = MAX(ring->file_bytes, offset + block->count);
    ring->next.offset += (uint32_t)block->count;
    ring->next.crc = header->crc;
    spool_write(ring->spool, offset, block);
}

static void settle(struct ring_output *ring)
{
    if (!ring->sealing.has_thread)
        return;
    pthread_join(ring->sealing.thread, NULL);
    ring->sealing.has_thread = false;
    place_block(ring);
}

bool ring_output_has_room(struct ring_output *ring, size_t bytes)
{
    if (ring->sealing.has_thread &&
        ring->next.offset + payload_bound(ring->sealing.header.raw_bytes) + BLOCK_HEADER_BYTES + bytes >
            ring->header.segment_bytes)
        settle(ring);
    return bytes <= ring->header.segment_bytes - ring->next.offset;
}

static void take_payload(struct ring_output *ring, enum block_kind kind, struct payload *payload)
{
    settle(ring);
    ring->sealing.header = (struct block_header){
        .raw_bytes = (uint32_t)payload->raw.count,
        .kind = (uint8_t)kind,
        .flags = BLOCK_ESSENTIAL,
        .segment = ring->next.segment,
        .sequence = ++ring->next.sequence,
    };
    const struct payload empty = ring->sealing.payload;
    ring->sealing.payload = *payload;
    *payload = empty;
}

void ring_output_block(struct ring_output *ring, enum block_kind kind, struct payload *payload)
{
    take_payload(ring, kind, payload);
    compress_block(&ring->sealing);
    place_block(ring);
}

void ring_output_block_later(struct ring_output *ring, enum block_kind kind, struct payload *payload)
{
    take_payload(ring, kind, payload);
    ring->sealing.has_thread =
        pthread_create(&ring->sealing.thread, NULL, compress_block, &ring->sealing) == 0;
    if (!ring->sealing.has_thread) {
        compress_block(&ring->sealing);
        place_block(ring);
    }
}

void ring_output_next_segment(struct ring_output *ring)
{
    settle(ring);
    spool_sync(ring->spool);
    ring->next.segment++;
    ring->next.offset = 0;
    ring->next.crc = ring->header.crc;
}

int ring_output_close(struct ring_output *ring, bool finished)
{
    settle(ring);
    payload_free(&ring->sealing.payload);
    if (finished) {
        byte_buffer seal = {0};
        layout_encode_seal(&ring->header, &(struct ring_seal){ring->next.sequence, ring->file_bytes}, &seal);
        spool_write(ring->spool, RING_SEAL_OFFSET, &seal);
    }
    spool_sync(ring->spool);
    return spool_finish(ring->spool);
}
