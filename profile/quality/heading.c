#include "profile/quality/heading.h"

#include "base/escape.h"
#include "base/quantity.h"
#include "base/text.h"
#include "profile/sums/interval.h"

#include <inttypes.h>
#include <math.h>

/* Adds the line unless it is there already, as it is when recordings of similar machines are merged. */
PRINTF_LIKE(2) static void add_line(text_vector *lines, const char *format, ...)
{
    TEXT_FORMAT_ARGUMENTS(line, format);
    AUTO_FREE char *safe = escape_copy(ESCAPE_TERMINAL, line);
    vector_each(earlier, lines)
        if (strcmp(*earlier, safe) == 0)
            return;
    vector_push(lines, text_copy(safe));
}

const char *heading_count_title(const struct profile *profile)
{
    return profile_is_sampled(profile) ? "samples" : profile_is_exact(profile) ? "count" : "estimate";
}

/* Three digits are more than an estimate can vouch for. */
static uint64_t rounded(double count)
{
    const double unit = count < 1000 ? 1 : pow(10, floor(log10(count)) - 2);
    return (uint64_t)fmin(round(count / unit) * unit, 1e19);
}

char *heading_estimate(const struct profile_event *event)
{
    if (!event_has_number(event))
        return text_copy("no number");
    const struct interval interval = interval_of_estimate(&event->total, &event->coverage);
    char *text = text_format("about %s", quantity_grouped(rounded((double)event->total.weight)).text);
    if (isfinite(interval.high))
        text_append(&text, " ", "(%s to %s)", quantity_grouped(rounded(interval.low)).text,
                    quantity_grouped(rounded(interval.high)).text);
    text_append(&text, ", ", "from %" PRIu64 " burst%s", event->coverage.bursts,
                text_plural(event->coverage.bursts));
    return text;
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

static void add_event_line(text_vector *lines, const struct profile_event *summed)
{
    const struct event_record *event = &summed->record;
    AUTO_FREE char *description =
        *event->description ? text_format(" (%s)", event->description) : text_copy("");
    if (event->method == METHOD_MODELLED) {
        AUTO_FREE char *estimate = heading_estimate(summed);
        add_line(lines, "Estimated %s events%s: %s", event->name, description, estimate);
        return;
    }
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
        add_event_line(lines, event);
}

static void write_if_known(struct json *json, const char *key, uint64_t value, bool is_known)
{
    if (is_known)
        json_unsigned(json, key, value);
    else
        json_text(json, key, NULL);
}

static void write_estimate(struct json *json, const struct profile_event *event)
{
    const struct coverage *coverage = &event->coverage;
    const struct interval interval = interval_of_estimate(&event->total, coverage);
    const double all_ns = estimate_all_ns(coverage->gap_ns);
    json_bool(json, "estimated", true);
    json_real(json, "weight_low", event_has_number(event) ? interval.low : NAN, 0);
    json_real(json, "weight_high", event_has_number(event) ? interval.high : NAN, 0);
    json_unsigned(json, "bursts", coverage->bursts);
    json_real(json, "covered_percent", all_ns > 0 ? 100 * coverage->gap_ns[BURST_GAP_NONE] / all_ns : 0, 2);
    json_object_begin(json, "gap_percents");
    for (enum burst_gap gap = BURST_GAP_NONE + 1; gap < BURST_GAP_COUNT; gap++)
        if (coverage->gap_ns[gap] > 0)
            json_real(json, estimate_gap_key(gap), 100 * coverage->gap_ns[gap] / all_ns, 2);
    json_object_end(json);
}

static void write_event(struct json *json, const struct profile_event *event)
{
    const bool has_number = event_has_number(event);
    json_object_begin(json, NULL);
    json_text(json, "name", event->record.name);
    json_text(json, "unit", event->record.unit == UNIT_NANOSECONDS ? "ns" : "events");
    json_bool(json, "simulated", event->record.method != METHOD_SAMPLED);
    write_if_known(json, "samples", event->total.samples, has_number);
    write_if_known(json, "weight", event->total.weight, has_number);
    write_if_known(json, "whole_weight", event->whole.weight, has_number && amount_has_number(&event->whole));
    json_unsigned(json, "idle_samples", event->idle.samples);
    json_unsigned(json, "idle_weight", event->idle.weight);
    if (event->record.method == METHOD_MODELLED)
        write_estimate(json, event);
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

const char *const figure_keys[FIGURE_COUNT] = {"samples", "weight",     "percent",    "low",
                                               "high",    "weight_low", "weight_high"};

size_t heading_figure_count(const struct profile *profile)
{
    return profile_is_exact(profile)     ? FIGURE_LOW
           : profile_is_sampled(profile) ? FIGURE_WEIGHT_LOW
                                         : FIGURE_COUNT;
}

double heading_figure(const struct profile_event *event, const struct amount *part,
                      const struct amount *whole, enum figure figure)
{
    if (!event_gives(event, part))
        return NAN;
    switch (figure) {
    case FIGURE_PERCENT:
        return amount_percent(part, whole);
    case FIGURE_LOW:
        return interval_of_share(part, whole).low;
    case FIGURE_HIGH:
        return interval_of_share(part, whole).high;
    case FIGURE_WEIGHT_LOW:
        return round(interval_of_estimate(part, &event->coverage).low);
    case FIGURE_WEIGHT_HIGH:
        return round(interval_of_estimate(part, &event->coverage).high);
    default:
        return (double)(figure == FIGURE_SAMPLES ? part->samples : part->weight);
    }
}

void heading_json_amounts(struct json *json, const struct profile *profile, const char *prefix,
                          const struct amount *amounts)
{
    for (enum figure figure = 0; figure < heading_figure_count(profile); figure++) {
        AUTO_FREE char *key = text_format("%s%s", prefix, figure_keys[figure]);
        json_array_begin(json, key);
        for (size_t i = 0; i < profile->events.count; i++) {
            const struct profile_event *event = &profile->events.items[i];
            const struct amount *part = &amounts[i];
            if (figure <= FIGURE_WEIGHT)
                write_if_known(json, NULL, figure == FIGURE_SAMPLES ? part->samples : part->weight,
                               event_gives(event, part));
            else
                json_real(json, NULL, heading_figure(event, part, &event->total, figure), 6);
        }
        json_array_end(json);
    }
}

struct percent_cell heading_margin(const struct amount *part, const struct amount *whole)
{
    struct percent_cell cell;
    const double margin = interval_margin(part, whole);
    snprintf(cell.text, sizeof cell.text, "+-%.*f", margin < 0.995 ? 2 : margin < 9.95, margin);
    return cell;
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
