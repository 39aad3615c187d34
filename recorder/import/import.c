#include "recorder/import/import.h"
#include "recorder/data/data_objects.h"

#include "base/quantity.h"
#include "base/terminal.h"
#include "base/text.h"
#include "recorder/host/perf_abi.h"
#include "recorder/import/findings.h"
#include "recorder/import/provenance.h"
#include "recorder/import/recorded_kernel.h"

#include <signal.h>

#define COMPRESSION_ZSTD 1
#define RECORD_DEFERRED_CHAIN 22
/* In the misc of PERF_RECORD_LOST_SAMPLES: a filter of the user's dropped them. */
#define LOST_BY_FILTER (1 << 15)
/* A flush goes through all processes, and forgets those that have ended. So it waits for a second of recorded
 * time and, in a file, for the first of these sizes. After the second it comes in any case. */
#define LEAST_BYTES_A_FLUSH MIB
#define MOST_BYTES_A_FLUSH (256 * MIB)
/* A time this far from the run's start is damage, or is perf's stand-in for no time. */
#define MOST_RUN_NS (UINT64_C(366) * 24 * 3600 * NS_PER_S)

struct import {
    struct sample_source source;
    char *name;
    struct perf_file file;
    struct rounds rounds;
    struct recorded_kernel kernel;
    struct local_files files;
    struct imported_processes processes;
    struct imported_samples samples;
    struct missing_binaries missing;
    struct pipeline *pipeline;
    struct data_objects *objects; /* NULL unless some event has data addresses */
    const struct images *images;

    struct run_record run;
    uint64_t start_ns, now_ns; /* both 0 until the first record with a time */
    uint64_t last_sample_ns;
    uint64_t lost_as_announced, lost_as_read;
    bool has_build_id_mappings, has_seen_vdso, was_interrupted;
    struct import_outcome outcome;
    struct error *error;
    struct progress progress;
    text_vector messages;
};

static struct error *about_file(const struct import *import, struct error *error)
{
    return error_prefix(error, "cannot import %s", import->name);
}

static struct error *check_contents(const struct perf_file *file)
{
    const struct description *description = &file->description;
    if (description->is_from_stat)
        return error_new(
            "it is from perf stat record, which has counts and no samples. Use perf stat report");
    if (description->compression > COMPRESSION_ZSTD)
        return error_new("it is compressed by perf's method number %u, and prec reads only zstd",
                         description->compression);
    AUTO_FREE char *damage = import_damage(file);
    if (!description->events.count)
        return error_new("%s", damage ? damage : "it describes no events, so perf may have failed to start");
    return NULL;
}

static void begin_run(struct import *import)
{
    struct description *description = &import->file.description;
    struct run_record *run = &import->run;
    provenance_describe(&import->file, import->name, import->start_ns, run);
    event_table_fill(&import->samples.events, description, run);
    run->is_timeless = !import->start_ns;
    import->error = run->event_count ? pipeline_begin_run(import->pipeline, run, import->start_ns)
                                     : about_file(import, error_new("it has no event that prec can report"));
}

/* Moves the clock on, and returns the time to give the record. */
static uint64_t advance(struct import *import, uint64_t time_ns)
{
    if (!import->start_ns && !pipeline_has_begun(import->pipeline))
        import->start_ns = import->now_ns = time_ns;
    if (time_ns < import->start_ns || time_ns - import->start_ns > MOST_RUN_NS)
        return import->now_ns;
    if (time_ns > import->now_ns)
        import->now_ns = time_ns;
    pipeline_advance(import->pipeline, time_ns);
    return time_ns;
}

static void take_sample(struct import *import, const struct queued *record)
{
    /* Beginning the run replaces the earlier recording, which a file without one sound sample must not do. */
    if (!pipeline_has_begun(import->pipeline) && !imported_samples_check(&import->samples, record))
        return;
    const struct cursor bytes = cursor_over(record + 1, record->size);
    /* A sample may have a time even if the file's other records have none, and it was not sorted by that. */
    const struct described_event *event =
        record->time_ns ? NULL : description_event_of(&import->file.description, bytes);
    const uint64_t time_ns =
        advance(import, event ? record_time_ns(bytes, event->attr.sample_type) : record->time_ns);
    if (!pipeline_has_begun(import->pipeline))
        begin_run(import);
    if (import->error)
        return;
    if (time_ns > import->last_sample_ns)
        import->last_sample_ns = time_ns;
    imported_samples_take(&import->samples, record, time_ns);
}

/* The flag for a build-id can leak from another tool's event, but perf inject sets it in earnest. A device
 * number seldom looks like the size of an MD5 or a SHA-1. */
static bool parse_side_band(const struct import *import, const struct queued *record,
                            struct side_band *parsed)
{
    const bool is_sound = record_parse_side_band(record, true, parsed);
    const uint32_t size = parsed->mapping.build_id_size;
    if (import->has_build_id_mappings ||
        (is_sound && (!parsed->mapping.build_id || size == 16 || size == 20)))
        return is_sound;
    return record_parse_side_band(record, false, parsed);
}

/* Since Linux 6.0, perf ends a file with what it read from each event about its losses, as records with no
 * time. Those include the losses that the kernel had announced, and also any after its last announcement. */
static void take_loss(struct import *import, const struct queued *record, const struct side_band *parsed)
{
    const uint64_t before =
        import->lost_as_announced > import->lost_as_read ? import->lost_as_announced : import->lost_as_read;
    if (parsed->type == PERF_RECORD_LOST_SAMPLES && parsed->misc & LOST_BY_FILTER)
        return;
    if (parsed->type == PERF_RECORD_LOST_SAMPLES && record->time_ns) {
        pipeline_lose_samples(import->pipeline, parsed->lost);
        return;
    }
    uint64_t *sum = parsed->type == PERF_RECORD_LOST ? &import->lost_as_announced : &import->lost_as_read;
    *sum += parsed->lost;
    if (*sum > before)
        pipeline_lose_samples(import->pipeline, *sum - before);
}

static void take_task_record(struct import *import, const struct queued *record,
                             const struct side_band *parsed)
{
    if (!import->has_seen_vdso && parsed->mapping.path && strcmp(parsed->mapping.path, "[vdso]") == 0) {
        import->has_seen_vdso = true;
        import->files.is_this_kernel = recorded_kernel_is_running(&import->kernel);
    }
    /* Two records of one ring can be a few microseconds out of order, which does no harm. */
    import->outcome.late_records += record->time_ns && parsed->type != PERF_RECORD_EXIT &&
                                    record->time_ns + NS_PER_MS < import->last_sample_ns;
    const uint64_t time_ns =
        record->time_ns ? advance(import, record->time_ns) : import->file.description.first_sample_ns;
    const bool is_made_up = !record->time_ns && !pipeline_has_begun(import->pipeline);
    imported_processes_take(&import->processes, parsed, time_ns, is_made_up);
}

static void take_side_band(struct import *import, const struct queued *record, const struct side_band *parsed)
{
    const unsigned mode = parsed->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    switch (parsed->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        import->outcome.has_unlisted_maps |= (parsed->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT) != 0;
        if (mode == PERF_RECORD_MISC_KERNEL)
            recorded_kernel_map(&import->kernel, &parsed->mapping);
        else if (mode != PERF_RECORD_MISC_GUEST_KERNEL && mode != PERF_RECORD_MISC_GUEST_USER)
            take_task_record(import, record, parsed);
        break;
    case PERF_RECORD_COMM:
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
    case RECORD_CGROUP:
        take_task_record(import, record, parsed);
        break;
    case PERF_RECORD_KSYMBOL:
        recorded_kernel_symbol(&import->kernel, &parsed->symbol);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        take_loss(import, record, parsed);
        break;
    case PERF_RECORD_THROTTLE:
        pipeline_throttle(import->pipeline);
        break;
    default:
        import->outcome.has_deferred_chains |= parsed->type == RECORD_DEFERRED_CHAIN;
        import->rounds.has_unknown_records |= parsed->type > RECORD_DEFERRED_CHAIN;
        break;
    }
}

static void take_record(void *context, const struct queued *record)
{
    struct import *import = context;
    struct side_band parsed;
    if (import->error)
        return;
    if (((const struct perf_event_header *)(record + 1))->type == PERF_RECORD_SAMPLE)
        take_sample(import, record);
    else if (parse_side_band(import, record, &parsed))
        take_side_band(import, record, &parsed);
    else
        import->outcome.malformed_records++;
}

static struct error *explain_no_samples(const struct import *import)
{
    AUTO_FREE char *damage = import_damage(&import->file);
    const uint64_t lost = pipeline_counts(import->pipeline)->lost_samples;
    TRY(check_contents(&import->file));
    if (import->samples.malformed)
        return error_new("it is damaged: none of its samples fits its description of the events");
    if (damage)
        return error_new("%s, before its first sample", damage);
    if (import->file.is_unfinished)
        return error_new("perf was killed before it had written any sample, or is still running");
    if (import->rounds.has_aux_data)
        return error_new(
            "it has only AUX trace data, which prec does not decode. To make samples of that, use "
            "perf inject --itrace=i100us --strip");
    if (lost)
        return error_new("it has no samples: perf lost all %s. Record with a larger --mmap-pages",
                         quantity_grouped(lost).text);
    return error_new("it has no samples");
}

static enum stream_result read_until_flush(struct import *import)
{
    const uint64_t since_bytes = import->rounds.bytes_read, since_ns = import->now_ns;
    const uint64_t least_bytes = import->file.size ? LEAST_BYTES_A_FLUSH : 0;
    for (;;) {
        const enum stream_result result = rounds_read(&import->rounds);
        if (import->file.size)
            terminal_progress(&import->progress, perf_file_position(&import->file), import->file.size);
        const uint64_t bytes = import->rounds.bytes_read - since_bytes;
        if (result != STREAM_RECORD || import->error || bytes >= MOST_BYTES_A_FLUSH ||
            (bytes >= least_bytes && import->now_ns - since_ns >= NS_PER_S))
            return result;
    }
}

/* Ctrl-C is how one ends the perf at the other end of a pipe, which then writes its last samples. So the
 * first is taken here, before it can stop the import. */
static void outlast_first_interrupt(struct import *import)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGINT);
    if (import->file.size || import->was_interrupted || sigtimedwait(&set, NULL, &(struct timespec){0}) < 0)
        return;
    import->was_interrupted = true;
    terminal_status("waiting for the end of the pipe; Ctrl-C again stops now");
}

static struct error *work(struct sample_source *source)
{
    struct import *import = (struct import *)source;
    const enum stream_result result = read_until_flush(import);
    outlast_first_interrupt(import);
    source->is_exhausted = import->outcome.is_complete = result == STREAM_ENDED;
    if (source->is_exhausted)
        rounds_finish(&import->rounds);
    missing_binaries_collect(&import->missing, import->images);
    source->status.flags = import_is_partial(&import->outcome) ? RUN_PARTLY_IMPORTED : 0;
    source->status.wall_ns = import->now_ns - import->start_ns;
    struct error *error = import->error;
    import->error = NULL;
    if (!error && source->is_exhausted && !pipeline_has_begun(import->pipeline))
        return about_file(import, explain_no_samples(import));
    return error;
}

static void close_source(struct sample_source *source)
{
    struct import *import = (struct import *)source;
    terminal_clear_status();
    /* What was read before a signal came is kept. */
    if (!source->is_exhausted && pipeline_has_begun(import->pipeline)) {
        rounds_finish(&import->rounds);
        missing_binaries_collect(&import->missing, import->images);
    }
    if (!pipeline_has_begun(import->pipeline))
        return;
    import_list_notes(&import->outcome, &import->messages);
    char *advice = recorded_kernel_advice(&import->kernel);
    if (advice)
        vector_push(&import->messages, advice);
    vector_each(note, &import->messages)
        pipeline_note(import->pipeline, *note);
    char *skipped = import_skipped(&import->outcome);
    if (skipped)
        vector_push(&import->messages, skipped);
}

static struct error *open_file(struct import *import, const char *path, const char *vmlinux)
{
    TRY(perf_file_open(&import->file, path));
    rounds_start(&import->rounds, &import->file, take_record, import);
    TRY(check_contents(&import->file));
    import->run.stacks = event_table_stacks(&import->file.description, &import->run.stack_size);
    return vmlinux ? recorded_kernel_use_file(&import->kernel, vmlinux) : NULL;
}

struct error *import_open(const char *path, const char *vmlinux, struct import **result)
{
    struct import *import = *result = memory_new(1, sizeof *import);
    import->name = text_copy(strcmp(path, "-") == 0 ? "stdin" : path);
    recorded_kernel_init(&import->kernel, &import->file);
    return about_file(import, open_file(import, path, vmlinux));
}

struct sample_source *import_source(struct import *import, struct pipeline *pipeline,
                                    const struct images *images)
{
    struct description *description = &import->file.description;
    const bool is_system_wide = provenance_is_system_wide(description);
    import->source = (struct sample_source){.work = work, .close = close_source, .fd = -1};
    import->pipeline = pipeline;
    import->images = images;
    vector_each(event, &description->events)
        if (event->layout.sample_type & PERF_SAMPLE_ADDR && !import->objects)
            data_objects_attach(import->objects = data_objects_new(), pipeline);
    import->progress.action = "importing";
    import->files.file = &import->file;
    import->processes = (struct imported_processes){
        .pipeline = pipeline, .files = &import->files, .is_system_wide = is_system_wide};
    import->samples = (struct imported_samples){.pipeline = pipeline,
                                                .processes = &import->processes,
                                                .description = description,
                                                .is_system_wide = is_system_wide};
    import->outcome = (struct import_outcome){.rounds = &import->rounds,
                                              .samples = &import->samples,
                                              .missing = &import->missing,
                                              .stacks = import->run.stacks};
    vector_each(event, &description->events) {
        import->processes.marks_exec |= event->attr.comm_exec;
        import->has_build_id_mappings |= perf_attr_flags(&event->attr)->build_id;
    }
    return &import->source;
}

enum stack_mode import_stacks(const struct import *import)
{
    return import->run.stacks;
}

struct foreign_kernel *import_kernel(struct import *import)
{
    return &import->kernel.interface;
}

const struct run_record *import_run(const struct import *import)
{
    return &import->run;
}

const text_vector *import_messages(const struct import *import)
{
    return &import->messages;
}

void import_free(struct import *import)
{
    if (!import)
        return;
    data_objects_free(import->objects);
    imported_samples_free(&import->samples);
    imported_processes_free(&import->processes);
    missing_binaries_free(&import->missing);
    local_files_free(&import->files);
    recorded_kernel_free(&import->kernel);
    rounds_free(&import->rounds);
    perf_file_close(&import->file);
    text_vector_free(&import->messages);
    free(import->name);
    free(import);
}
