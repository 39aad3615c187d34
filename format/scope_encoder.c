#include "format/scope_encoder.h"

#include <sys/param.h>

/* Each keeps a hash table just short of doubling: together they take about 22 MiB. */
#define FULL_NODES 680000
#define FULL_FRAMES 340000
#define FULL_RECORD_BYTES (4U << 20)
#define LEAST_NODE_SLOTS 256
#define NO_NODE_KEY UINT64_MAX

uint32_t scope_add_image(struct scope_encoder *scope, const byte_buffer *record)
{
    buffer_bytes(&scope->image_records, record->items, record->count);
    scope->record_bytes += record->count + sizeof(struct scope_image);
    vector_resize(&scope->images, scope->images.count + 1);
    return (uint32_t)scope->images.count - 1;
}

uint32_t scope_add_thread(struct scope_encoder *scope, const byte_buffer *record)
{
    buffer_bytes(&scope->thread_records, record->items, record->count);
    scope->record_bytes += record->count;
    return scope->thread_count++;
}

uint32_t scope_add_object(struct scope_encoder *scope, const byte_buffer *record)
{
    buffer_bytes(&scope->object_records, record->items, record->count);
    scope->record_bytes += record->count;
    return scope->object_count++;
}

static bool has_extras(const struct sample *sample)
{
    return sample->burst || sample->data.object || sample->data.latency_cycles || sample->data.level;
}

size_t scope_sample_bound(const struct scope_encoder *scope, const struct sample *sample)
{
    const size_t id_bytes = 3;
    const size_t rows_to_fill = !scope->has_extras && has_extras(sample) ? scope->sample_rows : 0;
    return rows_to_fill * (SAMPLE_COLUMNS - SAMPLE_USUAL_COLUMNS) +
           (size_t)SAMPLE_COLUMNS * VARINT_MAX_BYTES +
           sample->frame_count * (3 * id_bytes + VARINT_MAX_BYTES);
}

static uint32_t image_code(const struct frame *frame)
{
    return frame->image->written.id << 1 | frame->is_return;
}

/* Returns the frame's id; *code is how a new node refers to it. */
static uint32_t add_frame(struct scope_encoder *scope, const struct frame *frame, uint32_t *code)
{
    struct scope_image *image = &scope->images.items[frame->image->written.id];
    const uint32_t id = id_map_intern(&image->frames[frame->is_return], frame->offset, scope->frame_count);
    *code = id + 1;
    if (id == scope->frame_count) {
        column_add(&scope->frame_columns[FRAME_IMAGE], image_code(frame));
        column_add(&scope->frame_columns[FRAME_OFFSET], zigzag_encode(frame->offset - image->last_offset));
        image->last_offset = frame->offset;
        scope->frame_count++;
        scope->frame_rows++;
        *code = 0;
    }
    return id;
}

static size_t count_shared_frames(const struct recent_stack *recent, const struct sample *sample)
{
    const size_t most = recent->end == sample->end ? MIN(recent->frames.count, sample->frame_count) : 0;
    for (size_t shared = 0; shared < most; shared++) {
        const struct frame *frame = &sample->frames[sample->frame_count - 1 - shared];
        if (recent->frames.items[shared].offset != frame->offset ||
            recent->frames.items[shared].image_code != image_code(frame))
            return shared;
    }
    return most;
}

/* The slot that holds the node, or the free one where it belongs. */
static struct node_slot *find_slot(const struct node_table *nodes, uint32_t path_hash, uint64_t key)
{
    for (size_t index = path_hash;; index++) {
        struct node_slot *slot = &nodes->slots[index & (nodes->capacity - 1)];
        if (slot->index == NO_ID || (slot->path_hash == path_hash && nodes->keys.items[slot->index] == key))
            return slot;
    }
}

static void reserve_nodes(struct node_table *nodes, size_t extra)
{
    while ((nodes->keys.count + extra) * 3 >= nodes->capacity * 2) {
        const struct node_table old = *nodes;
        nodes->capacity = MAX(2 * old.capacity, LEAST_NODE_SLOTS);
        nodes->slots = memory_resize(NULL, nodes->capacity, sizeof *nodes->slots);
        memset(nodes->slots, 0xff, nodes->capacity * sizeof *nodes->slots);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].index != NO_ID)
                *find_slot(nodes, old.slots[i].path_hash, NO_NODE_KEY) = old.slots[i];
        free(old.slots);
    }
}

/* Completes the recent stack with the sample's other frames, still without their nodes, and has the CPU fetch
 * what looking them up will read. */
static void extend_recent(const struct scope_encoder *scope, struct recent_stack *recent,
                          const struct sample *sample)
{
    uint32_t hash = recent->frames.count ? vector_last(&recent->frames)->path_hash : sample->end;
    for (size_t i = sample->frame_count - recent->frames.count; i-- > 0;) {
        const struct frame *frame = &sample->frames[i];
        const uint64_t mixed =
            (frame->offset ^ id_pair(hash, image_code(frame))) * UINT64_C(0x9e3779b97f4a7c15);
        hash = (uint32_t)((mixed ^ mixed >> 32) * UINT64_C(0xbf58476d1ce4e5b9) >> 32);
        __builtin_prefetch(&scope->nodes.slots[hash & (scope->nodes.capacity - 1)]);
        const struct id_map *frames = &scope->images.items[frame->image->written.id].frames[frame->is_return];
        if (frames->slots)
            __builtin_prefetch(&frames->slots[id_map_home(frames, frame->offset)]);
        vector_push(&recent->frames,
                    (struct recent_frame){frame->offset, image_code(frame), .path_hash = hash});
    }
}

static uint32_t add_stack(struct scope_encoder *scope, const struct sample *sample, frame_observer *new_frame,
                          void *context)
{
    struct recent_stack *recent = &scope->recent[sample->cpu % RECENT_STACKS];
    const size_t shared = recent->frames.count = count_shared_frames(recent, sample);
    recent->end = sample->end;
    reserve_nodes(&scope->nodes, sample->frame_count - shared);
    extend_recent(scope, recent, sample);
    uint32_t node = shared ? recent->frames.items[shared - 1].node : sample->end;
    for (size_t depth = shared; depth < sample->frame_count; depth++) {
        const struct frame *frame = &sample->frames[sample->frame_count - 1 - depth];
        uint32_t frame_code;
        const uint64_t key = id_pair(node, add_frame(scope, frame, &frame_code));
        if (!frame_code)
            new_frame(context, frame);
        struct recent_frame *known = &recent->frames.items[depth];
        struct node_slot *slot = find_slot(&scope->nodes, known->path_hash, key);
        if (slot->index == NO_ID) {
            *slot = (struct node_slot){known->path_hash, (uint32_t)scope->nodes.keys.count};
            vector_push(&scope->nodes.keys, key);
            column_add(&scope->node_columns[NODE_PARENT],
                       node + 1 == slot->index + STACK_END_COUNT ? 0 : node + 1);
            column_add(&scope->node_columns[NODE_FRAME], frame_code);
            scope->node_rows++;
        }
        node = known->node = slot->index + STACK_END_COUNT;
    }
    return node - STACK_END_COUNT;
}

/* The rows before the first that needs these columns get theirs only now, so that other recordings pay
 * nothing. */
static void add_extras(struct scope_encoder *scope, const struct sample *sample)
{
    struct column *columns = scope->sample_columns;
    for (size_t row = 0; !scope->has_extras && row < scope->sample_rows; row++)
        for (size_t column = SAMPLE_USUAL_COLUMNS; column < SAMPLE_COLUMNS; column++)
            column_add(&columns[column], 0);
    scope->has_extras = true;
    const struct data_access *data = &sample->data;
    column_add(&columns[SAMPLE_BURST], 2 * (uint64_t)sample->burst + sample->is_withheld);
    column_add(&columns[SAMPLE_OBJECT], data->object ? data->object->written.id + 1 : 0);
    column_add(&columns[SAMPLE_OFFSET], zigzag_encode(data->offset - scope->last_data_offset));
    column_add(&columns[SAMPLE_LATENCY], data->latency_cycles);
    column_add(&columns[SAMPLE_LEVEL], data->level);
    scope->last_data_offset = data->offset;
}

void scope_add_sample(struct scope_encoder *scope, const struct sample *sample, frame_observer *new_frame,
                      void *context)
{
    const uint32_t node = add_stack(scope, sample, new_frame, context);
    struct column *columns = scope->sample_columns;
    column_add(&columns[SAMPLE_TIME], zigzag_encode(sample->time_us - scope->last_time_us));
    column_add(&columns[SAMPLE_THREAD], sample->thread->written.id);
    column_add(&columns[SAMPLE_CPU], sample->cpu > CPU_MAX_NUMBER ? 0 : sample->cpu + 1);
    column_add(&columns[SAMPLE_EVENT], sample->event);
    column_add(&columns[SAMPLE_COUNT], sample->count);
    column_add(&columns[SAMPLE_WEIGHT], zigzag_encode(sample->weight - scope->last_weights[sample->event]));
    if (node < scope->nodes_sampled) {
        column_add(&columns[SAMPLE_NODE], 2 * (uint64_t)node);
    } else {
        column_add(&columns[SAMPLE_NODE], 2 * (uint64_t)(node - scope->nodes_sampled) + 1);
        scope->nodes_sampled = node + 1;
    }
    if (scope->has_extras || has_extras(sample))
        add_extras(scope, sample);
    scope->last_time_us = sample->time_us;
    scope->last_weights[sample->event] = sample->weight;
    scope->sample_rows++;
}

static size_t column_bytes(const struct column *columns, size_t count)
{
    size_t bytes = 0;
    for (size_t i = 0; i < count; i++)
        bytes += columns[i].bytes.count;
    return bytes;
}

size_t scope_pending_bytes(const struct scope_encoder *scope)
{
    return scope->note_records.count + scope->image_records.count + scope->thread_records.count +
           scope->name_records.count + scope->process_records.count + scope->burst_records.count +
           scope->object_records.count + column_bytes(scope->frame_columns, FRAME_COLUMNS) +
           column_bytes(scope->node_columns, NODE_COLUMNS) +
           column_bytes(scope->sample_columns, SAMPLE_COLUMNS);
}

bool scope_is_full(const struct scope_encoder *scope)
{
    return scope->nodes.keys.count >= FULL_NODES || scope->frame_count >= FULL_FRAMES ||
           scope->record_bytes >= FULL_RECORD_BYTES;
}

void scope_take_needs(const struct scope_encoder *scope, struct payload *payload)
{
    CLEANUP(buffer_free) byte_buffer needs = {0};
    if (scope->needs)
        buffer_varint(&needs, scope->needs);
    payload_add_records(payload, SECTION_NEEDS, &needs);
}

void scope_take_pending(struct scope_encoder *scope, struct payload *payload)
{
    payload_add_records(payload, SECTION_NOTES, &scope->note_records);
    payload_add_records(payload, SECTION_IMAGES, &scope->image_records);
    payload_add_records(payload, SECTION_THREADS, &scope->thread_records);
    payload_add_records(payload, SECTION_NAMES, &scope->name_records);
    payload_add_columns(payload, SECTION_FRAMES, scope->frame_rows, scope->frame_columns, FRAME_COLUMNS);
    payload_add_columns(payload, SECTION_NODES, scope->node_rows, scope->node_columns, NODE_COLUMNS);
    payload_add_columns(payload, SECTION_SAMPLES, scope->sample_rows, scope->sample_columns,
                        scope->has_extras ? SAMPLE_COLUMNS : SAMPLE_USUAL_COLUMNS);
    payload_add_records(payload, SECTION_PROCESSES, &scope->process_records);
    payload_add_records(payload, SECTION_BURSTS, &scope->burst_records);
    payload_add_records(payload, SECTION_OBJECTS, &scope->object_records);
    scope->has_extras = false;
    scope->frame_rows = scope->node_rows = scope->sample_rows = 0;
    scope->last_time_us = scope->last_data_offset = 0;
    memset(scope->last_weights, 0, sizeof scope->last_weights);
}

static void free_columns(struct column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_free(&columns[i].bytes);
}

void scope_free(struct scope_encoder *scope)
{
    vector_each(image, &scope->images) {
        id_map_free(&image->frames[0]);
        id_map_free(&image->frames[1]);
    }
    vector_free(&scope->images);
    free(scope->nodes.slots);
    vector_free(&scope->nodes.keys);
    for (size_t i = 0; i < RECENT_STACKS; i++)
        vector_free(&scope->recent[i].frames);
    buffer_free(&scope->note_records);
    buffer_free(&scope->image_records);
    buffer_free(&scope->thread_records);
    buffer_free(&scope->name_records);
    buffer_free(&scope->process_records);
    buffer_free(&scope->burst_records);
    buffer_free(&scope->object_records);
    free_columns(scope->frame_columns, FRAME_COLUMNS);
    free_columns(scope->node_columns, NODE_COLUMNS);
    free_columns(scope->sample_columns, SAMPLE_COLUMNS);
    *scope = (struct scope_encoder){0};
}
