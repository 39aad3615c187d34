#include "format/record_codec.h"

#include <stddef.h>
#include <sys/param.h>

/* The event flags that stand for the method and the unit in format 1.0. They are still written, for its
 * readers, and never reach an event_record. */
#define STORED_SIMULATED (1U << 0)
#define STORED_NANOSECONDS (1U << 5)

/* One description of a record serves both directions: out is set when encoding, in when decoding. */
struct codec {
    byte_buffer *out;
    struct cursor *in;
    struct interner *texts;
    byte_buffer fields_out;
    struct cursor fields_in;
};

static struct codec decoder(struct cursor *in, struct interner *texts)
{
    return (struct codec){.in = in, .texts = texts, .fields_in = cursor_blob(in)};
}

static void finish(struct codec *codec)
{
    if (codec->out)
        buffer_blob(codec->out, codec->fields_out.items, codec->fields_out.count);
    else if (codec->fields_in.failed)
        cursor_fail(codec->in);
    buffer_free(&codec->fields_out);
}

/* Whether the record goes on. One from an older writer ends before the fields that were added since. */
static bool has_more(const struct codec *codec)
{
    return codec->out || codec->fields_in.left;
}

static void wide(struct codec *codec, uint64_t *value)
{
    if (codec->out)
        buffer_varint(&codec->fields_out, *value);
    else
        *value = cursor_varint(&codec->fields_in);
}

static void signed_wide(struct codec *codec, int64_t *value)
{
    uint64_t code = zigzag_encode((uint64_t)*value);
    wide(codec, &code);
    *value = (int64_t)zigzag_decode(code);
}

static uint32_t bounded(struct codec *codec, uint32_t value, uint32_t most)
{
    if (!codec->out)
        return cursor_bounded(&codec->fields_in, most);
    buffer_varint(&codec->fields_out, value);
    return value;
}

static void narrow(struct codec *codec, uint32_t *value)
{
    *value = bounded(codec, *value, UINT32_MAX);
}

static const void *blob(struct codec *codec, const void *bytes, size_t *size, size_t most)
{
    if (codec->out) {
        buffer_blob(&codec->fields_out, bytes, *size < most ? *size : most);
        return bytes;
    }
    struct cursor stored = cursor_blob(&codec->fields_in);
    if (stored.left > most) {
        cursor_fail(&codec->fields_in);
        cursor_fail(&stored);
    }
    *size = stored.left;
    const uint32_t id = interner_add(codec->texts, stored.at, stored.left);
    return codec->texts->entries.items[id].bytes;
}

static void text(struct codec *codec, const char **value)
{
    size_t size = codec->out && *value ? strlen(*value) : 0;
    *value = blob(codec, *value, &size, RECORD_MAX_TEXT);
}

/* A text that a record may end before. */
static void later_text(struct codec *codec, const char **value)
{
    if (has_more(codec))
        text(codec, value);
    else
        *value = "";
}

static void run_fields(struct codec *codec, uint32_t *number, struct run_record *run)
{
    narrow(codec, number);
    wide(codec, &run->start_unix_us);
    run->mode = bounded(codec, run->mode, RUN_SYSTEM);
    run->stacks = bounded(codec, run->stacks, STACKS_FRAME_POINTERS);
    narrow(codec, &run->stack_size);
    narrow(codec, &run->cpu_count);
    narrow(codec, &run->cpu_mhz);
    const char **const texts[] = {&run->command, &run->target,       &run->host,    &run->cpu_model,
                                  &run->kernel,  &run->architecture, &run->boot_id, &run->simulation};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        text(codec, texts[i]);
    if (has_more(codec))
        run->is_timeless = bounded(codec, run->is_timeless, UINT32_MAX) & 1;
    later_text(codec, &run->origin);
    if (has_more(codec)) {
        wide(codec, &run->pairing_id);
        narrow(codec, &run->pair_number);
    }
    finish(codec);
}

/* False for a record that ends after its flags. */
static bool event_fields(struct codec *codec, struct event_record *event)
{
    text(codec, &event->name);
    text(codec, &event->generic);
    text(codec, &event->description);
    wide(codec, &event->period);
    wide(codec, &event->frequency_hz);
    wide(codec, &event->unit_mask);
    narrow(codec, &event->flags);
    const bool has_properties = has_more(codec);
    if (has_properties) {
        event->unit = bounded(codec, event->unit, INT32_MAX);
        event->measure = bounded(codec, event->measure, INT32_MAX);
        event->method = bounded(codec, event->method, INT32_MAX);
    }
    later_text(codec, &event->cpus);
    finish(codec);
    return has_properties;
}

static void status_fields(struct codec *codec, struct run_status *status)
{
    uint64_t *const fields[] = {&status->flags,          &status->wall_ns,   &status->user_ns,
                                &status->system_ns,      &status->samples,   &status->lost_samples,
                                &status->lost_side_band, &status->throttles, &status->exit_status};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        wide(codec, fields[i]);
    uint64_t shift = zigzag_encode(status->clock_shift_us);
    wide(codec, &shift);
    status->clock_shift_us = zigzag_decode(shift);
    if (has_more(codec))
        wide(codec, &status->peak_memory_bytes);
    finish(codec);
}

static void image_fields(struct codec *codec, struct image_record *image)
{
    struct identity *identity = &image->identity;
    image->kind = bounded(codec, image->kind, IMAGE_KIND_COUNT - 1);
    text(codec, &image->path);
    size_t size = identity->build_id_size;
    const void *build_id = blob(codec, identity->build_id, &size, BUILD_ID_MAX_BYTES);
    memmove(identity->build_id, build_id, size);
    identity->build_id_size = (uint32_t)size;
    wide(codec, &identity->size);
    wide(codec, &identity->modified_ns);
    identity->load_count = bounded(codec, identity->load_count, IDENTITY_MAX_LOADS);
    for (size_t i = 0; i < identity->load_count; i++) {
        wide(codec, &identity->loads[i].offset);
        wide(codec, &identity->loads[i].address);
        wide(codec, &identity->loads[i].size);
    }
    wide(codec, &image->instance);
    image->contents = blob(codec, image->contents, &image->contents_size, IMAGE_MAX_CONTENTS);
    later_text(codec, &image->runtime);
    finish(codec);
}

static void thread_fields(struct codec *codec, struct thread_record *thread, struct thread_links *links)
{
    narrow(codec, &thread->pid);
    /* These two usually equal the pid, so they are stored as their XOR with it, which is then 0. */
    thread->tid = bounded(codec, thread->tid ^ thread->pid, UINT32_MAX) ^ thread->pid;
    thread->own_pid = bounded(codec, thread->own_pid ^ thread->pid, UINT32_MAX) ^ thread->pid;
    narrow(codec, &thread->flags);
    links->application = bounded(codec, links->application + 1, UINT32_MAX) - 1;
    text(codec, &thread->name);
    text(codec, &thread->process_name);
    text(codec, &thread->cgroup);
    links->has_process = codec->out ? links->has_process : has_more(codec);
    if (links->has_process)
        signed_wide(codec, &links->process_start_us);
    finish(codec);
}

static void process_fields(struct codec *codec, struct process_record *process)
{
    narrow(codec, &process->pid);
    narrow(codec, &process->parent_pid);
    signed_wide(codec, &process->start_us);
    wide(codec, &process->end_us);
    text(codec, &process->command);
    finish(codec);
}

static void name_fields(struct codec *codec, uint32_t *image, struct name_record *name)
{
    narrow(codec, image);
    wide(codec, &name->start);
    wide(codec, &name->size);
    text(codec, &name->text);
    if (codec->out ? (name->file && *name->file) || name->line || name->function_size : has_more(codec)) {
        text(codec, &name->file);
        narrow(codec, &name->line);
        narrow(codec, &name->declared_line);
    }
    if (codec->out ? name->function_size : has_more(codec)) {
        uint64_t distance = name->start - name->function_start;
        wide(codec, &distance);
        name->function_start = name->start - distance;
        wide(codec, &name->function_size);
        name->code = blob(codec, name->code, &name->code_size, NAME_MAX_CODE);
    }
    finish(codec);
}

static void burst_fields(struct codec *codec, struct burst_record *burst)
{
    narrow(codec, &burst->number);
    wide(codec, &burst->time_us);
    wide(codec, &burst->cpu_ns);
    uint32_t events = RUN_MAX_EVENTS;
    while (events && !burst->gaps[events - 1])
        events--;
    events = bounded(codec, events, RUN_MAX_EVENTS);
    for (size_t i = 0; i < events; i++) {
        const uint32_t gap = bounded(codec, burst->gaps[i], UINT32_MAX);
        burst->gaps[i] = (uint8_t)MIN(gap, BURST_GAP_OTHER);
    }
    finish(codec);
}

/* All that comes before the frames. */
static void object_fields(struct codec *codec, struct object_record *object)
{
    const uint32_t kind = bounded(codec, object->kind, UINT32_MAX);
    object->kind = kind < OBJECT_KIND_COUNT ? kind : OBJECT_UNKNOWN;
    text(codec, &object->name);
    text(codec, &object->image_path);
    wide(codec, &object->size);
    object->frame_count =
        bounded(codec, (uint32_t)MIN(object->frame_count, OBJECT_MAX_FRAMES), OBJECT_MAX_FRAMES);
}

static struct stored_frame frame_fields(struct codec *codec, struct stored_frame frame)
{
    const uint32_t code = bounded(codec, frame.image << 1 | frame.is_return, UINT32_MAX);
    wide(codec, &frame.offset);
    return (struct stored_frame){frame.offset, code >> 1, code & 1};
}

void record_encode_run(byte_buffer *out, uint32_t number, const struct run_record *run)
{
    struct run_record copy = *run;
    run_fields(&(struct codec){.out = out}, &number, &copy);
}

void record_decode_run(struct cursor *in, struct interner *texts, uint32_t *number, struct run_record *run)
{
    struct codec codec = decoder(in, texts);
    run_fields(&codec, number, run);
}

void record_encode_event(byte_buffer *out, const struct event_record *event)
{
    struct event_record copy = *event;
    copy.flags |= (event->method != METHOD_SAMPLED ? STORED_SIMULATED : 0) |
                  (event->unit == UNIT_NANOSECONDS ? STORED_NANOSECONDS : 0);
    event_fields(&(struct codec){.out = out}, &copy);
}

static void derive_from_flags(struct run_record *run, struct event_record *event)
{
    if (event->flags & STORED_NANOSECONDS) {
        event->unit = UNIT_NANOSECONDS;
        event->measure = MEASURE_CPU_TIME;
    }
    if (event->flags & STORED_SIMULATED) {
        event->method = METHOD_EXACT;
        run->is_timeless = true;
    }
}

void record_decode_event(struct cursor *in, struct interner *texts, struct run_record *run)
{
    struct codec codec = decoder(in, texts);
    struct event_record *event = &run->events[run->event_count++];
    *event = (struct event_record){0};
    if (!event_fields(&codec, event))
        derive_from_flags(run, event);
    event->flags &= ~(STORED_SIMULATED | STORED_NANOSECONDS);
}

void record_encode_status(byte_buffer *out, const struct run_status *status)
{
    struct run_status copy = *status;
    status_fields(&(struct codec){.out = out}, &copy);
}

void record_decode_status(struct cursor *in, struct run_status *status)
{
    struct codec codec = decoder(in, NULL);
    *status = (struct run_status){0};
    status_fields(&codec, status);
}

void record_encode_note(byte_buffer *out, const char *note)
{
    struct codec codec = {.out = out};
    text(&codec, &note);
    finish(&codec);
}

const char *record_decode_note(struct cursor *in, struct interner *texts)
{
    struct codec codec = decoder(in, texts);
    const char *note = NULL;
    text(&codec, &note);
    finish(&codec);
    return note;
}

void record_encode_image(byte_buffer *out, const struct image_record *image)
{
    struct image_record copy = *image;
    image_fields(&(struct codec){.out = out}, &copy);
}

void record_decode_image(struct cursor *in, struct interner *texts, struct image_record *image)
{
    struct codec codec = decoder(in, texts);
    *image = (struct image_record){0};
    image_fields(&codec, image);
}

void record_encode_thread(byte_buffer *out, const struct thread_record *thread, struct thread_links links)
{
    struct thread_record copy = *thread;
    thread_fields(&(struct codec){.out = out}, &copy, &links);
}

void record_decode_thread(struct cursor *in, struct interner *texts, struct thread_record *thread,
                          struct thread_links *links)
{
    struct codec codec = decoder(in, texts);
    *thread = (struct thread_record){0};
    *links = (struct thread_links){.application = NO_ID};
    thread_fields(&codec, thread, links);
}

void record_encode_process(byte_buffer *out, const struct process_record *process)
{
    struct process_record copy = *process;
    process_fields(&(struct codec){.out = out}, &copy);
}

void record_decode_process(struct cursor *in, struct interner *texts, struct process_record *process)
{
    struct codec codec = decoder(in, texts);
    *process = (struct process_record){0};
    process_fields(&codec, process);
}

void record_encode_name(byte_buffer *out, uint32_t image, const struct name_record *name)
{
    struct name_record copy = *name;
    name_fields(&(struct codec){.out = out}, &image, &copy);
}

void record_decode_name(struct cursor *in, struct interner *texts, uint32_t *image, struct name_record *name)
{
    struct codec codec = decoder(in, texts);
    *name = (struct name_record){.file = ""};
    *image = 0;
    name_fields(&codec, image, name);
}

void record_encode_burst(byte_buffer *out, const struct burst_record *burst)
{
    struct burst_record copy = *burst;
    burst_fields(&(struct codec){.out = out}, &copy);
}

void record_decode_burst(struct cursor *in, struct burst_record *burst)
{
    struct codec codec = decoder(in, NULL);
    *burst = (struct burst_record){0};
    burst_fields(&codec, burst);
}

void record_encode_object(byte_buffer *out, const struct object_record *object)
{
    struct codec codec = {.out = out};
    struct object_record copy = *object;
    object_fields(&codec, &copy);
    for (size_t i = 0; i < copy.frame_count; i++) {
        const struct frame *frame = &copy.frames[i];
        frame_fields(&codec,
                     (struct stored_frame){frame->offset, frame->image->written.id, frame->is_return});
    }
    finish(&codec);
}

void record_decode_object(struct cursor *in, struct interner *texts, struct object_record *object,
                          stored_frames *frames)
{
    struct codec codec = decoder(in, texts);
    *object = (struct object_record){0};
    object_fields(&codec, object);
    for (size_t i = 0; i < object->frame_count; i++)
        vector_push(frames, frame_fields(&codec, (struct stored_frame){0}));
    finish(&codec);
}
