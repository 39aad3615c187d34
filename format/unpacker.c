#include "format/unpacker.h"

#include "base/parallel.h"
#include "base/quantity.h"

#include <libdeflate.h>
#include <pthread.h>

#define QUEUE_LENGTH 8
/* Less than this is read in a few milliseconds, which a thread would not repay. */
#define THREAD_AFTER_BYTES (512 * KIB)

struct unpacker {
    /* These belong to the thread, while there is one. */
    struct ring_index index;
    size_t next_segment;
    bool in_segment;
    struct ring_position position;
    uint32_t nodes_sampled;
    uint64_t inflated_bytes;
    byte_buffer segment;
    struct libdeflate_decompressor *inflater;

    bool has_tried_thread, has_thread;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool is_stopping;
    uint64_t made, given; /* counts of items; the caller still has the last that it was given */
    struct unpacked queue[QUEUE_LENGTH];
};

struct unpacker *unpacker_new(const struct ring_index *index, size_t segment)
{
    struct unpacker *unpacker = memory_new(1, sizeof *unpacker);
    unpacker->index = *index;
    unpacker->next_segment = segment;
    unpacker->inflater = libdeflate_alloc_decompressor();
    if (!unpacker->inflater)
        memory_exhausted();
    pthread_mutex_init(&unpacker->lock, NULL);
    pthread_cond_init(&unpacker->changed, NULL);
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    if (unpacker->has_thread) {
        pthread_mutex_lock(&unpacker->lock);
        unpacker->is_stopping = true;
        pthread_cond_signal(&unpacker->changed);
        pthread_mutex_unlock(&unpacker->lock);
        pthread_join(unpacker->thread, NULL);
    }
    for (struct unpacked *item = unpacker->queue; item < unpacker->queue + QUEUE_LENGTH; item++) {
        error_free(item->error);
        buffer_free(&item->payload);
        sample_rows_free(&item->rows);
    }
    buffer_free(&unpacker->segment);
    libdeflate_free_decompressor(unpacker->inflater);
    pthread_cond_destroy(&unpacker->changed);
    free(unpacker);
}

static void start_segment(struct unpacker *unpacker, struct unpacked *item)
{
    const struct ring_segment *segment = &unpacker->index.segments.items[unpacker->next_segment++];
    item->kind = UNPACKED_START;
    item->error = ring_index_read_whole(&unpacker->index, segment, &unpacker->segment, &item->is_lapped);
    item->segment_bytes = unpacker->segment.count;
    unpacker->in_segment = !item->error && !item->is_lapped;
    unpacker->position = ring_segment_start(&unpacker->index, segment);
    unpacker->nodes_sampled = 0;
}

static void end_segment(struct unpacker *unpacker, struct unpacked *item)
{
    const struct ring_position *at = &unpacker->position;
    CLEANUP(buffer_free) byte_buffer later_header = {0};
    buffer_fixed(&later_header, at->segment, 4);
    buffer_fixed(&later_header, at->sequence + 2, 8);
    item->kind = UNPACKED_END;
    item->has_later_block = unpacker->index.wrapped &&
                            unpacker->next_segment == unpacker->index.segments.count &&
                            memmem(unpacker->segment.items + at->offset, unpacker->segment.count - at->offset,
                                   later_header.items, later_header.count);
    unpacker->in_segment = false;
}

static bool inflate_block(struct unpacker *unpacker, struct unpacked *item, const uint8_t *stored)
{
    const struct block_header *header = &item->header;
    if ((header->kind != BLOCK_RUN && header->kind != BLOCK_DATA) || header->raw_bytes > BLOCK_MOST_RAW_BYTES)
        return false;
    vector_reserve(&item->payload, header->raw_bytes);
    item->payload.count = header->raw_bytes;
    if (libdeflate_zlib_decompress(unpacker->inflater, stored, header->stored_bytes, item->payload.items,
                                   header->raw_bytes, NULL) != LIBDEFLATE_SUCCESS)
        return false;
    unpacker->inflated_bytes += header->raw_bytes;
    if (header->kind == BLOCK_RUN)
        unpacker->nodes_sampled = 0;
    sample_rows_decode(&item->rows, cursor_over(item->payload.items, item->payload.count),
                       &unpacker->nodes_sampled);
    return true;
}

static void unpack(struct unpacker *unpacker, struct unpacked *item)
{
    if (!unpacker->in_segment) {
        start_segment(unpacker, item);
        return;
    }
    struct ring_position *at = &unpacker->position;
    const uint8_t *block = unpacker->segment.items + at->offset;
    if (!layout_decode_block(block, unpacker->segment.count - at->offset, at->crc, &item->header) ||
        item->header.segment != at->segment || item->header.sequence != at->sequence + 1) {
        end_segment(unpacker, item);
        return;
    }
    item->kind = UNPACKED_BLOCK;
    item->is_inflated = inflate_block(unpacker, item, block + BLOCK_HEADER_BYTES);
    *at = ring_position_after(at, &item->header);
}

/* Only one of the two threads can be waiting, so they share a condition. */
static void *unpack_ahead(void *context)
{
    struct unpacker *unpacker = context;
    pthread_mutex_lock(&unpacker->lock);
    while (!unpacker->is_stopping &&
           (unpacker->in_segment || unpacker->next_segment < unpacker->index.segments.count)) {
        if (unpacker->made - unpacker->given == QUEUE_LENGTH - 1) {
            pthread_cond_wait(&unpacker->changed, &unpacker->lock);
            continue;
        }
        struct unpacked *item = &unpacker->queue[unpacker->made % QUEUE_LENGTH];
        pthread_mutex_unlock(&unpacker->lock);
        unpack(unpacker, item);
        pthread_mutex_lock(&unpacker->lock);
        unpacker->made++;
        pthread_cond_signal(&unpacker->changed);
    }
    pthread_mutex_unlock(&unpacker->lock);
    return NULL;
}

struct unpacked *unpacker_next(struct unpacker *unpacker)
{
    if (!unpacker->has_tried_thread && unpacker->inflated_bytes >= THREAD_AFTER_BYTES) {
        unpacker->has_tried_thread = true;
        unpacker->has_thread =
            parallel_cpu_count() > 1 && pthread_create(&unpacker->thread, NULL, unpack_ahead, unpacker) == 0;
    }
    if (!unpacker->has_thread) {
        unpack(unpacker, unpacker->queue);
        return unpacker->queue;
    }
    pthread_mutex_lock(&unpacker->lock);
    while (unpacker->made == unpacker->given)
        pthread_cond_wait(&unpacker->changed, &unpacker->lock);
    struct unpacked *item = &unpacker->queue[unpacker->given++ % QUEUE_LENGTH];
    /* Waking it for several items at once saves most of the wake-ups. */
    if (unpacker->made - unpacker->given <= QUEUE_LENGTH / 2)
        pthread_cond_signal(&unpacker->changed);
    pthread_mutex_unlock(&unpacker->lock);
    return item;
}
