#include "recorder/perf/ring.h"

#include <limits.h>

#define WORD sizeof(uint64_t)
/* A sample starts with header, identifier, ip and task; any other record ends in time, perhaps a stream id,
 * and identifier. */
#define SAMPLE_TIME_OFFSET (4 * WORD)
#define TIME_FROM_END (2 * WORD)
#define LARGEST_SIDE_BAND_BYTES (PATH_MAX + 128)

static uint64_t word_at(const struct ring *ring, uint64_t position)
{
    uint64_t word;
    memcpy(&word, ring->data + (position & (ring->size - 1)), WORD);
    return word;
}

static void copy_out(const struct ring *ring, uint64_t position, size_t size, byte_buffer *to)
{
    const size_t start = (size_t)(position & (ring->size - 1));
    const size_t first = size < ring->size - start ? size : ring->size - start;
    buffer_bytes(to, ring->data + start, first);
    if (first < size)
        buffer_bytes(to, ring->data, size - first);
}

/* A sample with a stack ends in the size asked for, that many bytes, and how many of them are valid. */
static size_t unfilled_bytes(const struct ring *ring, uint64_t position, size_t size)
{
    const size_t stack = ring->stack_size;
    if (!stack || size < SAMPLE_TIME_OFFSET + 3 * WORD + stack ||
        word_at(ring, position + size - 2 * WORD - stack) != stack)
        return 0;
    const uint64_t filled = word_at(ring, position + size - WORD);
    return filled < stack ? (stack - (size_t)filled) / WORD * WORD : 0;
}

static void queue_record(const struct ring *ring, uint64_t position, struct perf_event_header header,
                         uint64_t time_ns, struct queue *queue)
{
    const size_t unfilled =
        header.type == PERF_RECORD_SAMPLE ? unfilled_bytes(ring, position, header.size) : 0;
    const struct queued queued = {time_ns, ring->cpu, (uint16_t)(header.size - unfilled), ring->is_side_band};
    buffer_bytes(&queue->bytes, &queued, sizeof queued);
    copy_out(ring, position, unfilled ? queued.size - WORD : queued.size, &queue->bytes);
    if (unfilled)
        copy_out(ring, position + header.size - WORD, WORD, &queue->bytes);
}

static void queue_doubt(const struct ring *ring, uint64_t time_ns, struct queue *queue)
{
    const struct {
        struct queued queued;
        struct perf_event_header header;
        uint64_t id, lost;
    } doubt = {{time_ns, ring->cpu, 3 * WORD, true}, {.type = PERF_RECORD_LOST, .size = 3 * WORD}, 0, 0};
    buffer_bytes(&queue->bytes, &doubt, sizeof doubt);
}

bool ring_drain(const struct ring *ring, struct queue *queue, size_t most_bytes)
{
    const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
    uint64_t position = ring->control->data_tail, time_ns = 0;
    /* A 32-bit kernel's head wraps at 4 GiB, and some kernels' heads briefly step back. */
    const size_t held = (uint32_t)(head - position);
    if (!held || held > ring->size || position % WORD)
        return false;
    uint64_t *dropped = ring->is_side_band ? &queue->dropped_side_band : &queue->dropped_samples;
    const size_t time_from_end = TIME_FROM_END + (ring->has_stream_ids ? WORD : 0);
    for (size_t left = held; left;) {
        struct perf_event_header header;
        memcpy(&header, ring->data + (position & (ring->size - 1)), sizeof header);
        const bool is_sample = header.type == PERF_RECORD_SAMPLE;
        if (header.size > left || header.size % WORD ||
            header.size < (is_sample ? SAMPLE_TIME_OFFSET + WORD : 3 * WORD)) {
            ++*dropped;
            break;
        }
        time_ns = word_at(ring, position + (is_sample ? SAMPLE_TIME_OFFSET : header.size - time_from_end));
        if (queue->bytes.count < most_bytes + (is_sample ? 0 : most_bytes / 8))
            queue_record(ring, position, header, time_ns, queue);
        else
            ++*dropped;
        position += header.size;
        left -= header.size;
    }
    __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
    if (ring->is_side_band && held + LARGEST_SIDE_BAND_BYTES > ring->size &&
        queue->bytes.count < 2 * most_bytes) {
        queue_doubt(ring, time_ns, queue);
        queue_doubt(ring, queue->horizon_ns, queue);
    }
    return true;
}
