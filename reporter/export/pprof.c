/* The gzipped protocol buffer that pprof's profile.proto defines. */
#include "base/escape.h"
#include "base/quantity.h"
#include "base/text.h"
#include "reporter/export/export.h"
#include "reporter/export/frame.h"
#include "reporter/export/notes.h"

#include <zlib.h>

/* Field numbers, a message a line. */
/* clang-format off */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION,
       PROFILE_STRING, PROFILE_TIME = 9, PROFILE_DURATION, PROFILE_PERIOD_TYPE, PROFILE_PERIOD,
       PROFILE_COMMENT, PROFILE_DEFAULT_TYPE };
enum { VALUE_TYPE = 1, VALUE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUES, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER };
enum { MAPPING_ID = 1, MAPPING_START, MAPPING_LIMIT, MAPPING_OFFSET, MAPPING_FILE, MAPPING_BUILD_ID,
       MAPPING_HAS_FUNCTIONS, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_FILE = 4, FUNCTION_LINE };
enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };
/* clang-format on */

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

struct encoder {
    const struct profile *profile;
    byte_buffer bytes;
    struct interner strings;
    struct id_map mappings;  /* by image and load segment */
    struct id_map functions; /* by function and file, since a line has no file of its own */
};

void pprof_prepare(struct profile_request *request)
{
    request->keep |= KEEP_STACKS | KEEP_THREADS;
    request->naming = NAME_LINES;
}

static void put_number(byte_buffer *message, unsigned field, uint64_t value)
{
    buffer_varint(message, field << 3 | WIRE_VARINT);
    buffer_varint(message, value);
}

static void put_bytes(byte_buffer *message, unsigned field, const void *bytes, size_t size)
{
    buffer_varint(message, field << 3 | WIRE_BYTES);
    buffer_blob(message, bytes, size);
}

/* Frees the part. */
static void put_part(byte_buffer *message, unsigned field, byte_buffer *part)
{
    put_bytes(message, field, part->items, part->count);
    buffer_free(part);
}

static void put_text(struct encoder *encoder, byte_buffer *message, unsigned field, const char *text)
{
    put_number(message, field, interner_add_text(&encoder->strings, text));
}

static void put_value_type(struct encoder *encoder, unsigned field, const char *type, const char *unit)
{
    byte_buffer part = {0};
    put_text(encoder, &part, VALUE_TYPE, type);
    put_text(encoder, &part, VALUE_UNIT, unit);
    put_part(&encoder->bytes, field, &part);
}

/* A lone clock is called what the services that take pprof expect of a CPU profile. */
static void put_types(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    const bool alone = profile->events.count == 1;
    vector_each(event, &profile->events) {
        const bool is_time = event->record.unit == UNIT_NANOSECONDS;
        const char *type = alone && event->record.measure == MEASURE_CPU_TIME ? "cpu" : event->record.name;
        const char *unit = is_time ? "nanoseconds" : "count";
        AUTO_FREE char *samples = alone ? text_copy("samples") : text_format("%s_samples", type);
        if (profile_is_sampled(profile))
            put_value_type(encoder, PROFILE_SAMPLE_TYPE, samples, "count");
        put_value_type(encoder, PROFILE_SAMPLE_TYPE, type, unit);
        if (event != profile->events.items)
            continue;
        put_text(encoder, &encoder->bytes, PROFILE_DEFAULT_TYPE, type);
        put_value_type(encoder, PROFILE_PERIOD_TYPE, type, unit);
        if (event->total.samples)
            put_number(&encoder->bytes, PROFILE_PERIOD, event->total.weight / event->total.samples);
    }
}

/* Addresses are link-time addresses, so a mapping is a load segment as it was linked. */
static uint32_t mapping_id(struct encoder *encoder, const struct location *location)
{
    const struct profile_image *image = &encoder->profile->images.items[location->image];
    const struct identity *identity =
        image->binary ? binary_identity(image->binary) : &image->record.identity;
    uint32_t load = 0;
    while (load < identity->load_count &&
           location->offset - identity->loads[load].offset >= identity->loads[load].size)
        load++;
    const size_t next = encoder->mappings.count + 1;
    const uint32_t id = id_map_intern(&encoder->mappings, id_pair(location->image, load), next);
    if (id != next)
        return id;

    const struct load_segment segment =
        load < identity->load_count ? identity->loads[load] : (struct load_segment){.size = UINT64_MAX};
    byte_buffer part = {0};
    put_number(&part, MAPPING_ID, id);
    put_number(&part, MAPPING_START, segment.address);
    put_number(&part, MAPPING_LIMIT, segment.address + segment.size);
    put_number(&part, MAPPING_OFFSET, segment.offset);
    put_text(encoder, &part, MAPPING_FILE, image->record.path);
    if (identity->build_id_size)
        put_text(encoder, &part, MAPPING_BUILD_ID, identity_text(identity).text);
    /* Without these flags, pprof would name the addresses again, from whatever file has that path today. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        put_number(&part, field, true);
    put_part(&encoder->bytes, PROFILE_MAPPING, &part);
    return id;
}

static uint32_t function_id(struct encoder *encoder, const struct position *position)
{
    const struct profile *profile = encoder->profile;
    const size_t next = encoder->functions.count + 1;
    const uint32_t id = id_map_intern(&encoder->functions, id_pair(position->function, position->file), next);
    if (id != next)
        return id;

    AUTO_FREE char *name = frame_label(profile, position->function);
    byte_buffer part = {0};
    put_number(&part, FUNCTION_ID, id);
    put_text(encoder, &part, FUNCTION_NAME, name);
    if (position->file != NO_ID) {
        const struct profile_function *function = &profile->functions.items[position->function];
        put_text(encoder, &part, FUNCTION_FILE, profile->files.items[position->file].path);
        put_number(&part, FUNCTION_LINE, function->file == position->file ? function->line : 0);
    }
    put_part(&encoder->bytes, PROFILE_FUNCTION, &part);
    return id;
}

static void put_line(struct encoder *encoder, byte_buffer *location, const struct position *position)
{
    byte_buffer part = {0};
    put_number(&part, LINE_FUNCTION, function_id(encoder, position));
    put_number(&part, LINE_NUMBER, position->line);
    put_part(location, LOCATION_LINE, &part);
}

/* pprof takes the first mapping for the main program's. */
static void put_main_mapping(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    vector_each(application, &profile->applications)
        vector_each(location, &profile->locations)
            if (location->image == application->image) {
                mapping_id(encoder, location);
                return;
            }
}

/* Ids count from 1. The one after the profile's own stands for the callers that a cut stack lacks. */
static void put_locations(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    byte_buffer part = {0};
    uint64_t id = 1;
    vector_each(location, &profile->locations) {
        put_number(&part, LOCATION_ID, id++);
        put_number(&part, LOCATION_MAPPING, mapping_id(encoder, location));
        put_number(&part, LOCATION_ADDRESS, location->address - (location->is_return && location->address));
        for (uint32_t level = location->position_count; level--;)
            put_line(encoder, &part, &profile->positions.items[location->first_position + level]);
        put_part(&encoder->bytes, PROFILE_LOCATION, &part);
    }
    put_number(&part, LOCATION_ID, id);
    put_line(encoder, &part, &(struct position){.function = CUT_FUNCTION, .file = NO_ID});
    put_part(&encoder->bytes, PROFILE_LOCATION, &part);
}

static void put_label(struct encoder *encoder, byte_buffer *sample, const char *key, const char *text,
                      uint32_t number)
{
    if (text && !*text)
        return;
    byte_buffer part = {0};
    put_text(encoder, &part, LABEL_KEY, key);
    if (text)
        put_text(encoder, &part, LABEL_TEXT, text);
    else
        put_number(&part, LABEL_NUMBER, number);
    put_part(sample, SAMPLE_LABEL, &part);
}

static void put_sample(struct encoder *encoder, const struct cell *cell)
{
    const struct profile *profile = encoder->profile;
    const struct context *context = cell_context(profile, cell);
    byte_buffer sample = {0}, list = {0};
    for (uint32_t node = cell->node; node != NO_ID; node = profile->nodes.items[node].parent)
        buffer_varint(&list, profile->nodes.items[node].location + 1);
    if (stack_is_cut(profile->nodes.items[cell->node].end))
        buffer_varint(&list, profile->locations.count + 1);
    put_part(&sample, SAMPLE_LOCATIONS, &list);

    for (uint32_t event = 0; event < profile->events.count; event++) {
        if (profile_is_sampled(profile))
            buffer_varint(&list, event == context->event ? cell->amount.samples : 0);
        buffer_varint(&list, event == context->event ? cell->amount.weight : 0);
    }
    put_part(&sample, SAMPLE_VALUES, &list);

    const struct profile_thread *thread = &profile->threads.items[context->thread];
    put_label(encoder, &sample, "process", thread->process_name, 0);
    put_label(encoder, &sample, "thread", thread->name, 0);
    put_label(encoder, &sample, "cgroup", thread->cgroup, 0);
    put_label(encoder, &sample, "pid", NULL, thread->pid);
    put_label(encoder, &sample, "tid", NULL, thread->tid);
    put_part(&encoder->bytes, PROFILE_SAMPLE, &sample);
}

static void put_facts(struct encoder *encoder)
{
    const struct profile *profile = encoder->profile;
    CLEANUP(text_vector_free) text_vector notes = {0};
    notes_collect(profile, &notes);
    vector_each(note, &notes)
        put_text(encoder, &encoder->bytes, PROFILE_COMMENT, *note);
    uint64_t duration_us = 0;
    vector_each(run, &profile->runs)
        duration_us += run->to_unix_us - run->from_unix_us;
    put_number(&encoder->bytes, PROFILE_TIME, profile->from_unix_us * NS_PER_US);
    if (profile->has_times)
        put_number(&encoder->bytes, PROFILE_DURATION, duration_us * NS_PER_US);
}

/* pprof prints them as they are, and a protocol buffer's strings must be UTF-8. */
static void put_strings(struct encoder *encoder)
{
    vector_each(string, &encoder->strings.entries) {
        AUTO_FREE char *text = escape_copy(ESCAPE_TERMINAL, string->bytes);
        put_bytes(&encoder->bytes, PROFILE_STRING, text, strlen(text));
    }
}

static void write_gzipped(const byte_buffer *bytes, FILE *out)
{
    z_stream stream = {.next_in = bytes->items};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        memory_exhausted();
    for (int status = Z_OK; status == Z_OK;) {
        uint8_t chunk[1 << 16];
        const size_t left = bytes->count - (size_t)(stream.next_in - bytes->items);
        stream.avail_in = left < GIB ? (uInt)left : (uInt)GIB;
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = deflate(&stream, left < GIB ? Z_FINISH : Z_NO_FLUSH);
        fwrite(chunk, 1, sizeof chunk - stream.avail_out, out);
    }
    deflateEnd(&stream);
}

void pprof_write(const struct profile *profile, FILE *out)
{
    struct encoder encoder = {.profile = profile};
    interner_add_text(&encoder.strings, "");
    put_types(&encoder);
    put_main_mapping(&encoder);
    put_locations(&encoder);
    vector_each(cell, &profile->cells)
        put_sample(&encoder, cell);
    put_facts(&encoder);
    put_strings(&encoder);
    write_gzipped(&encoder.bytes, out);

    buffer_free(&encoder.bytes);
    interner_free(&encoder.strings);
    id_map_free(&encoder.mappings);
    id_map_free(&encoder.functions);
}
