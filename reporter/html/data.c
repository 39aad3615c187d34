#include "reporter/html/data.h"

#include "profile/quality/heading.h"
#include "profile/sums/amounts.h"
#include "profile/sums/derived.h"
#include "profile/sums/interval.h"
#include "reporter/export/notes.h"
#include "reporter/export/tracks.h"

#include <math.h>

/* What one thread saw of one event: a slot for each time step with samples, and in it an entry for each
 * stack. Stacks that differ only in addresses are one. */
struct series {
    id_vector steps, ends; /* a slot's entries end where the next one's start */
    VECTOR(double) squares;
    id_vector nodes;
    VECTOR(struct amount) amounts;
};

struct page_samples {
    const struct profile *profile;
    const struct page_tree *kept;
    struct tracks tracks;
    uint32_t *last_entries; /* for each node, a guess at its entry in the series in hand */
    uint64_t start_unix_us, step_us;
};

void data_write_texts(struct json *json, const char *key, const text_vector *texts)
{
    json_array_begin(json, key);
    vector_each(text, texts)
        json_text(json, NULL, *text);
    json_array_end(json);
}

void data_write_ids(struct json *json, const char *key, const id_vector *ids)
{
    json_array_begin(json, key);
    vector_each(id, ids)
        json_unsigned(json, NULL, *id);
    json_array_end(json);
}

void data_write_amounts(struct json *json, const struct profile *profile, const char *weights_key,
                        const char *samples_key, const struct amount *amounts)
{
    json_array_begin(json, weights_key);
    for (size_t event = 0; event < profile->events.count; event++)
        json_unsigned(json, NULL, amounts[event].weight);
    json_array_end(json);
    if (!samples_key)
        return;
    json_array_begin(json, samples_key);
    for (size_t event = 0; event < profile->events.count; event++)
        json_unsigned(json, NULL, amounts[event].samples);
    json_array_end(json);
    if (!profile_is_modelled(profile))
        return;
    AUTO_FREE char *margins_key = text_format("%sMargins", weights_key);
    json_array_begin(json, margins_key);
    vector_each(event, &profile->events) {
        const struct amount *amount = &amounts[event - profile->events.items];
        json_real(json, NULL, event_gives(event, amount) ? interval_margin(amount, &event->total) : NAN, 3);
    }
    json_array_end(json);
}

static void write_tracks(struct json *json, const struct page_samples *page)
{
    json_array_begin(json, "tracks");
    vector_each(id, &page->tracks.threads) {
        const struct profile_thread *thread = &page->profile->threads.items[*id];
        json_object_begin(json, NULL);
        json_text(json, "name", thread->name);
        json_text(json, "process", thread->process_name);
        json_unsigned(json, "pid", thread->pid);
        json_unsigned(json, "tid", thread->tid);
        json_object_end(json);
    }
    json_array_end(json);
}

static void series_add(struct series *series, const struct page_samples *page, uint32_t cell_id)
{
    const struct profile *profile = page->profile;
    const struct cell *cell = &profile->cells.items[cell_id];
    const uint64_t since_us = cell_context(profile, cell)->time_unix_us - page->start_unix_us;
    const uint32_t step = since_us ? (uint32_t)(since_us / page->step_us) : 0;
    if (!series->steps.count || *vector_last(&series->steps) != step) {
        vector_push(&series->steps, step);
        vector_push(&series->ends, 0);
        vector_push(&series->squares, 0);
    }
    const uint32_t rank = page->kept->cell_nodes.items[cell_id];
    const uint32_t slot_start = series->ends.count > 1 ? series->ends.items[series->ends.count - 2] : 0;
    uint32_t *entry = &page->last_entries[rank];
    if (*entry < slot_start || *entry >= series->nodes.count || series->nodes.items[*entry] != rank) {
        *entry = (uint32_t)series->nodes.count;
        vector_push(&series->nodes, rank);
        vector_push(&series->amounts, (struct amount){0});
    }
    amount_add(&series->amounts.items[*entry], &cell->amount);
    *vector_last(&series->ends) = (uint32_t)series->nodes.count;
    *vector_last(&series->squares) += cell->amount.weight_squares;
}

/* Where all samples weigh the same, as a clock's do, that one period stands for the weights. */
static void write_amounts(struct json *json, const struct series *series)
{
    const struct amount *first = series->amounts.items;
    const uint64_t period = first && first->samples ? first->weight / first->samples : 0;
    bool uniform = true;
    json_array_begin(json, "samples");
    vector_each(amount, &series->amounts) {
        json_unsigned(json, NULL, amount->samples);
        uniform &= amount->weight == amount->samples * period;
    }
    json_array_end(json);
    if (uniform) {
        json_unsigned(json, "weights", period);
        return;
    }
    json_array_begin(json, "weights");
    vector_each(amount, &series->amounts)
        json_unsigned(json, NULL, amount->weight);
    json_array_end(json);
}

/* Most entries are from one burst, so each has only the pairs of a group and its weight. What was withheld
 * stands as the group after the last. */
static void write_spreads(struct json *json, const struct series *series)
{
    json_array_begin(json, "spreads");
    vector_each(amount, &series->amounts) {
        json_array_begin(json, NULL);
        for (size_t group = 0; amount->spread && group <= BURST_GROUPS; group++) {
            const double weight =
                group < BURST_GROUPS ? amount->spread->groups[group] : amount->spread->withheld;
            if (weight > 0) {
                json_unsigned(json, NULL, group);
                json_real(json, NULL, weight, 0);
            }
        }
        json_array_end(json);
    }
    json_array_end(json);
}

static void write_series(struct json *json, const struct page_samples *page, size_t start, size_t end)
{
    struct series series = {0};
    for (size_t index = start; index < end; index++)
        series_add(&series, page, page->tracks.cells.items[index]);
    const struct context *context = tracks_context(&page->tracks, page->profile, start);
    json_object_begin(json, NULL);
    json_unsigned(json, "track", page->tracks.of_thread.items[context->thread]);
    json_unsigned(json, "event", context->event);
    data_write_ids(json, "steps", &series.steps);
    data_write_ids(json, "ends", &series.ends);
    json_array_begin(json, "squares");
    vector_each(squares, &series.squares)
        json_real(json, NULL, *squares, 0);
    json_array_end(json);
    data_write_ids(json, "nodes", &series.nodes);
    write_amounts(json, &series);
    if (profile_is_modelled(page->profile))
        write_spreads(json, &series);
    json_object_end(json);

    id_vector_free(&series.steps);
    id_vector_free(&series.ends);
    vector_free(&series.squares);
    id_vector_free(&series.nodes);
    vector_free(&series.amounts);
}

/* The axis covers the selected time, also where it has no samples, and starts on a step. */
static void write_axis(struct json *json, struct page_samples *page)
{
    const struct profile *profile = page->profile;
    const uint64_t step_us = page->step_us;
    uint64_t first_us = UINT64_MAX, last_us = 0;
    vector_each(cell, &profile->cells) {
        const uint64_t time_us = cell_context(profile, cell)->time_unix_us;
        first_us = time_us < first_us ? time_us : first_us;
        last_us = time_us > last_us ? time_us : last_us;
    }
    uint64_t steps = 1;
    if (profile->cells.count && step_us && profile->has_times) {
        if (first_us > profile->from_unix_us)
            first_us -= (first_us - profile->from_unix_us) / profile->time_step_us * profile->time_step_us;
        last_us = profile->to_unix_us > last_us ? profile->to_unix_us - 1 : last_us;
        steps += (last_us - first_us) / step_us;
    }
    page->start_unix_us = first_us;
    const uint64_t recorded_us = profile->recorded.from_unix_us;
    json_unsigned(json, "firstStepUs",
                  profile->cells.count && first_us > recorded_us ? first_us - recorded_us : 0);
    json_unsigned(json, "stepUs", step_us);
    json_unsigned(json, "stepCount", steps);
}

void data_write_samples(struct json *json, const struct profile *profile, const struct page_tree *kept,
                        uint32_t steps_joined)
{
    struct page_samples page = {profile, kept, .step_us = profile->time_step_us * steps_joined};
    tracks_build(&page.tracks, profile);
    page.last_entries = memory_new(kept->depths.count, sizeof *page.last_entries);

    json_bool(json, "isThinned", kept->is_thinned);
    data_write_ids(json, "depths", &kept->depths);
    data_write_ids(json, "frames", &kept->frames);
    write_tracks(json, &page);
    write_axis(json, &page);
    json_array_begin(json, "series");
    for (size_t start = 0, end; start < page.tracks.cells.count; start = end) {
        end = tracks_series_end(&page.tracks, profile, start);
        write_series(json, &page, start, end);
    }
    json_array_end(json);

    free(page.last_entries);
    tracks_free(&page.tracks);
}

static void write_events(struct json *json, const struct profile *profile)
{
    json_array_begin(json, "events");
    vector_each(event, &profile->events) {
        json_object_begin(json, NULL);
        json_text(json, "name", event->record.name);
        json_bool(json, "isTime", event->record.unit == UNIT_NANOSECONDS);
        json_bool(json, "isWall", event->record.measure == MEASURE_WALL_TIME);
        json_bool(json, "skids", event_lands_late(&event->record));
        json_unsigned(json, "samples", event->total.samples);
        json_unsigned(json, "weight", event->total.weight);
        if (!event_has_number(event))
            json_bool(json, "lacksNumber", true);
        json_object_end(json);
    }
    json_array_end(json);

    derived_columns columns = {0};
    derived_find(profile, &columns);
    json_array_begin(json, "ratios");
    vector_each(column, &columns) {
        /* The page divides whole weights, and does not know which CPUs they are from. */
        if (column->is_of_some_cpus || column->lacks_number)
            continue;
        json_object_begin(json, NULL);
        json_text(json, "title", column->title);
        json_unsigned(json, "numerator", column->numerator);
        json_unsigned(json, "denominator", column->denominator);
        json_real(json, "factor", column->factor, 6);
        json_object_end(json);
    }
    json_array_end(json);
    vector_free(&columns);
}

void data_write_description(struct json *json, const struct profile *profile)
{
    CLEANUP(quality_free) struct quality quality = {0};
    CLEANUP(text_vector_free) text_vector heading = {0};
    quality_assess(&quality, profile);
    heading_lines(profile, &heading);
    uint64_t wall_us = 0;
    vector_each(run, &profile->runs)
        wall_us += run->to_unix_us - run->from_unix_us;

    json_text(json, "subject", notes_subject(profile));
    data_write_texts(json, "heading", &heading);
    data_write_texts(json, "notices", &quality.notices);
    data_write_texts(json, "warnings", &quality.warnings);
    json_unsigned(json, "startMs", profile->from_unix_us / 1000);
    json_unsigned(json, "wallUs", wall_us);
    json_unsigned(json, "runs", profile->runs.count);
    json_bool(json, "simulated", !profile_is_sampled(profile));
    json_bool(json, "estimated", profile_is_modelled(profile));
    json_bool(json, "hasStacks", profile->has_stacks);
    write_events(json, profile);
}
