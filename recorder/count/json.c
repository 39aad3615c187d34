/* pcount's results as one JSON object. */
#include "recorder/count/output.h"
#include "recorder/count/rates.h"

#include <math.h>

static void write_count(struct json *json, const char *key, const struct reading *reading)
{
    if (reading->known)
        json_unsigned(json, key, reading->count);
    else
        json_text(json, key, NULL);
}

static void write_counts(struct count_output *output, const struct count_table *table)
{
    struct json *json = &output->json;
    json_array_begin(json, "counts");
    for (size_t i = 0; i < output->events->count; i++)
        write_count(json, NULL, &table->of[i]);
    json_array_end(json);
    json_array_begin(json, "scaled");
    for (size_t i = 0; i < output->events->count; i++)
        json_bool(json, NULL, table->of[i].scaled);
    json_array_end(json);
}

static void write_tables(struct count_output *output, const struct counts *counts, enum breakdown breakdown,
                         const char *key)
{
    struct json *json = &output->json;
    json_array_begin(json, key);
    vector_each(table, &counts->tables) {
        if (table->breakdown != breakdown)
            continue;
        json_object_begin(json, NULL);
        if (breakdown != BREAKDOWN_CPU)
            json_text(json, "name", table->name);
        if (breakdown == BREAKDOWN_REGION)
            json_unsigned(json, "calls", table->calls);
        else
            json_unsigned(json, breakdown == BREAKDOWN_CPU ? "cpu" : "tid", table->id);
        write_counts(output, table);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_places(struct count_output *output, const struct counts *counts)
{
    const enum breakdown breakdown =
        counts->tables.count > 1 ? counts->tables.items[1].breakdown : BREAKDOWN_TOTAL;
    if (breakdown == BREAKDOWN_CPU || breakdown == BREAKDOWN_THREAD)
        write_tables(output, counts, breakdown, breakdown == BREAKDOWN_CPU ? "cpus" : "threads");
}

static void begin(struct count_output *output)
{
    output->started = true;
    output->json = (struct json){.out = output->out};
    json_object_begin(&output->json, NULL);
    json_unsigned(&output->json, "version", 1);
}

static void write_interval(struct count_output *output, const struct counts *counts, uint64_t end_ns)
{
    struct json *json = &output->json;
    if (!output->started) {
        begin(output);
        json_array_begin(json, "intervals");
    }
    json_object_begin(json, NULL);
    json_unsigned(json, "start_ns", end_ns - counts->wall_ns);
    json_unsigned(json, "end_ns", end_ns);
    write_counts(output, counts->tables.items);
    write_places(output, counts);
    json_object_end(json);
}

static void write_event(struct count_output *output, const struct counts *mean, size_t index, bool repeated)
{
    struct json *json = &output->json;
    const struct counted_event *counted = &output->events->items[index];
    const struct reading *reading = &mean->tables.items[0].of[index];
    json_object_begin(json, NULL);
    json_text(json, "name", counted->event.name);
    json_text(json, "unit", count_unit(&counted->event));
    json_bool(json, "simulated", counted->simulated);
    write_count(json, "count", reading);
    if (counted->source == SOURCE_BURSTS)
        json_bool(json, "estimated", true);
    if (counted->source == SOURCE_BURSTS && reading->known && isfinite(reading->high)) {
        json_real(json, "low", reading->low, 0);
        json_real(json, "high", reading->high, 0);
    }
    if (reading->known) {
        json_bool(json, "scaled", reading->scaled);
        json_real(json, "percent_counted", 100 * reading->share, 2);
        json_bool(json, "kernel_denied", counted->event.kernel_denied);
        json_bool(json, "from_rusage", counted->source == SOURCE_RUSAGE);
    } else {
        json_text(json, "absent", counted->absent_cause ? counted->absent_cause : "no counter ran for it");
    }
    if (reading->known && repeated)
        json_real(json, "stddev", reading->deviation, 2);
    if (reading->known && counted->event.unit) {
        json_real(json, "amount", (double)reading->count * counted->event.scale, 6);
        json_text(json, "amount_unit", counted->event.unit);
    }
    const struct rate rate = rate_of(output->events, mean->tables.items, index, mean->wall_ns);
    if (rate.unit) {
        json_real(json, "rate", rate.value, 4);
        json_text(json, "rate_unit", rate.unit);
    }
    json_object_end(json);
}

static void write_runs(struct count_output *output, const count_runs *runs)
{
    struct json *json = &output->json;
    json_array_begin(json, "runs");
    vector_each(run, runs) {
        json_object_begin(json, NULL);
        json_unsigned(json, "wall_ns", run->wall_ns);
        if (run->has_cpu_times) {
            json_unsigned(json, "user_ns", run->user_ns);
            json_unsigned(json, "system_ns", run->system_ns);
        }
        write_counts(output, run->tables.items);
        json_object_end(json);
    }
    json_array_end(json);
}

static void write_summary(struct count_output *output, const struct counts *mean, const count_runs *runs)
{
    struct json *json = &output->json;
    if (output->started)
        json_array_end(json);
    else
        begin(output);
    json_array_begin(json, "events");
    for (size_t i = 0; i < output->events->count; i++)
        write_event(output, mean, i, runs->count > 1);
    json_array_end(json);
    write_tables(output, mean, BREAKDOWN_REGION, "regions");
    write_places(output, mean);
    write_runs(output, runs);
    if (output->simulation)
        json_text(json, "simulation", output->simulation);
    if (count_output_is_estimated(output))
        json_unsigned(json, "bursts", output->bursts);
    json_array_begin(json, "warnings");
    vector_each(warning, output->warnings)
        json_text(json, NULL, *warning);
    json_array_end(json);
    json_object_end(json);
}

const struct count_format count_json = {write_interval, write_summary};
