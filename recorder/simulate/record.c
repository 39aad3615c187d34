#include "recorder/simulate/record.h"

#include "base/clock.h"
#include "base/interner.h"
#include "base/text.h"
#include "recorder/simulate/valgrind_log.h"

#include <sys/stat.h>

/* A binary that is loaded in the process whose samples are being written. */
struct placed_object {
    const struct loaded_object *loaded;
    struct image_record *image; /* NULL until it is needed, since its file is then copied */
};

struct converter {
    struct sample_source source;
    const struct simulation_request *request;
    struct launch *launch;
    struct simulation *simulation;
    const struct simulated_selection *selection;
    struct pipeline *pipeline;
    struct run_record run;
    bool has_begun;
    struct image_record no_file;
    struct interner changed_paths;
    VECTOR(struct image_record *) changed_images; /* one for each changed path */

    const struct valgrind_log *log;
    VECTOR(struct placed_object) objects; /* the last loaded first */
};

static struct error *begin_run(struct converter *converter)
{
    if (converter->has_begun)
        return NULL;
    struct run_record *run = &converter->run;
    run->simulation = converter->simulation->description;
    run->is_timeless = true;
    simulated_describe(converter->selection, METHOD_EXACT, run);
    TRY(pipeline_begin_run(converter->pipeline, run, 0));
    converter->has_begun = true;
    return NULL;
}

/* An image with no identity, which no file will ever be taken for. */
static struct image_record *changed_image(struct converter *converter, const char *path)
{
    const uint32_t id = interner_add_text(&converter->changed_paths, path);
    if (id == converter->changed_images.count) {
        struct image_record *image = memory_new(1, sizeof *image);
        image->path = interner_keep(&converter->changed_paths, path);
        vector_push(&converter->changed_images, image);
    }
    return converter->changed_images.items[id];
}

/* Files are opened only now that the command has ended, and it may have replaced one since loading it. */
static struct image_record *image_of(struct converter *converter, struct placed_object *object)
{
    if (!object->image) {
        const char *path = object->loaded->path;
        const uint64_t loaded_ns =
            converter->log->exec_unix_ns + (object->loaded->elapsed_ms + 1) * NS_PER_MS;
        struct stat status;
        const bool is_gone = stat(path, &status) != 0 || timespec_ns(status.st_ctim) > loaded_ns;
        object->image = is_gone ? changed_image(converter, path) : pipeline_image(converter->pipeline, path);
    }
    return object->image;
}

static struct frame frame_in_object(struct converter *converter, const struct simulated_site *site)
{
    vector_each(object, &converter->objects) {
        if (strcmp(object->loaded->path, site->object) != 0)
            continue;
        struct frame frame = {.image = image_of(converter, object)};
        const struct identity *identity = &frame.image->identity;
        if (!identity->load_count || identity_offset(identity, site->address, &frame.offset))
            return frame;
    }
    return (struct frame){.image = &converter->no_file};
}

/* callgrind gives an object only for its .text: a PLT, .init and other sections come with the process's
 * addresses. If several objects were loaded at such an address in turn, none of them is charged. */
static struct frame frame_at_address(struct converter *converter, uint64_t address)
{
    const struct frame unknown = {.image = &converter->no_file};
    struct frame found = unknown;
    vector_each(object, &converter->objects) {
        if (address < object->loaded->bias)
            continue;
        struct frame frame = {.image = image_of(converter, object)};
        if (!identity_offset(&frame.image->identity, address - object->loaded->bias, &frame.offset))
            continue;
        if (found.image != unknown.image && (found.image != frame.image || found.offset != frame.offset))
            return unknown;
        found = frame;
    }
    return found;
}

/* Returns the program's object, or NULL. */
static struct placed_object *place_objects(struct converter *converter, const struct valgrind_log *log)
{
    converter->log = log;
    converter->objects.count = 0;
    for (; log; log = log->parent)
        for (size_t index = log->objects.count; index-- > 0;)
            /* valgrind's own code is in the process, and is not simulated. */
            if (!text_starts_with(text_basename(log->objects.items[index].path), "callgrind-"))
                vector_push(&converter->objects,
                            (struct placed_object){.loaded = &log->objects.items[index]});
    return converter->objects.count ? vector_last(&converter->objects) : NULL;
}

static void write_site(struct converter *converter, struct thread_record *thread,
                       const struct simulated_site *site)
{
    const struct frame frame =
        site->object ? frame_in_object(converter, site) : frame_at_address(converter, site->address);
    for (uint32_t event = 0; event < converter->selection->count; event++) {
        const uint64_t count = simulated_event_count(converter->selection->events[event], &site->costs);
        const struct sample sample = {.thread = thread,
                                      .cpu = CPU_UNKNOWN,
                                      .event = event,
                                      .count = count,
                                      .weight = count,
                                      .frames = &frame,
                                      .frame_count = 1};
        if (count)
            pipeline_resolved_sample(converter->pipeline, &sample);
    }
}

static struct error *write_process(void *context, const struct valgrind_log *log,
                                   const struct simulated_site *sites, size_t count)
{
    struct converter *converter = context;
    TRY(begin_run(converter));
    struct placed_object *program = place_objects(converter, log);
    const char *name = text_basename(log->command);
    struct thread_record thread = {.pid = log->pid,
                                   .own_pid = log->pid,
                                   .name = name,
                                   .process_name = name,
                                   .application = program ? image_of(converter, program) : NULL};
    for (size_t index = 0; index < count; index++) {
        /* The kernel's thread ids are not known, so all but the main thread go by valgrind's numbers. */
        const uint32_t tid = sites[index].thread ? sites[index].thread : log->pid;
        if (tid != thread.tid) {
            thread.tid = tid;
            thread.written = (struct written_as){0};
        }
        write_site(converter, &thread, &sites[index]);
    }
    return NULL;
}

static void finish(struct converter *converter, bool is_whole)
{
    const struct launch *launch = converter->launch;
    text_vector *warnings = &converter->simulation->report.warnings;
    vector_each(image, &converter->changed_images)
        vector_push(warnings,
                    text_format("%s was changed or removed while the command ran, so its counts have "
                                "no names. Leave it in place until prec has finished.",
                                (*image)->path));
    if (!is_whole)
        pipeline_note(converter->pipeline,
                      "The simulator's output was converted only in part. Simulate again.");
    vector_each(warning, warnings)
        pipeline_note(converter->pipeline, *warning);
    /* The CPU times are the simulator's, and say nothing of the command. */
    converter->source.status = (struct run_status){
        .flags = (is_whole ? RUN_EXITED : 0U) | (converter->simulation->was_paused ? RUN_PARTIAL : 0U) |
                 (launch->was_killed ? RUN_KILLED : 0U) | (launch->stop_signal ? RUN_INTERRUPTED : 0U),
        .wall_ns = launch->wall_ns,
        .exit_status = (uint64_t)launch->exit_status,
    };
}

static struct error *simulate(struct sample_source *source)
{
    struct converter *converter = (struct converter *)source;
    converter->run.start_unix_us = clock_ns(CLOCK_REALTIME) / NS_PER_US;
    const struct site_sink sink = {write_process, converter};
    struct error *error = simulation_run(converter->simulation, converter->request, &sink, converter->launch);
    if (!error)
        error = begin_run(converter);
    if (converter->has_begun)
        finish(converter, !error);
    source->is_exhausted = true;
    return error;
}

static void close_source(struct sample_source *source)
{
    struct converter *converter = (struct converter *)source;
    vector_each(image, &converter->changed_images)
        free(*image);
    vector_free(&converter->changed_images);
    interner_free(&converter->changed_paths);
    vector_free(&converter->objects);
    free(converter);
}

struct sample_source *simulation_source_open(struct simulation *simulation,
                                             const struct simulation_request *request,
                                             const struct simulated_selection *selection,
                                             const struct run_record *facts, struct pipeline *pipeline,
                                             struct launch *launch)
{
    struct converter *converter = memory_new(1, sizeof *converter);
    *converter = (struct converter){
        .source = {.work = simulate, .close = close_source},
        .request = request,
        .launch = launch,
        .simulation = simulation,
        .selection = selection,
        .pipeline = pipeline,
        .run = *facts,
        .no_file = {.kind = IMAGE_UNMAPPED, .path = "[unknown]"},
    };
    return &converter->source;
}
