#include "recorder/perf/ring.h"

#include "base/interner.h"

#include <limits.h>
#include <sys/param.h>

#define WORD sizeof(uint64_t)
/* A sample starts with header, identifier, ip and task; any other record ends in time, perhaps a stream id,
 * and identifier. */
#define SAMPLE_TIME_OFFSET (4 * WORD)
#define TIME_FROM_END (2 * WORD)
#define LARGEST_SIDE_BAND_BYTES (PATH_MAX + 128)

/* Samples are thinned in groups of consecutive ones, so that those which remain are spread evenly in time.
 * The one that remains is chosen at random, or the choice could fall into step with the program. */
struct thinning {
    unsigned size, chosen, seen; /* of the present group */
};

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
                         uint64_t time_ns, unsigned left_out, struct queue *queue)
{
    const size_t unfilled =
        header.type == PERF_RECORD_SAMPLE ? unfilled_bytes(ring, position, header.size) : 0;
    const struct queued queued = {time_ns, ring->cpu, (uint16_t)(header.size - unfilled), ring->is_side_band,
                                  (uint8_t)left_out};
    queue->thinned_bytes += (uint64_t)left_out * (sizeof queued + queued.size);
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
    } doubt = {{time_ns, ring->cpu, 3 * WORD, .is_side_band = true},
               {.type = PERF_RECORD_LOST, .size = 3 * WORD},
               0,
               0};
    buffer_bytes(&queue->bytes, &doubt, sizeof doubt);
}

/* queued_bytes is below twice whole_bytes. */
static unsigned group_size(struct queue_room room, size_t queued_bytes)
{
    const size_t most_bytes = 2 * room.whole_bytes;
    const size_t for_room = queued_bytes < room.whole_bytes ? 1 : most_bytes / (most_bytes - queued_bytes);
    return (unsigned)MIN(MAX(for_room, room.least_thinning), RING_MOST_THINNING);
}

/* How many samples this one stands for, or 0 if it is thinned away. */
static unsigned thin(struct thinning *group, uint64_t time_ns, struct queue_room room, size_t queued_bytes)
{
    if (group->seen == group->size) {
        const unsigned size = group_size(room, queued_bytes);
        if (size == 1)
            return 1;
        *group = (struct thinning){size, (unsigned)(interner_hash(&time_ns, sizeof time_ns) >> 32) % size, 0};
    }
    return group->seen++ == group->chosen ? group->size : 0;
}

static struct drained copy_records(const struct ring *ring, uint64_t position, size_t held,
                                   struct queue *queue, struct queue_room room)
{
    struct drained drained = {.bytes = held};
    struct thinning group = {0};
    uint64_t *dropped = ring->is_side_band ? &queue->dropped_side_band : &queue->dropped_samples;
    uint64_t time_ns = 0;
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
        drained.task_growth += (header.type == PERF_RECORD_FORK) - (header.type == PERF_RECORD_EXIT);
        const size_t queued_bytes = room.elsewhere_bytes + queue->bytes.count;
        if (queued_bytes >= 2 * room.whole_bytes + (is_sample ? 0 : room.whole_bytes / 4)) {
            ++*dropped;
        } else {
            const unsigned stands_for = is_sample ? thin(&group, time_ns, room, queued_bytes) : 1;
            if (stands_for)
                queue_record(ring, position, header, time_ns, stands_for - 1, queue);
        }
        position += header.size;
        left -= header.size;
    }
    if (ring->is_side_band && held + LARGEST_SIDE_BAND_BYTES > ring->size &&
        room.elsewhere_bytes + queue->bytes.count < 3 * room.whole_bytes) {
        queue_doubt(ring, time_ns, queue);
        queue_doubt(ring, queue->horizon_ns, queue);
    }
    return drained;
}

struct drained ring_drain(const struct ring *ring, struct queue *queue, struct queue_room room)
{
    __u64 *const shared_tail = &ring->control->data_tail;
    for (const struct queue before = *queue;;) {
        __u64 tail = __atomic_load_n(shared_tail, __ATOMIC_ACQUIRE);
        const uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
        /* A 32-bit kernel's head wraps at 4 GiB, and some kernels' heads briefly step back. */
        const size_t held = (uint32_t)(head - tail);
        if (!held || held > ring->size || tail % WORD) {
            if (tail == __atomic_load_n(shared_tail, __ATOMIC_ACQUIRE))
                return (struct drained){0};
            continue;
        }
        const struct drained drained = copy_records(ring, tail, held, queue, room);
        if (__atomic_compare_exchange_n(shared_tail, &tail, head, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            return drained;
        const byte_buffer grown = {queue->bytes.items, before.bytes.count, queue->bytes.capacity};
        *queue = before;
        queue->bytes = grown;
    }
}

void queue_vector_free(queue_vector *queues)
{
    vector_each(queue, queues)
        buffer_free(&queue->bytes);
    vector_free(queues);
}
