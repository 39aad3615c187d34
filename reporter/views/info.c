/* What was recorded, where, and how good it is: --info. Each row is one fact of one section. */
#include "base/text.h"
#include "reporter/table/columns.h"
#include "reporter/views/local_time.h"
#include "reporter/views/views.h"

#include <inttypes.h>

/* Text has the section on a line of its own, and the others in each of its rows. */
static PRINTF_LIKE(2) const char *begin_section(struct table *table, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(title, format);
    const char *section = table_keep(table, text_copy(title));
    if (table->layout->is_text)
        table_add_row(&table->rows, NULL, NULL)->section = section;
    return section;
}

/* An empty fact is left out. */
static PRINTF_LIKE(4) void add_fact(struct table *table, const char *section, const char *name,
                                    const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(value, format);
    if (!*value)
        return;
    struct row *row = table_add_row(&table->rows, NULL, NULL);
    row->section = section;
    row->name = name;
    row->label = table_keep(table, text_copy(value));
}

static void add_recording(struct table *table, const struct profile_recording *recording)
{
    const char *section = begin_section(table, "Recording");
    add_fact(table, section, "file", "%s", recording->path);
    add_fact(table, section, "size", "%s", quantity_size(recording->bytes).text);
    add_fact(table, section, "ring size", "%s", quantity_size(recording->ring_bytes).text);
    add_fact(table, section, "format", "%" PRIu32 ".%" PRIu32 "%s", recording->major_version,
             recording->minor_version, recording->archived ? ", in an archive" : "");
    add_fact(table, section, "state", "%s%s",
             recording->live       ? "being recorded"
             : recording->was_live ? "archived while being recorded"
             : recording->finished ? "finished"
                                   : "not finished",
             recording->wrapped ? ", wrapped" : "");
    if (recording->damaged_bytes)
        add_fact(table, section, "damaged", "%s", quantity_size(recording->damaged_bytes).text);
}

static void add_machine(struct table *table, const char *section, const struct run_record *record)
{
    add_fact(table, section, "host", "%s", record->host);
    add_fact(table, section, "kernel", "%s", record->kernel);
    add_fact(table, section, "architecture", "%s", record->architecture);
    add_fact(table, section, "CPU", "%s", record->cpu_model);
    if (record->cpu_count)
        add_fact(table, section, "CPUs", "%" PRIu32, record->cpu_count);
}

static void add_run(struct table *table, const struct profile_run *run)
{
    static const char *const modes[] = {"a command", "running processes", "the whole system"};
    static const char *const stacks[] = {"none", "by unwind tables", "by frame pointers"};
    const struct run_record *record = &run->record;
    const struct run_status *status = &run->status;
    const char *section = begin_section(table, "Run %" PRIu32, run->number);
    add_fact(table, section, "of", "%s%s%s",
             record->mode < COUNT_OF(modes) ? modes[record->mode] : UNKNOWN_NAME, *record->target ? ": " : "",
             record->target);
    add_fact(table, section, "command", "%s", record->command);
    add_fact(table, section, "started", "%s", local_time_text(record->start_unix_us, 0).text);
    add_fact(table, section, "wall time", "%s", quantity_time(status->wall_ns).text);
    if (status->flags & RUN_CPU_TIMES)
        add_fact(table, section, "CPU time", "%s user, %s system", quantity_time(status->user_ns).text,
                 quantity_time(status->system_ns).text);
    if (status->flags & RUN_EXITED)
        add_fact(table, section, "exit status", "%" PRIu64 "%s%s", status->exit_status,
                 status->flags & RUN_KILLED ? ", by a signal" : "",
                 status->flags & RUN_INTERRUPTED ? ", interrupted" : "");
    if (status->peak_memory_bytes)
        add_fact(table, section, "peak memory", "%s%s",
                 status->flags & RUN_PEAK_MEMORY_IS_BOUND ? "at most " : "",
                 quantity_size(status->peak_memory_bytes).text);
    if (record->pair_number)
        add_fact(table, section, "pair", "%" PRIu32, record->pair_number);
    add_fact(table, section, "imported from", "%s", record->origin);
    add_machine(table, section, record);
    add_fact(table, section, "simulated", "%s", record->simulation);
    add_fact(table, section, "stacks", "%s",
             record->stacks < COUNT_OF(stacks) ? stacks[record->stacks] : UNKNOWN_NAME);
    if (!record->is_timeless) {
        add_fact(table, section, "covers", "%s..%s", local_time_text(run->from_unix_us, 0).text,
                 local_time_text(run->to_unix_us, 0).text);
        add_fact(table, section, "samples", "%" PRIu64 " written, %" PRIu64 " in the file, %" PRIu64 " lost",
                 status->samples, run->samples_read, status->lost_samples);
    }
    if (run->bursts.count)
        add_fact(table, section, "bursts", "%zu", run->bursts.count);
    if (run->has_data)
        add_fact(table, section, "data", "recorded, for --by data");
    if (status->throttles)
        add_fact(table, section, "throttled", "%" PRIu64 " time%s", status->throttles,
                 text_plural(status->throttles));
    vector_each(note, &run->notes)
        add_fact(table, section, "note", "%s", *note);
}

static void add_event(struct table *table, const char *section, const struct profile_event *event)
{
    static const char *const modes[] = {"", ", user mode", ", kernel mode", ", user and kernel mode"};
    const struct event_record *record = &event->record;
    const char *mode = modes[!!(record->flags & EVENT_USER) + 2 * !!(record->flags & EVENT_KERNEL)];
    if (record->method == METHOD_MODELLED) {
        AUTO_FREE char *estimate = heading_estimate(event);
        add_fact(table, section, record->name, "%s", estimate);
        return;
    }
    if (record->method == METHOD_EXACT) {
        add_fact(table, section, record->name, "%" PRIu64 " simulated", event->total.weight);
        return;
    }
    if (record->measure == MEASURE_WALL_TIME) {
        add_fact(table, section, record->name, "%s of threads' time, and %s more of idle threads'",
                 quantity_time(event->total.weight).text, quantity_time(event->idle.weight).text);
        return;
    }
    AUTO_FREE char *rate = record->period          ? text_format("every %" PRIu64, record->period)
                           : !record->frequency_hz ? text_copy("taken with another event's")
                                                   : text_format("at %" PRIu64 " Hz", record->frequency_hz);
    add_fact(table, section, record->name, "%" PRIu64 " sample%s %s, standing for %s%s", event->total.samples,
             text_plural(event->total.samples), rate,
             (record->unit == UNIT_NANOSECONDS ? quantity_time : quantity_grouped)(event->total.weight).text,
             mode);
}

static uint64_t by_image(const struct profile *profile, const struct cell *cell, void *context)
{
    (void)context;
    return cell_location(profile, cell)->image;
}

static void add_images(struct table *table)
{
    const char *section = begin_section(table, "Images");
    tally_cells(&table->tallies[0], table->profile, by_image, NULL);
    vector_each(counted, &table->tallies[0].rows) {
        const struct profile_image *image = &table->profile->images.items[counted->key];
        const bool is_file = image_traits(&image->record)->is_file;
        const bool has_id = image->record.identity.build_id_size;
        add_fact(table, section, image->name, "%.2f%%%s%s%s%s%s", amount_percent(counted->self, table->whole),
                 is_file ? ", " : "", is_file ? image->record.path : "", has_id ? ", build-id " : "",
                 has_id ? identity_text(&image->record.identity).text : "",
                 image->missing ? ", not found" : "");
    }
}

static void add_quality(struct table *table)
{
    CLEANUP(quality_free) struct quality quality = {0};
    quality_assess(&quality, table->profile);
    const char *section = begin_section(table, "Quality");
    add_fact(table, section, "complete", "%s", quality.complete ? "yes" : "no");
    add_fact(table, section, "lost", "%" PRIu64, quality.lost);
    add_fact(table, section, "unnamed", "%" PRIu64, quality.unnamed);
    if (table->profile->has_stacks)
        add_fact(table, section, "cut stacks", "%" PRIu64, quality.cut_stacks);
    add_fact(table, section, "warnings", "%zu", quality.warnings.count);
    vector_each(trifle, &quality.trifles)
        add_fact(table, section, "minor", "%s", *trifle);
}

static struct value get_name(const struct spot *spot)
{
    struct value value = value_of_text(spot->row->name ?: spot->row->section);
    value.indent = spot->row->name ? 2 : 0;
    value.colour = spot->row->name ? NULL : "1";
    return value;
}

static void write_recordings(const struct table *table, struct json *json)
{
    json_array_begin(json, "recordings");
    vector_each(recording, &table->profile->recordings) {
        json_object_begin(json, NULL);
        json_text(json, "path", recording->path);
        json_unsigned(json, "bytes", recording->bytes);
        json_unsigned(json, "ring_bytes", recording->ring_bytes);
        json_bool(json, "archived", recording->archived);
        json_bool(json, "live", recording->live);
        json_bool(json, "finished", recording->finished);
        json_bool(json, "wrapped", recording->wrapped);
        json_object_end(json);
    }
    json_array_end(json);
}

static void build(struct table *table)
{
    const struct profile *profile = table->profile;
    for (size_t id = 0; id < profile->recordings.count; id++) {
        add_recording(table, &profile->recordings.items[id]);
        vector_each(run, &profile->runs)
            if (run->recording == id)
                add_run(table, run);
    }
    const char *section = begin_section(table, "Events");
    vector_each(event, &profile->events)
        add_event(table, section, event);
    add_images(table);
    add_quality(table);

    table->untitled = true;
    table->write_json = write_recordings;
    COLUMN_ADD(table, .key = "section", FIELD(column_text, section));
    COLUMN_ADD(table, "", "name", .width = 18, .get = get_name);
    COLUMN_ADD(table, "", "value", FIELD(column_text, label));
}

const struct view info_view = {"--info", build, 0, NAME_FUNCTIONS, false};
