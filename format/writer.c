#include "format/writer.h"

#include "base/quantity.h"
#include "base/text.h"
#include "format/name_queue.h"
#include "format/record_codec.h"
#include "format/ring_output.h"
#include "format/scope_encoder.h"
#include "format/waits.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/param.h>

#define MOST_NOTES 1000
/* Every scope repeats the first notes, so that a wrapped ring keeps them. The others are written once. */
#define REPEATED_NOTES 16
#define MOST_NOTE_BYTES 1024
/* A reader decodes one block at a time, and a block of this size fits in the CPU's cache. */
#define USUAL_BLOCK_ROWS 16384
#define USUAL_BLOCK_BYTES (512U << 10)
/* With less left in a segment, blocks would be mostly header. */
#define LEAST_USEFUL_ROOM 2048

struct writer {
    struct writer_options options;
    struct ring_output ring;
    struct payload payload;
    struct scope_encoder scope;
    uint64_t scope_serial;
    struct name_queue names;
    byte_buffer record;
    struct image_record waits_image;
    VECTOR(struct frame) frames; /* of a sample, with its wait */
    const struct wait_record *wait;

    uint32_t run_number;
    bool run_open;
    enum event_method method;
    byte_buffer run_record, event_records;
    uint32_t run_needs;
    struct interner notes;
    size_t notes_written;
    struct run_status status;

    struct error *failure;
    bool failure_told;
};

static struct error *write_failure(int errnum)
{
    return error_system(errnum, "cannot write it");
}

/* What a public call returns: the first failure, once. */
static struct error *outcome(struct writer *writer)
{
    if (!writer->failure && spool_failure(writer->ring.spool))
        writer->failure = write_failure(spool_failure(writer->ring.spool));
    if (!writer->failure || writer->failure_told)
        return NULL;
    writer->failure_told = true;
    struct error *copy = error_new("%s", writer->failure->message);
    copy->errnum = writer->failure->errnum;
    return copy;
}

static void add_copy(struct writer *writer, enum section section, const byte_buffer *records)
{
    CLEANUP(buffer_free) byte_buffer copy = {0};
    buffer_bytes(&copy, records->items, records->count);
    payload_add_records(&writer->payload, section, &copy);
}

static void fill_payload(struct writer *writer, enum block_kind kind)
{
    scope_take_needs(&writer->scope, &writer->payload);
    if (kind == BLOCK_RUN) {
        add_copy(writer, SECTION_RUN, &writer->run_record);
        add_copy(writer, SECTION_EVENTS, &writer->event_records);
    }
    CLEANUP(buffer_free) byte_buffer status = {0};
    record_encode_status(&status, &writer->status);
    payload_add_records(&writer->payload, SECTION_STATUS, &status);
    scope_take_pending(&writer->scope, &writer->payload);
}

static void write_block(struct writer *writer, enum block_kind kind)
{
    fill_payload(writer, kind);
    ring_output_block(&writer->ring, kind, &writer->payload);
}

static bool fits(struct writer *writer, size_t content_bytes)
{
    return ring_output_has_room(&writer->ring, payload_bound(content_bytes));
}

/* Call it only after a flush. It moves to the next segment if this one lacks room for extra_bytes more. */
static void begin_scope(struct writer *writer, size_t extra_bytes)
{
    /* Serials are unique in the process, so a record can pass from one writer to another. */
    static atomic_size_t last_serial;
    writer->scope_serial = ++last_serial;
    scope_free(&writer->scope);
    writer->scope.needs = writer->run_needs;
    for (size_t i = 0; i < MIN(writer->notes_written, REPEATED_NOTES); i++)
        record_encode_note(&writer->scope.note_records, writer->notes.entries.items[i].bytes);

    const size_t run_bytes =
        writer->run_record.count + writer->event_records.count + writer->scope.note_records.count;
    const size_t needed = payload_bound(run_bytes) + extra_bytes;
    if (payload_bound(needed) > writer->ring.header.segment_bytes) {
        writer->failure =
            error_new("a record of %zu bytes does not fit in a segment. Use a larger --ring-size", needed);
        return;
    }
    if (!fits(writer, needed + LEAST_USEFUL_ROOM) && writer->ring.next.offset) {
        if (writer->method == METHOD_EXACT &&
            writer->ring.next.segment + 1 >= writer->ring.header.segment_count) {
            writer->failure = error_new(
                "the simulated counts do not fit, and exact counts cannot wrap. Use a larger --ring-size");
            return;
        }
        ring_output_next_segment(&writer->ring);
    }
    write_block(writer, BLOCK_RUN);
}

/* Makes sure that the pending block can take that many bytes more. False if that took a new scope, in
 * which no earlier id holds, or failed. */
static bool make_room(struct writer *writer, size_t bytes)
{
    if (writer->failure)
        return false;
    const size_t pending = scope_pending_bytes(&writer->scope);
    const bool is_full = scope_is_full(&writer->scope);
    if (!is_full && fits(writer, pending + bytes) && pending < USUAL_BLOCK_BYTES &&
        writer->scope.sample_rows < USUAL_BLOCK_ROWS)
        return true;
    if (pending) {
        fill_payload(writer, BLOCK_DATA);
        ring_output_block_later(&writer->ring, BLOCK_DATA, &writer->payload);
    }
    if (!is_full && fits(writer, bytes + LEAST_USEFUL_ROOM))
        return true;
    begin_scope(writer, bytes);
    return false;
}

/* The place_ functions return false as make_room does. */
static bool place_image(struct writer *writer, struct image_record *image)
{
    if (image->written.scope == writer->scope_serial)
        return true;
    writer->record.count = 0;
    record_encode_image(&writer->record, image);
    if (!make_room(writer, writer->record.count))
        return false;
    image->written =
        (struct written_as){writer->scope_serial, scope_add_image(&writer->scope, &writer->record)};
    if (image_traits(image)->is_script)
        writer->scope.needs |= NEED_SCRIPT_FRAMES;
    if (writer->options.image_used)
        writer->options.image_used(writer->options.context, image, writer->ring.next.segment);
    return true;
}

static bool place_process(struct writer *writer, struct process_record *process)
{
    if (process->written.scope == writer->scope_serial)
        return true;
    writer->record.count = 0;
    record_encode_process(&writer->record, process);
    if (!make_room(writer, writer->record.count))
        return false;
    buffer_bytes(&writer->scope.process_records, writer->record.items, writer->record.count);
    process->written.scope = writer->scope_serial;
    return true;
}

static bool place_thread(struct writer *writer, struct thread_record *thread)
{
    if (thread->process && !place_process(writer, thread->process))
        return false;
    if (thread->written.scope == writer->scope_serial)
        return true;
    if (thread->application && !place_image(writer, thread->application))
        return false;
    writer->record.count = 0;
    record_encode_thread(&writer->record, thread,
                         (struct thread_links){thread->application ? thread->application->written.id : NO_ID,
                                               thread->process != NULL,
                                               thread->process ? thread->process->start_us : 0});
    if (!make_room(writer, writer->record.count))
        return false;
    thread->written =
        (struct written_as){writer->scope_serial, scope_add_thread(&writer->scope, &writer->record)};
    return true;
}

static bool place_object(struct writer *writer, struct object_record *object)
{
    if (object->written.scope == writer->scope_serial)
        return true;
    for (size_t i = 0; i < object->frame_count; i++)
        if (!place_image(writer, object->frames[i].image))
            return false;
    writer->record.count = 0;
    record_encode_object(&writer->record, object);
    if (!make_room(writer, writer->record.count))
        return false;
    object->written =
        (struct written_as){writer->scope_serial, scope_add_object(&writer->scope, &writer->record)};
    for (size_t i = 0; i < object->frame_count; i++)
        if (writer->options.find_name && image_has_stored_names(object->frames[i].image))
            name_queue_add(&writer->names, &object->frames[i]);
    return true;
}

static void queue_name(void *context, const struct frame *frame)
{
    struct writer *writer = context;
    if (frame->image != &writer->waits_image) {
        if (writer->options.find_name && image_has_stored_names(frame->image))
            name_queue_add(&writer->names, frame);
    } else if (frame->offset >= WAIT_OFFSETS) {
        const struct name_record name = wait_to_name(writer->wait);
        record_encode_name(&writer->scope.name_records, frame->image->written.id, &name);
    }
}

static size_t name_bound(const struct name_record *name)
{
    return (name->text ? strnlen(name->text, RECORD_MAX_TEXT) : 0) +
           (name->file ? strnlen(name->file, RECORD_MAX_TEXT) : 0) + name->code_size + 10 * VARINT_MAX_BYTES;
}

static bool place_sample(struct writer *writer, const struct sample *sample)
{
    for (size_t i = 0; i < sample->frame_count; i++)
        if (!place_image(writer, sample->frames[i].image))
            return false;
    const size_t wait_bytes = writer->wait
                                  ? name_bound(&(struct name_record){.text = writer->wait->object,
                                                                     .file = writer->wait->holder_name})
                                  : 0;
    if (!place_thread(writer, sample->thread) ||
        (sample->data.object && !place_object(writer, sample->data.object)) ||
        !make_room(writer, scope_sample_bound(&writer->scope, sample) + wait_bytes))
        return false;
    scope_add_sample(&writer->scope, sample, queue_name, writer);
    writer->status.samples += sample->count;
    writer->status.wall_ns = MAX(writer->status.wall_ns, sample->time_us * NS_PER_US);
    return true;
}

/* A new scope can start in a segment that is nearly full, so the third try is the first that is sure of an
 * empty one. */
#define TRIES 3

static void add_name(void *context, struct image_record *image, const struct name_record *name)
{
    struct writer *writer = context;
    struct name_record fitting = *name;
    if (fitting.code_size > MIN(NAME_MAX_CODE, writer->ring.header.segment_bytes / 4))
        fitting.code_size = 0;
    for (int tries = 0; tries < TRIES; tries++) {
        if (place_image(writer, image) && make_room(writer, name_bound(&fitting))) {
            record_encode_name(&writer->scope.name_records, image->written.id, &fitting);
            return;
        }
    }
}

static void add_wait_frame(struct writer *writer, struct sample *sample)
{
    const size_t callers = sample->wait->gap ? 0 : sample->frame_count;
    vector_resize(&writer->frames, callers + 1);
    writer->frames.items[0] =
        (struct frame){.image = &writer->waits_image, .offset = wait_offset(sample->wait)};
    if (callers)
        memcpy(writer->frames.items + 1, sample->frames, callers * sizeof *sample->frames);
    else
        sample->end = STACK_FLAT;
    sample->frames = writer->frames.items;
    sample->frame_count = writer->frames.count;
}

void writer_add_process(struct writer *writer, struct process_record *process)
{
    for (int tries = 0; tries < TRIES && writer->run_open; tries++)
        if (place_process(writer, process))
            return;
}

void writer_add_burst(struct writer *writer, const struct burst_record *burst)
{
    writer->record.count = 0;
    record_encode_burst(&writer->record, burst);
    /* A burst refers to no id, so a new scope serves as well as the old one. */
    if (writer->run_open && (make_room(writer, writer->record.count) || !writer->failure))
        buffer_bytes(&writer->scope.burst_records, writer->record.items, writer->record.count);
    writer->status.wall_ns = MAX(writer->status.wall_ns, burst->time_us * NS_PER_US);
}

struct error *writer_add_sample(struct writer *writer, const struct sample *sample)
{
    struct sample fitting = *sample;
    writer->wait =
        sample->wait && (sample->wait->state != STATE_RUNNING || sample->wait->gap) ? sample->wait : NULL;
    if (writer->wait)
        add_wait_frame(writer, &fitting);
    for (int tries = 1; !writer->failure; tries++) {
        if (fitting.frame_count > STACK_MAX_FRAMES || (tries > TRIES && fitting.frame_count > 1)) {
            fitting.frame_count = tries > TRIES ? fitting.frame_count / 2 : STACK_MAX_FRAMES;
            fitting.end = STACK_CUT_DEPTH;
        } else if (tries > TRIES) {
            writer->failure = error_new("a sample does not fit in a segment. Use a larger --ring-size");
        }
        if (place_sample(writer, &fitting))
            break;
    }
    return outcome(writer);
}

struct error *writer_lock(int fd)
{
    const struct flock whole = {.l_type = F_WRLCK};
    if (fcntl(fd, F_OFD_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES))
        return NULL; /* a file system without locks is no reason not to record */
    struct error *error = error_new(
        "another prec is recording to it. Wait for that one, or choose another file with --name or -o");
    error->errnum = EAGAIN;
    return error;
}

struct error *writer_open(int fd, const struct writer_options *options, struct writer **writer)
{
    *writer = NULL;
    struct ring_output ring;
    TRY(writer_lock(fd));
    TRY(ring_output_open(&ring, fd, options->ring_bytes, options->append));
    *writer = memory_new(1, sizeof **writer);
    **writer = (struct writer){.options = *options,
                               .ring = ring,
                               .run_number = ring.earlier_run,
                               .method = ring.earlier_method,
                               .waits_image = {.kind = IMAGE_WAIT, .path = WAITS_IMAGE_PATH}};
    return NULL;
}

struct error *writer_check_method(const struct writer *writer, enum event_method method)
{
    if (writer->run_number && writer->method != method)
        return error_new("it holds %s runs, and one file cannot mix %s and %s ones. Record "
                         "without --append, or under another --name",
                         event_method_name(writer->method), event_method_name(MIN(writer->method, method)),
                         event_method_name(MAX(writer->method, method)));
    return NULL;
}

struct error *writer_begin_run(struct writer *writer, const struct run_record *run)
{
    if (writer->failure)
        return outcome(writer);
    TRY(writer_check_method(writer, run_method(run)));
    writer->method = run_method(run);
    writer->run_needs = (run_is_of_wall_time(run) ? NEED_WALL_TIME : 0) |
                        (writer->method == METHOD_MODELLED ? NEED_ESTIMATES : 0);
    writer->run_open = true;
    writer->run_record.count = writer->event_records.count = 0;
    record_encode_run(&writer->run_record, ++writer->run_number, run);
    for (size_t i = 0; i < run->event_count; i++)
        record_encode_event(&writer->event_records, &run->events[i]);
    writer->status = (struct run_status){0};
    begin_scope(writer, 0);
    return outcome(writer);
}

void writer_add_note(struct writer *writer, const char *text)
{
    if (writer->notes.entries.count >= MOST_NOTES)
        text = "There were too many notes to keep, so the later ones are left out.";
    interner_add(&writer->notes, text, strnlen(text, MOST_NOTE_BYTES));
}

static void write_notes(struct writer *writer)
{
    while (writer->notes_written < writer->notes.entries.count && !writer->failure) {
        const struct interned *note = &writer->notes.entries.items[writer->notes_written];
        if (!make_room(writer, note->size + 2 * VARINT_MAX_BYTES))
            continue;
        record_encode_note(&writer->scope.note_records, note->bytes);
        if (++writer->notes_written % BLOCK_MOST_NOTES == 0)
            write_block(writer, BLOCK_DATA);
    }
}

static struct error *flush(struct writer *writer, const struct run_status *status, uint64_t extra_flags)
{
    if (writer->failure || !writer->run_open)
        return outcome(writer);
    if (writer->options.find_name)
        name_queue_resolve(&writer->names, &writer->options, &writer->scope_serial, add_name, writer);
    write_notes(writer);
    const struct run_status before = writer->status;
    writer->status = *status;
    writer->status.samples = before.samples;
    writer->status.wall_ns = MAX(status->wall_ns, before.wall_ns);
    writer->status.flags |= extra_flags;
    if (!writer->failure)
        write_block(writer, BLOCK_DATA);
    return outcome(writer);
}

struct error *writer_flush(struct writer *writer, const struct run_status *status)
{
    return flush(writer, status, 0);
}

struct error *writer_end_run(struct writer *writer, const struct run_status *status)
{
    struct error *error = flush(writer, status, RUN_FINISHED);
    writer->run_open = false;
    name_queue_free(&writer->names);
    interner_free(&writer->notes);
    writer->notes_written = 0;
    return error;
}

uint64_t writer_file_bytes(const struct writer *writer)
{
    return writer->ring.file_bytes;
}

uint64_t writer_oldest_segment(const struct writer *writer)
{
    const uint64_t begun = (uint64_t)writer->ring.next.segment + 1;
    return begun - MIN(begun, writer->ring.header.segment_count);
}

struct error *writer_close(struct writer *writer)
{
    if (!writer)
        return NULL;
    /* Without a run of ours, an appended file is left exactly as it was. */
    const bool finished = writer->scope_serial && !writer->run_open && !writer->failure;
    const int errnum = ring_output_close(&writer->ring, finished);
    struct error *error = writer->failure || !errnum ? writer->failure : write_failure(errnum);
    payload_free(&writer->payload);
    scope_free(&writer->scope);
    name_queue_free(&writer->names);
    buffer_free(&writer->record);
    buffer_free(&writer->run_record);
    buffer_free(&writer->event_records);
    interner_free(&writer->notes);
    vector_free(&writer->frames);
    free(writer);
    return error;
}
