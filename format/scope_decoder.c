#include "format/scope_decoder.h"

#include "format/column_reader.h"

static bool decode_frames(struct scope_decoder *scope, struct cursor *in)
{
    struct column_reader columns[FRAME_COLUMNS];
    column_batch values[FRAME_COLUMNS];
    vector_resize(&scope->last_offsets, scope->images.count);
    size_t left = columns_open(in, columns, FRAME_COLUMNS, SCOPE_MOST_ENTRIES - scope->frames.count);
    for (size_t count; (count = columns_read(columns, FRAME_COLUMNS, left, values)); left -= count) {
        for (size_t row = 0; row < count; row++) {
            const uint64_t code = values[FRAME_IMAGE][row], image = code >> 1;
            if (image >= scope->images.count)
                return false;
            uint64_t *offset = &scope->last_offsets.items[image];
            *offset += zigzag_decode(values[FRAME_OFFSET][row]);
            vector_push(&scope->frames, (struct stored_frame){*offset, (uint32_t)image, code & 1});
        }
    }
    return columns_are_sound(in, columns, FRAME_COLUMNS);
}

static bool decode_node(struct scope_decoder *scope, uint64_t parent_code, uint64_t frame_code)
{
    const uint64_t own = scope->nodes.count + STACK_END_COUNT;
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
    return true;
}

static bool decode_nodes(struct scope_decoder *scope, struct cursor *in)
{
    struct column_reader columns[NODE_COLUMNS];
    column_batch values[NODE_COLUMNS];
    size_t left = columns_open(in, columns, NODE_COLUMNS, SCOPE_MOST_ENTRIES - scope->nodes.count);
    for (size_t count; (count = columns_read(columns, NODE_COLUMNS, left, values)); left -= count) {
        for (size_t row = 0; row < count; row++) {
            const uint64_t parent = values[NODE_PARENT][row] - 1 - STACK_END_COUNT;
            if (parent < scope->nodes.count)
                __builtin_prefetch(&scope->nodes.items[parent]);
        }
        for (size_t row = 0; row < count; row++)
            if (!decode_node(scope, values[NODE_PARENT][row], values[NODE_FRAME][row]))
                return false;
    }
    return columns_are_sound(in, columns, NODE_COLUMNS);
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

static bool take_samples(struct scope_decoder *scope, struct sample_rows *rows)
{
    if (!rows->is_sound || (rows->samples.count && (rows->highest_thread >= scope->threads.count ||
                                                    rows->highest_event >= scope->run.event_count ||
                                                    rows->highest_node >= scope->nodes.count)))
        return false;
    const struct sample_rows spent = {.samples = scope->samples, .extras = scope->extras};
    scope->samples = rows->samples;
    scope->extras = rows->extras;
    *rows = spent;
    return true;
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

static bool decode_section(struct scope_decoder *scope, enum section section, struct cursor *in,
                           struct sample_rows *rows)
{
    if (section == SECTION_FRAMES)
        return decode_frames(scope, in);
    if (section == SECTION_NODES)
        return decode_nodes(scope, in);
    if (section == SECTION_SAMPLES)
        return take_samples(scope, rows);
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

enum decoded scope_decode(struct scope_decoder *scope, enum block_kind kind, struct cursor payload,
                          struct sample_rows *rows)
{
    if (kind == BLOCK_RUN)
        scope_decoder_reset(scope);
    scope->begins_scope = kind == BLOCK_RUN;
    scope->notes.count = scope->names.count = scope->samples.count = 0;
    scope->extras.count = scope->processes.count = scope->bursts.count = 0;
    interner_free(&scope->block_texts);

    uint64_t last_section = 0;
    for (struct cursor in = payload; in.left;) {
        const uint64_t tag = cursor_varint(&in), section = tag >> 1;
        struct cursor body = cursor_blob(&in);
        if (in.failed)
            return DECODED_BADLY;
        if (section == SECTION_NEEDS || section >= SECTION_COUNT) {
            if (section == SECTION_NEEDS ? cursor_varint(&body) & ~(uint64_t)NEEDS_KNOWN : tag & 1)
                return DECODED_TOO_NEW;
            continue;
        }
        if (section <= last_section || !decode_section(scope, (enum section)section, &body, rows))
            return DECODED_BADLY;
        last_section = section;
    }
    if (!knows_events(&scope->run))
        return DECODED_TOO_NEW;
    return scope->run_number && scope->run.event_count && objects_are_defined(scope) ? DECODED
                                                                                     : DECODED_BADLY;
}

void scope_decoder_reset(struct scope_decoder *scope)
{
    struct scope_decoder kept = {.frames = scope->frames, .nodes = scope->nodes, .samples = scope->samples};
    kept.frames.count = kept.nodes.count = kept.samples.count = 0;
    scope->frames.items = NULL;
    scope->nodes.items = NULL;
    scope->samples.items = NULL;
    scope_decoder_free(scope);
    *scope = kept;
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
