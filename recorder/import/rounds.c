#include "recorder/import/rounds.h"

#include "base/file.h"

#define WORD sizeof(uint64_t)
#define MOST_ROUND_BYTES ((size_t)16 << 20)
#define LARGEST_RECORD_BYTES (UINT16_MAX / WORD * WORD)
/* A record of this size is a sample with a copy of the stack. Only its place is queued, so that a round of
 * gigabytes can be sorted whole. */
#define LARGE_RECORD_BYTES 1024
/* No record in a file has this type. */
#define TYPE_OF_PLACE 0

/* What is queued for a large record. */
struct place {
    struct perf_event_header header;
    uint64_t offset;
    uint32_t stream, size;
};

/* If other records than samples have no times, the file's order is all that says which came first. */
static uint64_t time_of(const struct description *description, const struct stream_record *record)
{
    if (!description->events.count || !description->events.items->attr.sample_id_all)
        return 0;
    const struct described_event *event = description_event_of(description, record->bytes);
    const uint64_t time_ns =
        record_time_ns(record->bytes, (event ? event : description->events.items)->attr.sample_type);
    return time_ns == UINT64_MAX ? 0 : time_ns;
}

enum look_result {
    LOOK_DONE, /* the lookahead is filled, or its stream has ended */
    LOOK_END_OF_ROUND,
    LOOK_WAITING,
};

static enum look_result look_ahead(struct rounds *rounds, size_t index)
{
    struct perf_file *file = rounds->file;
    struct lookahead *next = &rounds->lookaheads.items[index];
    while (!next->is_filled && !next->has_ended) {
        const enum stream_result result = record_stream_next(&file->streams.items[index], &next->record);
        if (result == STREAM_WAITING)
            return LOOK_WAITING;
        next->has_ended = result == STREAM_ENDED;
        if (next->has_ended)
            break;
        const uint32_t type = next->record.header.type;
        rounds->bytes_read += next->record.header.size;
        rounds->has_aux_data |= type == TOOL_RECORD_AUX_TRACE || type == PERF_RECORD_AUX;
        rounds->has_unknown_records |= type > TOOL_RECORD_LAST_KNOWN;
        next->is_filled = type < TOOL_RECORD_ATTR;
        if (next->is_filled)
            next->time_ns = time_of(&file->description, &next->record);
        else if (type == TOOL_RECORD_FINISHED_ROUND && rounds->lookaheads.count == 1)
            return LOOK_END_OF_ROUND;
        else
            description_add_record(&file->description, &next->record);
    }
    return LOOK_DONE;
}

static void queue_bytes(struct rounds *rounds, uint64_t time_ns, const void *bytes, size_t size)
{
    const size_t kept = size < LARGEST_RECORD_BYTES ? size : LARGEST_RECORD_BYTES, padding = -kept % WORD;
    const struct queued queued = {.time_ns = time_ns, .cpu = CPU_UNKNOWN, .size = (uint16_t)(kept + padding)};
    buffer_bytes(&rounds->queue.bytes, &queued, sizeof queued);
    buffer_bytes(&rounds->queue.bytes, bytes, kept);
    if (padding)
        buffer_fixed(&rounds->queue.bytes, 0, padding);
}

static void queue_next(struct rounds *rounds, struct lookahead *next)
{
    const struct stream_record *record = &next->record;
    if (record->header.size >= LARGE_RECORD_BYTES && record->offset != STREAM_NO_OFFSET) {
        const struct place place = {{.type = TYPE_OF_PLACE},
                                    record->offset,
                                    (uint32_t)(next - rounds->lookaheads.items),
                                    record->header.size};
        queue_bytes(rounds, next->time_ns, &place, sizeof place);
    } else {
        queue_bytes(rounds, next->time_ns, record->bytes.at, record->bytes.left);
    }
    if (next->time_ns > rounds->newest_ns)
        rounds->newest_ns = next->time_ns;
    next->is_filled = false;
}

static void hand_over(void *context, const struct queued *record)
{
    struct rounds *rounds = context;
    const struct place *place = (const void *)(record + 1);
    if (place->header.type != TYPE_OF_PLACE) {
        rounds->receive(rounds->context, record);
        return;
    }
    *rounds->reread = *record;
    rounds->reread->size = (uint16_t)place->size;
    if (file_read_at(rounds->file->streams.items[place->stream].fd, rounds->reread + 1, place->size,
                     place->offset) == (ssize_t)place->size)
        rounds->receive(rounds->context, rounds->reread);
    else
        rounds->unreadable_records++;
}

void rounds_start(struct rounds *rounds, struct perf_file *file, record_receiver *receive, void *context)
{
    *rounds = (struct rounds){.file = file,
                              .receive = receive,
                              .context = context,
                              .reread = memory_new(1, sizeof(struct queued) + UINT16_MAX)};
    vector_resize(&rounds->lookaheads, file->streams.count);
    while (look_ahead(rounds, 0) != LOOK_DONE)
        continue;
}

/* Queues the records of one round. Those of several streams are merged, the oldest first. */
static enum stream_result queue_round(struct rounds *rounds)
{
    while (rounds->queue.bytes.count < MOST_ROUND_BYTES) {
        struct lookahead *oldest = NULL;
        for (size_t i = 0; i < rounds->lookaheads.count; i++) {
            const enum look_result result = look_ahead(rounds, i);
            if (result != LOOK_DONE)
                return result == LOOK_WAITING ? STREAM_WAITING : STREAM_RECORD;
            struct lookahead *next = &rounds->lookaheads.items[i];
            if (next->is_filled && (!oldest || next->time_ns < oldest->time_ns))
                oldest = next;
        }
        if (!oldest)
            return STREAM_ENDED;
        queue_next(rounds, oldest);
    }
    return STREAM_RECORD;
}

enum stream_result rounds_read(struct rounds *rounds)
{
    const enum stream_result result = queue_round(rounds);
    if (result == STREAM_RECORD && rounds->queue.bytes.count) {
        order_release(&rounds->order, &rounds->queue, hand_over, rounds);
        rounds->queue.horizon_ns = rounds->newest_ns;
        rounds->newest_ns = 0;
    }
    return result;
}

void rounds_finish(struct rounds *rounds)
{
    rounds->queue.horizon_ns = UINT64_MAX;
    order_release(&rounds->order, &rounds->queue, hand_over, rounds);
}

void rounds_free(struct rounds *rounds)
{
    vector_free(&rounds->lookaheads);
    buffer_free(&rounds->queue.bytes);
    order_free(&rounds->order);
    free(rounds->reread);
}
