/* The Firefox Profiler's processed format, which unlike its Gecko format has weights. The profiler upgrades
 * older versions as it loads them, so this stays at one. */
#include "base/json.h"
#include "base/quantity.h"
#include "base/text.h"
#include "reporter/export/export.h"
#include "reporter/export/frame.h"
#include "reporter/export/notes.h"
#include "reporter/export/tracks.h"

#include <inttypes.h>

#define PROCESSED_VERSION 48
#define GECKO_VERSION 29
#define RESOURCE_LIBRARY "1"

/* Numbers distinct keys in the order that they come. */
struct row_set {
    struct id_map ids;
    VECTOR(uint64_t) keys;
};

/* Each of the format's threads has tables of its own. */
struct thread_tables {
    const struct profile *profile;
    struct json *json;
    struct row_set stacks;    /* id_pair(prefix, frame) */
    struct row_set frames;    /* id_pair(row in functions, line) */
    struct row_set functions; /* the profile's id */
    struct row_set resources; /* the image */
    struct id_map node_stacks;
    struct interner strings;
};

void firefox_prepare(struct profile_request *request)
{
    request->keep |= KEEP_STACKS | KEEP_THREADS | KEEP_TIME;
    request->naming = NAME_LINES;
    request->time_step_us = 1;
}

static uint32_t row_add(struct row_set *rows, uint64_t key)
{
    const uint32_t id = id_map_intern(&rows->ids, key, rows->keys.count);
    if (id == rows->keys.count)
        vector_push(&rows->keys, key);
    return id;
}

static void row_set_free(struct row_set *rows)
{
    id_map_free(&rows->ids);
    vector_free(&rows->keys);
}

static uint32_t stack_add(struct thread_tables *tables, uint32_t prefix, uint32_t function, uint32_t line)
{
    const uint32_t frame = row_add(&tables->frames, id_pair(row_add(&tables->functions, function), line));
    return row_add(&tables->stacks, id_pair(prefix, frame));
}

static uint32_t stack_of_node(struct thread_tables *tables, uint32_t node)
{
    const struct profile *profile = tables->profile;
    uint32_t stack = id_map_get(&tables->node_stacks, node);
    if (stack != NO_ID)
        return stack;
    if (stack_is_cut(profile->nodes.items[node].end))
        stack = stack_add(tables, NO_ID, CUT_FUNCTION, 0);
    CLEANUP(id_vector_free) id_vector positions = {0};
    profile_stack(profile, node, &positions);
    vector_each(id, &positions) {
        /* A frame's line is read as one of its function's file. */
        const struct position *at = &profile->positions.items[*id];
        const bool in_own_file = at->file == profile->functions.items[at->function].file;
        stack = stack_add(tables, stack, at->function, in_own_file ? at->line : 0);
    }
    id_map_put(&tables->node_stacks, node, stack);
    return stack;
}

/* NULL for CUT_FUNCTION. */
static const struct profile_function *function_in_row(const struct thread_tables *tables, size_t row)
{
    const uint64_t id = tables->functions.keys.items[row];
    return id == CUT_FUNCTION ? NULL : &tables->profile->functions.items[id];
}

/* A column's value in a row; NO_ID is null. */
typedef uint32_t column_value(struct thread_tables *tables, size_t row);

static uint32_t stack_prefix(struct thread_tables *tables, size_t row)
{
    return (uint32_t)(tables->stacks.keys.items[row] >> 32);
}

static uint32_t stack_frame(struct thread_tables *tables, size_t row)
{
    return (uint32_t)tables->stacks.keys.items[row];
}

static uint32_t frame_function(struct thread_tables *tables, size_t row)
{
    return (uint32_t)(tables->frames.keys.items[row] >> 32);
}

static uint32_t frame_line(struct thread_tables *tables, size_t row)
{
    return (uint32_t)tables->frames.keys.items[row] ?: NO_ID;
}

static uint32_t frame_category(struct thread_tables *tables, size_t row)
{
    return frame_kind_of(tables->profile,
                         (uint32_t)tables->functions.keys.items[frame_function(tables, row)]);
}

static uint32_t stack_category(struct thread_tables *tables, size_t row)
{
    return frame_category(tables, stack_frame(tables, row));
}

static uint32_t function_name(struct thread_tables *tables, size_t row)
{
    AUTO_FREE char *name = frame_label(tables->profile, (uint32_t)tables->functions.keys.items[row]);
    return interner_add_text(&tables->strings, name);
}

static uint32_t function_file(struct thread_tables *tables, size_t row)
{
    const struct profile_function *function = function_in_row(tables, row);
    if (!function || function->file == NO_ID)
        return NO_ID;
    return interner_add_text(&tables->strings, tables->profile->files.items[function->file].path);
}

static uint32_t function_line(struct thread_tables *tables, size_t row)
{
    const struct profile_function *function = function_in_row(tables, row);
    return function && function->line ? function->line : NO_ID;
}

static uint32_t resource_image(struct thread_tables *tables, size_t row)
{
    return (uint32_t)tables->resources.keys.items[row];
}

static uint32_t resource_name(struct thread_tables *tables, size_t row)
{
    return interner_add_text(&tables->strings,
                             tables->profile->images.items[resource_image(tables, row)].name);
}

static void write_column(struct thread_tables *tables, const char *key, size_t rows, column_value *value_of)
{
    json_array_begin(tables->json, key);
    for (size_t row = 0; row < rows; row++) {
        const uint32_t value = value_of(tables, row);
        if (value == NO_ID)
            json_text(tables->json, NULL, NULL);
        else
            json_unsigned(tables->json, NULL, value);
    }
    json_array_end(tables->json);
}

/* Columns, named in a list with commas, that have this JSON literal in every row. */
static void write_constant(struct json *json, const char *keys, size_t rows, const char *literal)
{
    CLEANUP(text_vector_free) text_vector names = {0};
    text_split(keys, ',', &names);
    vector_each(name, &names) {
        json_array_begin(json, *name);
        for (size_t row = 0; row < rows; row++) {
            fputs(row ? "," : "", json->out);
            fputs(literal, json->out);
        }
        json_array_end(json);
    }
}

static size_t table_begin(struct json *json, const char *key, size_t rows)
{
    json_object_begin(json, key);
    json_unsigned(json, "length", rows);
    return rows;
}

static void write_stack_tables(struct thread_tables *tables)
{
    struct json *json = tables->json;
    size_t rows = table_begin(json, "stackTable", tables->stacks.keys.count);
    write_column(tables, "prefix", rows, stack_prefix);
    write_column(tables, "frame", rows, stack_frame);
    write_column(tables, "category", rows, stack_category);
    write_constant(json, "subcategory", rows, "0");
    json_object_end(json);

    rows = table_begin(json, "frameTable", tables->frames.keys.count);
    write_column(tables, "func", rows, frame_function);
    write_column(tables, "line", rows, frame_line);
    write_column(tables, "category", rows, frame_category);
    write_constant(json, "address", rows, "-1");
    write_constant(json, "subcategory,inlineDepth,innerWindowID", rows, "0");
    write_constant(json, "nativeSymbol,implementation,column", rows, "null");
    json_object_end(json);
}

static void write_function_tables(struct thread_tables *tables)
{
    struct json *json = tables->json;
    size_t rows = table_begin(json, "funcTable", tables->functions.keys.count);
    write_column(tables, "name", rows, function_name);
    write_column(tables, "fileName", rows, function_file);
    write_column(tables, "lineNumber", rows, function_line);
    write_constant(json, "columnNumber", rows, "null");
    write_constant(json, "isJS,relevantForJS", rows, "false");
    json_array_begin(json, "resource");
    for (size_t row = 0; row < rows; row++) {
        const struct profile_function *function = function_in_row(tables, row);
        /* A label, such as a wait, belongs to no library. */
        const struct image_record *image =
            function ? &tables->profile->images.items[function->image].record : NULL;
        const bool has_library = image && image->kind != IMAGE_UNMAPPED && !image_traits(image)->is_wait;
        json_signed(json, NULL, has_library ? (int64_t)row_add(&tables->resources, function->image) : -1);
    }
    json_array_end(json);
    json_object_end(json);

    rows = table_begin(json, "resourceTable", tables->resources.keys.count);
    write_column(tables, "lib", rows, resource_image);
    write_column(tables, "name", rows, resource_name);
    write_constant(json, "host", rows, "null");
    write_constant(json, "type", rows, RESOURCE_LIBRARY);
    json_object_end(json);

    table_begin(json, "nativeSymbols", 0);
    write_constant(json, "libIndex,address,name,functionSize", 0, "");
    json_object_end(json);
}

static double mean_weight(const struct profile_event *event)
{
    if (event->record.measure == MEASURE_WALL_TIME)
        return NS_PER_MS;
    return event->total.weight ? (double)event->total.weight / (double)event->total.samples : 1;
}

static double ms_since_start(const struct profile *profile, uint64_t unix_us)
{
    return unix_us > profile->from_unix_us ? (double)(unix_us - profile->from_unix_us) / 1000 : 0;
}

/* A sample of the mean weight weighs 1. A stretch of elapsed time weighs its milliseconds. */
static void write_samples(struct thread_tables *tables, const struct profile_event *event,
                          const uint32_t *cells, size_t count)
{
    const struct profile *profile = tables->profile;
    struct json *json = tables->json;
    table_begin(json, "samples", count);
    json_text(json, "weightType", event->record.measure == MEASURE_WALL_TIME ? "tracing-ms" : "samples");
    json_array_begin(json, "stack");
    for (size_t i = 0; i < count; i++)
        json_unsigned(json, NULL, stack_of_node(tables, profile->cells.items[cells[i]].node));
    json_array_end(json);
    json_array_begin(json, "time");
    for (size_t i = 0; i < count; i++) {
        const struct context *context = cell_context(profile, &profile->cells.items[cells[i]]);
        json_real(json, NULL, ms_since_start(profile, context->time_unix_us), 3);
    }
    json_array_end(json);
    json_array_begin(json, "weight");
    for (size_t i = 0; i < count; i++)
        json_real(json, NULL, (double)profile->cells.items[cells[i]].amount.weight / mean_weight(event), 4);
    json_array_end(json);
    if (event->record.measure == MEASURE_CPU_TIME) {
        json_array_begin(json, "threadCPUDelta");
        for (size_t i = 0; i < count; i++)
            json_unsigned(json, NULL, profile->cells.items[cells[i]].amount.weight);
        json_array_end(json);
    }
    json_object_end(json);
}

/* The format has one measure a thread, so each event is a thread of its own. Threads are told apart by
 * tid, and processes by pid, so those of later runs and events get a suffix. */
static void write_identity(struct json *json, const struct profile *profile,
                           const struct profile_thread *thread, uint32_t event)
{
    const char *event_name = profile->events.items[event].record.name;
    AUTO_FREE char *name = profile->events.count > 1 ? text_format("%s (%s)", thread->name, event_name)
                                                     : text_copy(thread->name);
    AUTO_FREE char *run = thread->run ? text_format(".%" PRIu32, thread->run) : text_copy("");
    AUTO_FREE char *pid = text_format("%" PRIu32 "%s", thread->pid, run);
    AUTO_FREE char *tid =
        text_format("%" PRIu32 "%s%s%s", thread->tid, run, event ? " " : "", event ? event_name : "");
    json_text(json, "name", name);
    json_text(json, "processName", thread->process_name);
    json_text(json, "processType", "default");
    json_text(json, "pid", pid);
    json_text(json, "tid", tid);
    json_bool(json, "isMainThread", thread->pid == thread->tid && profile->events.count == 1);
    json_unsigned(json, "processStartupTime", 0);
    json_text(json, "processShutdownTime", NULL);
    json_unsigned(json, "registerTime", 0);
    json_text(json, "unregisterTime", NULL);
    write_constant(json, "pausedRanges", 0, "");
}

static void write_thread(struct json *json, const struct profile *profile, const struct tracks *tracks,
                         size_t start, size_t end)
{
    const struct context *context = tracks_context(tracks, profile, start);
    const uint32_t thread = tracks->threads.items[tracks->of_thread.items[context->thread]];
    struct thread_tables tables = {.profile = profile, .json = json};
    json_object_begin(json, NULL);
    write_identity(json, profile, &profile->threads.items[thread], context->event);
    write_samples(&tables, &profile->events.items[context->event], &tracks->cells.items[start], end - start);
    write_stack_tables(&tables);
    write_function_tables(&tables);
    table_begin(json, "markers", 0);
    write_constant(json, "data,name,startTime,endTime,phase,category", 0, "");
    json_object_end(json);
    json_array_begin(json, "stringArray");
    vector_each(string, &tables.strings.entries)
        json_text(json, NULL, string->bytes);
    json_array_end(json);
    json_object_end(json);

    row_set_free(&tables.stacks);
    row_set_free(&tables.frames);
    row_set_free(&tables.functions);
    row_set_free(&tables.resources);
    id_map_free(&tables.node_stacks);
    interner_free(&tables.strings);
}

static void write_categories(struct json *json)
{
    static const char *const colours[FRAME_KIND_COUNT] = {"orange", "blue", "purple", "green",
                                                          "yellow", "red",  "grey"};
    json_array_begin(json, "categories");
    for (enum frame_kind kind = 0; kind < FRAME_KIND_COUNT; kind++) {
        json_object_begin(json, NULL);
        json_text(json, "name", frame_kind_name(kind));
        json_text(json, "color", colours[kind]);
        write_constant(json, "subcategories", 1, "\"Other\"");
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_notes(struct json *json, const struct profile *profile)
{
    CLEANUP(text_vector_free) text_vector notes = {0};
    notes_collect(profile, &notes);
    json_array_begin(json, "extra");
    json_object_begin(json, NULL);
    json_text(json, "label", "Recording");
    json_array_begin(json, "entries");
    vector_each(note, &notes) {
        json_object_begin(json, NULL);
        json_text(json, "label", "Note");
        json_text(json, "format", "string");
        json_text(json, "value", *note);
        json_object_end(json);
    }
    json_array_end(json);
    json_object_end(json);
    json_array_end(json);
}

static double interval_ms(const struct profile_event *event)
{
    if (event->record.unit == UNIT_NANOSECONDS && event->total.weight)
        return mean_weight(event) / 1e6;
    return event->record.frequency_hz ? 1000 / (double)event->record.frequency_hz : 1;
}

static void write_meta(struct json *json, const struct profile *profile)
{
    AUTO_FREE char *product = text_format("%s%s", notes_subject(profile),
                                          profile_is_sampled(profile) ? ""
                                          : profile_is_exact(profile) ? " (simulated)"
                                                                      : " (estimated)");
    json_object_begin(json, "meta");
    json_unsigned(json, "preprocessedProfileVersion", PROCESSED_VERSION);
    json_unsigned(json, "version", GECKO_VERSION);
    json_text(json, "product", product);
    json_text(json, "importedFrom", "prec " PREC_VERSION);
    json_real(json, "startTime", (double)profile->from_unix_us / 1000, 3);
    if (profile->has_times) {
        json_unsigned(json, "profilingStartTime", 0);
        json_real(json, "profilingEndTime", ms_since_start(profile, profile->to_unix_us), 3);
    }
    json_real(json, "interval", interval_ms(profile->events.items), 6);
    json_unsigned(json, "processType", 0);
    json_unsigned(json, "stackwalk", profile->has_stacks);
    /* Without this, the Firefox Profiler would send the build-ids to a symbol server. */
    json_bool(json, "symbolicated", true);
    json_bool(json, "symbolicationNotSupported", true);
    json_bool(json, "usesOnlyOneStackType", true);
    json_bool(json, "doesNotUseFrameImplementation", true);
    json_bool(json, "sourceCodeIsNotOnSearchfox", true);
    write_constant(json, "markerSchema", 0, "");
    json_object_begin(json, "sampleUnits");
    json_text(json, "time", "ms");
    json_text(json, "eventDelay", "ms");
    json_text(json, "threadCPUDelta", "ns");
    json_object_end(json);
    write_categories(json);
    write_notes(json, profile);
    json_object_end(json);
}

static void write_libraries(struct json *json, const struct profile *profile)
{
    json_array_begin(json, "libs");
    vector_each(image, &profile->images) {
        const struct identity *identity = &image->record.identity;
        json_object_begin(json, NULL);
        json_text(json, "name", image->name);
        json_text(json, "path", image->record.path);
        json_text(json, "debugName", image->name);
        json_text(json, "debugPath", image->record.path);
        json_text(json, "arch", profile->runs.count ? profile->runs.items[0].record.architecture : "");
        json_text(json, "breakpadId", "");
        json_text(json, "codeId", identity->build_id_size ? identity_text(identity).text : NULL);
        json_object_end(json);
    }
    json_array_end(json);
}

void firefox_write(const struct profile *profile, FILE *out)
{
    CLEANUP(tracks_free) struct tracks tracks = {0};
    tracks_build(&tracks, profile);
    struct json json = {.out = out};
    json_object_begin(&json, NULL);
    write_meta(&json, profile);
    write_libraries(&json, profile);
    json_array_begin(&json, "threads");
    for (size_t start = 0, end; start < tracks.cells.count; start = end) {
        end = tracks_series_end(&tracks, profile, start);
        write_thread(&json, profile, &tracks, start, end);
    }
    json_array_end(&json);
    json_object_end(&json);
}
