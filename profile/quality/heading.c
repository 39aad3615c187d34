#include "profile/quality/heading.h"

#include "base/escape.h"
#include "base/text.h"
#include "profile/sums/interval.h"

#include <inttypes.h>
#include <math.h>

/* Recordings of like machines would repeat a line. */
PRINTF_LIKE(2) static void add_line(text_vector *lines, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(line, format);
    AUTO_FREE char *safe = escape_copy(ESCAPE_TERMINAL, line);
    vector_each(earlier, lines)
        if (strcmp(*earlier, safe) == 0)
            return;
    vector_push(lines, text_copy(safe));
}

static char *describe_rate(const struct event_record *event)
{
    if (event->method != METHOD_SAMPLED)
        return text_copy(", simulated");
    if (event->measure == MEASURE_WALL_TIME)
        return text_copy(", in samples of 1 ms");
    if (event->period)
        return text_format(" count %" PRIu64, event->period);
    return event->frequency_hz ? text_format(" at %" PRIu64 " Hz", event->frequency_hz)
                               : text_copy(" at another event's samples");
}

static void add_event_line(text_vector *lines, const struct event_record *event)
{
    AUTO_FREE char *description =
        *event->description ? text_format(" (%s)", event->description) : text_copy("");
    AUTO_FREE char *mask =
        event->unit_mask ? text_format(" with a unit mask of 0x%02" PRIx64, event->unit_mask) : text_copy("");
    AUTO_FREE char *rate = describe_rate(event);
    add_line(lines, "Counted %s events%s%s%s", event->name, description, mask, rate);
}

void heading_lines(const struct profile *profile, text_vector *lines)
{
    CLEANUP(interner_free) struct interner models = {0};
    vector_each(run, &profile->runs) {
        const struct run_record *record = &run->record;
        const size_t known = models.entries.count;
        if (interner_add_text(&models, record->cpu_model) < known)
            continue;
        const char *model = *record->cpu_model ? record->cpu_model : record->architecture;
        if (record->cpu_mhz)
            add_line(lines, "CPU: %s, speed %u MHz (estimated)", model, record->cpu_mhz);
        else
            add_line(lines, "CPU: %s", model);
    }
    vector_each(run, &profile->runs)
        if (*run->record.simulation)
            add_line(lines, "Simulated: %s", run->record.simulation);
    vector_each(run, &profile->runs)
        if (*run->record.origin)
            add_line(lines, "Imported from %s", run->record.origin);
    vector_each(event, &profile->events)
        add_event_line(lines, &event->record);
}

static void write_event(struct json *json, const struct profile_event *event)
{
    json_object_begin(json, NULL);
    json_text(json, "name", event->record.name);
    json_text(json, "unit", event->record.unit == UNIT_NANOSECONDS ? "ns" : "events");
    json_bool(json, "simulated", event->record.method != METHOD_SAMPLED);
    json_unsigned(json, "samples", event->total.samples);
    json_unsigned(json, "weight", event->total.weight);
    json_unsigned(json, "whole_weight", event->whole.weight);
    json_unsigned(json, "idle_samples", event->idle.samples);
    json_unsigned(json, "idle_weight", event->idle.weight);
    json_object_end(json);
}

static void write_quality(struct json *json, const struct quality *quality)
{
    json_object_begin(json, "quality");
    json_bool(json, "complete", quality->complete);
    json_bool(json, "wrapped", quality->wrapped);
    json_unsigned(json, "lost", quality->lost);
    json_unsigned(json, "unnamed", quality->unnamed);
    json_unsigned(json, "cut_stacks", quality->cut_stacks);
    json_unsigned(json, "damaged_bytes", quality->damaged_bytes);
    json_array_begin(json, "warnings");
    vector_each(warning, &quality->warnings)
        json_text(json, NULL, *warning);
    vector_each(trifle, &quality->trifles)
        json_text(json, NULL, *trifle);
    json_array_end(json);
    json_object_end(json);
}

static void write_if_known(struct json *json, const char *key, uint64_t value, bool is_known)
{
    if (is_known)
        json_unsigned(json, key, value);
    else
        json_text(json, key, NULL);
}

static void write_run(struct json *json, const struct profile_run *run)
{
    json_object_begin(json, NULL);
    json_unsigned(json, "wall_ns", run->status.wall_ns);
    write_if_known(json, "user_ns", run->status.user_ns, run->status.flags & RUN_CPU_TIMES);
    write_if_known(json, "system_ns", run->status.system_ns, run->status.flags & RUN_CPU_TIMES);
    write_if_known(json, "exit_status", run->status.exit_status, run->status.flags & RUN_EXITED);
    json_text(json, "command", run->record.command);
    if (*run->record.origin)
        json_text(json, "origin", run->record.origin);
    if (run->status.peak_memory_bytes)
        json_unsigned(json, "peak_memory_bytes", run->status.peak_memory_bytes);
    if (*run->record.simulation)
        json_text(json, "simulation", run->record.simulation);
    json_object_end(json);
}

static void write_idle_groups(struct json *json, const struct profile *profile)
{
    static const char *const kinds[] = {
        [IDLE_ASLEEP] = "idle", [IDLE_HUNG] = "hung", [IDLE_WORKERS] = "workers"};
    json_array_begin(json, "idle_threads");
    vector_each(group, &profile->idle_groups) {
        json_object_begin(json, NULL);
        json_text(json, "kind", kinds[group->kind]);
        json_unsigned(json, "threads", group->thread_count);
        json_unsigned(json, "tid", group->tid);
        json_text(json, "name", group->thread_name);
        json_text(json, "stack", group->stack);
        json_text(json, "state", thread_state_names[group->wait.state]);
        json_text(json, "object", group->wait.object);
        write_if_known(json, "holder_tid", group->wait.holder_tid,
                       group->wait.holder_tid && *group->wait.object);
        json_unsigned(json, "weight", group->weight);
        json_object_end(json);
    }
    json_array_end(json);
}

void heading_json(struct json *json, const struct profile *profile, const struct quality *quality)
{
    json_unsigned(json, "version", 1);
    json_array_begin(json, "events");
    vector_each(event, &profile->events)
        write_event(json, event);
    json_array_end(json);
    write_quality(json, quality);
    if (profile_has_wall_time(profile))
        write_idle_groups(json, profile);
    json_array_begin(json, "runs");
    vector_each(run, &profile->runs)
        write_run(json, run);
    json_array_end(json);
}

void heading_json_amounts(struct json *json, const struct profile *profile, const char *prefix,
                          const struct amount *amounts)
{
    enum {
        SAMPLES,
        WEIGHT,
        PERCENT,
        LOW,
        HIGH
    };
    static const char *const keys[] = {"samples", "weight", "percent", "low", "high"};
    for (int column = SAMPLES; column <= (profile_is_exact(profile) ? PERCENT : HIGH); column++) {
        AUTO_FREE char *key = text_format("%s%s", prefix, keys[column]);
        json_array_begin(json, key);
        for (size_t i = 0; i < profile->events.count; i++) {
            const struct amount *part = &amounts[i], *whole = &profile->events.items[i].total;
            if (column <= WEIGHT)
                json_unsigned(json, NULL, column == SAMPLES ? part->samples : part->weight);
            else if (column == PERCENT)
                json_real(json, NULL, amount_percent(part, whole), 6);
            else
                json_real(json, NULL,
                          column == LOW ? interval_of_share(part, whole).low
                                        : interval_of_share(part, whole).high,
                          6);
        }
        json_array_end(json);
    }
}

struct percent_cell heading_percent(double percent)
{
    struct percent_cell cell;
    if (percent == 0)
        snprintf(cell.text, sizeof cell.text, "%7s", "0");
    else
        snprintf(cell.text, sizeof cell.text, "%7.*f", percent >= 99.99995 ? 3 : 4, percent);
    return cell;
}
