#include "reporter/compare/diff.h"

#include "base/text.h"
#include "profile/compare/wording.h"
#include "reporter/compare/diff_columns.h"
#include "reporter/compare/diff_rows.h"
#include "reporter/table/columns.h"

/* With more events, text has their totals and the first one's rows. */
#define MOST_EVENTS_SIDE_BY_SIDE 3
#define DECIMALS 4

static const char *shown_name(const struct comparison *comparison, uint32_t row)
{
    return comparison_shown_name(comparison, &comparison->rows.items[row]);
}

static void add_cause(struct table *table)
{
    const struct comparison *comparison = table->comparison;
    const struct cause *cause = &comparison->cause;
    if (cause->row == NO_ID)
        return;
    const enum event_unit unit = table->profile->events.items[0].record.unit;
    AUTO_FREE char *change =
        wording_change(wording_cost(unit, cause->change.costs[SIDE_OLD]).text,
                       wording_cost(unit, cause->change.costs[SIDE_NEW]).text, &cause->change, true);
    char *line = text_format("The change lies in %s", shown_name(comparison, cause->row));
    if (cause->caller != NO_ID)
        text_append(&line, ", ", "called from %s", shown_name(comparison, cause->caller));
    vector_push(&table->captions, line);
    vector_push(&table->captions, text_format("  with all that it calls: %s", change));
}

/* Writes the keys of one change into an open object. */
static void write_change(struct json *json, const struct change *change)
{
    json_real(json, "old", change_cost(change, SIDE_OLD), DECIMALS);
    json_real(json, "new", change_cost(change, SIDE_NEW), DECIMALS);
    wording_json_verdict(json, change);
}

static void write_reading(struct json *json, const char *key, const struct reading *reading)
{
    if (!reading->is_known || reading->is_bound[SIDE_OLD] || reading->is_bound[SIDE_NEW]) {
        json_text(json, key, NULL);
        return;
    }
    json_object_begin(json, key);
    write_change(json, &reading->change);
    json_object_end(json);
}

static void write_cause(struct json *json, const struct comparison *comparison)
{
    const struct cause *cause = &comparison->cause;
    if (cause->row == NO_ID) {
        json_text(json, "cause", NULL);
        return;
    }
    json_object_begin(json, "cause");
    json_text(json, "symbol", comparison->rows.items[cause->row].symbol);
    json_text(json, "short_symbol", comparison_short_name(comparison, &comparison->rows.items[cause->row]));
    json_text(json, "image", comparison->rows.items[cause->row].image);
    json_text(json, "caller", cause->caller == NO_ID ? NULL : comparison->rows.items[cause->caller].symbol);
    write_change(json, &cause->change);
    json_object_end(json);
}

/* The total is written as a row that has figures and no name. */
static void write_total(const struct table *table, struct json *json)
{
    struct table figures = *table;
    memset(&figures.columns, 0, sizeof figures.columns);
    diff_columns_add_figures(&figures, false);
    diff_columns_add_intervals(&figures);
    struct change totals[PROFILE_MAX_EVENTS];
    memcpy(totals, table->comparison->totals, sizeof totals);
    json_object_begin(json, "total");
    table_write_json_keys(&figures, &(struct row){.compared = &(struct comparison_row){.changes = totals}},
                          json);
    json_object_end(json);
    vector_free(&figures.columns);
}

static void write_summary(const struct table *table, struct json *json)
{
    const struct comparison *comparison = table->comparison;
    json_text(json, "noise", statistics_noise_name(comparison->noise));
    json_text(json, "per", comparison->per_second ? "second" : "run");
    json_bool(json, "inclusive", comparison->cost == COST_TOTAL);
    json_unsigned(json, "old_runs", comparison->runs.ids[SIDE_OLD].count);
    json_unsigned(json, "new_runs", comparison->runs.ids[SIDE_NEW].count);
    json_array_begin(json, "faults");
    vector_each(fault, &comparison->runs.faults)
        json_text(json, NULL, *fault);
    json_array_end(json);
    write_total(table, json);
    write_reading(json, "wall_ns", &comparison->wall_time);
    write_reading(json, "peak_memory_bytes", &comparison->peak_memory);
    write_cause(json, comparison);
}

static void add_columns(struct table *table, enum diff_shape shape, bool shows_intervals)
{
    const bool lines = table->comparison->unit == COMPARE_LINES;
    if (shape == DIFF_CALLEES || shape == DIFF_CALLERS)
        COLUMN_ADD(table, .key = "depth", FIELD(column_id, depth));
    diff_columns_add_figures(table, shows_intervals);
    if (lines || table->layout->debug_info)
        columns_add_line(table, true);
    columns_add_image(table, !lines && columns_need_image(table) ? "image name" : NULL);
    columns_add_symbol(table);
    if (lines)
        columns_add_source(table);
    diff_columns_add_intervals(table);
}

void diff_build_table(struct table *table, enum diff_shape shape, bool shows_intervals)
{
    if (shape == DIFF_FLAT)
        diff_rows_add_flat(table);
    else if (shape == DIFF_CALLS)
        diff_rows_add_calls(table);
    else
        diff_rows_add_tree(table, shape == DIFF_CALLEES ? CALLS_DOWN : CALLS_UP);

    if (table->layout->is_text && table->text_events > MOST_EVENTS_SIDE_BY_SIDE) {
        table->text_events = 1;
        vector_push(&table->notices, text_format("the rows compare %s. Choose another event with event:NAME",
                                                 table->profile->events.items[0].record.name));
    }
    table->write_json = write_summary;
    wording_heading(table->comparison, !shows_intervals, &table->captions);
    add_cause(table);
    if (table->comparison->cost == COST_TOTAL && shape == DIFF_FLAT)
        vector_push(&table->captions, text_copy("Each row includes all that it calls."));
    add_columns(table, shape, shows_intervals);
}
