#include "format/scope_decoder.h"

/* Far beyond any real time, and small enough that sums of times cannot overflow. */
#define MOST_TIME_US (UINT64_C(1) << 53)

struct column_reader {
    struct cursor bytes;
    uint64_t last;
};

static inline uint64_t column_next(struct column_reader *column)
{
    if (column->bytes.left)
        column->last = cursor_varint(&column->bytes);
    return column->last;
}

static void take_columns(struct cursor *in, struct column_reader *columns, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        columns[i] = (struct column_reader){cursor_blob(in), 0};
        /* With a last byte that ends a varint, only one that is too long can fail. */
        if (!columns[i].bytes.left || columns[i].bytes.at[columns[i].bytes.left - 1] >= 0x80)
            cursor_fail(in);
    }
}

/* Returns the number of rows, which is 0 if the section is bad. */
static size_t open_columns(struct cursor *in, struct column_reader *columns, size_t count, size_t most_rows)
{
    const uint64_t rows = cursor_varint(in);
    take_columns(in, columns, count);
    if (rows > most_rows || rows > columns[0].bytes.left)
        cursor_fail(in);
    return in->failed ? 0 : (size_t)rows;
}

static bool columns_are_sound(const struct cursor *in, const struct column_reader *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (columns[i].bytes.failed || columns[i].bytes.left)
            return false;
    return !in->failed;
}

static bool decode_frames(struct scope_decoder *scope, struct cursor *in)
{
    struct column_reader columns[FRAME_COLUMNS];
    vector_resize(&scope->last_offsets, scope->images.count);
    for (size_t rows = open_columns(in, columns, FRAME_COLUMNS, SCOPE_MOST_ENTRIES - scope->frames.count);
         rows; rows--) {
        const uint64_t code = column_next(&columns[FRAME_IMAGE]), image = code >> 1;
        if (image >= scope->images.count)
            return false;
        uint64_t *offset = &scope->last_offsets.items[image];
        *offset += zigzag_decode(column_next(&columns[FRAME_OFFSET]));
        vector_push(&scope->frames, (struct stored_frame){*offset, (uint32_t)image, code & 1});
    }
    return columns_are_sound(in, columns, FRAME_COLUMNS);
}

static bool decode_nodes(struct scope_decoder *scope, struct cursor *in)
{
    struct column_reader columns[NODE_COLUMNS];
    for (size_t rows = open_columns(in, columns, NODE_COLUMNS, SCOPE_MOST_ENTRIES - scope->nodes.count); rows;
         rows--) {
        const uint64_t own = scope->nodes.count + STACK_END_COUNT;
        const uint64_t parent_code = column_next(&columns[NODE_PARENT]),
                       frame_code = column_next(&columns[NODE_FRAME]);
        const uint64_t parent = (parent_code ? parent_code : own) - 1;
        const uint64_t frame = frame_code ? frame_code - 1 : scope->frames_used++;
        if (parent >= own || frame >= scope->frames.count)
            return false;
        struct stored_node node = {(uint32_t)frame, NO_ID, 1, (uint8_t)parent};
        if (parent >= STACK_END_COUNT) {
            node.parent = (uint32_t)(parent - STACK_END_COUNT);
            node.depth = (uint16_t)(scope->nodes.items[node.parent].depth + 1);
            node.end = scope->nodes.items[node.parent].end;
        }
        if (node.depth > STACK_MAX_FRAMES)
            return false;
        vector_push(&scope->nodes, node);
    }
    return columns_are_sound(in, columns, NODE_COLUMNS);
}

static bool decode_extras(struct scope_decoder *scope, struct cursor *in)
{
    struct column_reader columns[SAMPLE_COLUMNS];
    take_columns(in, columns + SAMPLE_USUAL_COLUMNS, SAMPLE_COLUMNS - SAMPLE_USUAL_COLUMNS);
    uint64_t offset = 0;
    while (scope->extras.count < scope->samples.count) {
        offset += zigzag_decode(column_next(&columns[SAMPLE_OFFSET]));
        const uint64_t burst = column_next(&columns[SAMPLE_BURST]),
                       object = column_next(&columns[SAMPLE_OBJECT]);
        const uint64_t latency = column_next(&columns[SAMPLE_LATENCY]),
                       level = column_next(&columns[SAMPLE_LEVEL]);
        if (object > SCOPE_MOST_ENTRIES)
            return false;
        vector_push(&scope->extras,
                    (struct stored_extras){offset, (uint32_t)(burst >> 1), (uint32_t)object - 1,
                                           (uint32_t)latency,
                                           level < LEVEL_COUNT ? (uint8_t)level : LEVEL_UNKNOWN, burst & 1});
    }
    return columns_are_sound(in, columns + SAMPLE_USUAL_COLUMNS, SAMPLE_COLUMNS - SAMPLE_USUAL_COLUMNS);
}

/* A block's objects come after its samples, so this is known only at its end. */
static bool objects_are_defined(const struct scope_decoder *scope)
{
    vector_each(extras, &scope->extras)
        if (extras->object != NO_ID && extras->object >= scope->objects.count)
            return false;
    return true;
}

static bool decode_object(struct scope_decoder *scope, struct cursor *in)
{
    struct stored_object object = {.first_frame = scope->object_frames.count};
    record_decode_object(in, &scope->texts, &object.record, &scope->object_frames);
    vector_push(&scope->objects, object);
    for (size_t i = object.first_frame; i < scope->object_frames.count; i++)
        if (scope->object_frames.items[i].image >= scope->images.count)
            return false;
    return scope->objects.count <= SCOPE_MOST_ENTRIES;
}

static bool decode_samples(struct scope_decoder *scope, struct cursor *in)
{
    struct column_reader columns[SAMPLE_COLUMNS];
    uint64_t time_us = 0, weights[RUN_MAX_EVENTS] = {0};
    const size_t rows = open_columns(in, columns, SAMPLE_USUAL_COLUMNS, BLOCK_MOST_ROWS);
    vector_reserve(&scope->samples, rows);
    for (size_t row = 0; row < rows; row++) {
        time_us += zigzag_decode(column_next(&columns[SAMPLE_TIME]));
        const uint64_t thread = column_next(&columns[SAMPLE_THREAD]), cpu = column_next(&columns[SAMPLE_CPU]);
        const uint64_t event = column_next(&columns[SAMPLE_EVENT]),
                       count = column_next(&columns[SAMPLE_COUNT]);
        const uint64_t node_code = column_next(&columns[SAMPLE_NODE]);
        const uint64_t node = (node_code >> 1) + (node_code & 1) * scope->nodes_sampled;
        if (time_us > MOST_TIME_US || thread >= scope->threads.count || cpu > CPU_MAX_NUMBER + 1 ||
            event >= scope->run.event_count || !count || node >= scope->nodes.count)
            return false;
        if (node_code & 1)
            scope->nodes_sampled = (uint32_t)node + 1;
        weights[event] += zigzag_decode(column_next(&columns[SAMPLE_WEIGHT]));
        scope->samples.items[row] =
            (struct stored_sample){time_us,           count,           weights[event], (uint32_t)thread,
                                   (uint32_t)cpu - 1, (uint32_t)event, (uint32_t)node};
    }
    scope->samples.count = rows;
    return columns_are_sound(in, columns, SAMPLE_USUAL_COLUMNS) && (!in->left || decode_extras(scope, in));
}

static bool decode_record(struct scope_decoder *scope, enum section section, struct cursor *in)
{
    switch (section) {
    case SECTION_RUN:
        record_decode_run(in, &scope->texts, &scope->run_number, &scope->run);
        return scope->begins_scope && !in->left && scope->run.start_unix_us <= MOST_TIME_US;
    case SECTION_EVENTS:
        if (!scope->begins_scope || scope->run.event_count == RUN_MAX_EVENTS)
            return false;
        record_decode_event(in, &scope->texts, &scope->run);
        return true;
    case SECTION_STATUS:
        record_decode_status(in, &scope->status);
        return zigzag_encode(scope->status.clock_shift_us) <= MOST_TIME_US;
    case SECTION_NOTES:
        vector_push(&scope->notes, record_decode_note(in, &scope->block_texts));
        return scope->notes.count <= BLOCK_MOST_NOTES;
    case SECTION_IMAGES:
        vector_resize(&scope->images, scope->images.count + 1);
        record_decode_image(in, &scope->texts, vector_last(&scope->images));
        return scope->images.count <= SCOPE_MOST_IMAGES;
    case SECTION_THREADS: {
        struct stored_thread thread;
        record_decode_thread(in, &scope->texts, &thread.record, &thread.links);
        vector_push(&scope->threads, thread);
        return scope->threads.count <= SCOPE_MOST_ENTRIES &&
               (thread.links.application == NO_ID || thread.links.application < scope->images.count);
    }
    case SECTION_PROCESSES: {
        struct process_record process;
        record_decode_process(in, &scope->block_texts, &process);
        vector_push(&scope->processes, process);
        return zigzag_encode((uint64_t)process.start_us) <= 2 * MOST_TIME_US &&
               process.end_us <= MOST_TIME_US;
    }
    case SECTION_BURSTS:
        vector_resize(&scope->bursts, scope->bursts.count + 1);
        record_decode_burst(in, vector_last(&scope->bursts));
        return scope->bursts.count <= BLOCK_MOST_ROWS && vector_last(&scope->bursts)->time_us <= MOST_TIME_US;
    case SECTION_OBJECTS:
        return decode_object(scope, in);
    default: {
        struct stored_name name;
        record_decode_name(in, &scope->block_texts, &name.image, &name.record);
        vector_push(&scope->names, name);
        return name.image < scope->images.count;
    }
    }
}

static bool decode_section(struct scope_decoder *scope, enum section section, struct cursor *in)
{
    if (section == SECTION_FRAMES)
        return decode_frames(scope, in);
    if (section == SECTION_NODES)
        return decode_nodes(scope, in);
    if (section == SECTION_SAMPLES)
        return decode_samples(scope, in);
    if (section == SECTION_IMAGES || section == SECTION_THREADS || section == SECTION_OBJECTS)
        scope->record_bytes += in->left;
    if (scope->record_bytes > SCOPE_MOST_RECORD_BYTES)
        return false;
    while (in->left)
        if (!decode_record(scope, section, in))
            return false;
    return !in->failed;
}

static bool knows_events(const struct run_record *run)
{
    for (const struct event_record *event = run->events; event < run->events + run->event_count; event++)
        if (event->unit >= UNIT_COUNT || event->measure >= MEASURE_COUNT || event->method >= METHOD_COUNT)
            return false;
    return true;
}

enum decoded scope_decode(struct scope_decoder *scope, enum block_kind kind, const uint8_t *payload,
                          size_t size)
{
    if (kind == BLOCK_RUN)
        scope_decoder_free(scope);
    scope->begins_scope = kind == BLOCK_RUN;
    scope->notes.count = scope->names.count = scope->samples.count = 0;
    scope->extras.count = scope->processes.count = scope->bursts.count = 0;
    interner_free(&scope->block_texts);

    uint64_t last_section = 0;
    for (struct cursor in = cursor_over(payload, size); in.left;) {
        const uint64_t tag = cursor_varint(&in), section = tag >> 1;
        struct cursor body = cursor_blob(&in);
        if (in.failed)
            return DECODED_BADLY;
        if (section == SECTION_NEEDS || section >= SECTION_COUNT) {
            if (section == SECTION_NEEDS ? cursor_varint(&body) & ~(uint64_t)NEEDS_KNOWN : tag & 1)
                return DECODED_TOO_NEW;
            continue;
        }
        if (section <= last_section || !decode_section(scope, (enum section)section, &body))
            return DECODED_BADLY;
        last_section = section;
    }
    if (!knows_events(&scope->run))
        return DECODED_TOO_NEW;
    return scope->run_number && scope->run.event_count && objects_are_defined(scope) ? DECODED
                                                                                     : DECODED_BADLY;
}

void scope_decoder_free(struct scope_decoder *scope)
{
    vector_free(&scope->images);
    vector_free(&scope->threads);
    vector_free(&scope->frames);
    vector_free(&scope->nodes);
    vector_free(&scope->notes);
    vector_free(&scope->names);
    vector_free(&scope->samples);
    vector_free(&scope->extras);
    vector_free(&scope->bursts);
    vector_free(&scope->objects);
    vector_free(&scope->object_frames);
    vector_free(&scope->processes);
    vector_free(&scope->last_offsets);
    interner_free(&scope->texts);
    interner_free(&scope->block_texts);
    *scope = (struct scope_decoder){0};
}
