/* A comparison of two profiles, by function or by line: --diff. */
#include "base/quantity.h"
#include "base/text.h"
#include "profile/load/source_files.h"
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

#include <math.h>

/* With more events, text has their totals and the first one's rows. */
#define MOST_EVENTS_SIDE_BY_SIDE 3

static const struct change *change_at(const struct spot *spot)
{
    return &spot->row->compared->changes[spot->event];
}

static double share_of(const struct table *table, const struct change *change, size_t event, size_t side)
{
    return amount_percent(&change->amounts[side], &table->comparison->totals[event].amounts[side]);
}

/* OProfile's diff %. */
static double share_growth(const struct table *table, const struct change *change, size_t event)
{
    const double old = share_of(table, change, event, SIDE_OLD),
                 new = share_of(table, change, event, SIDE_NEW);
    return old == new ? 0 : old > 0 ? 100 * (new - old) / old : INFINITY;
}

static struct value get_samples(const struct spot *spot)
{
    return value_of_count(change_at(spot)->amounts[spot->column->argument].samples);
}

static struct value get_weight(const struct spot *spot)
{
    return value_of_count(change_at(spot)->amounts[spot->column->argument].weight);
}

static struct value get_percent(const struct spot *spot)
{
    return value_of_percent(share_of(spot->table, change_at(spot), spot->event, spot->column->argument));
}

static struct value get_cost(const struct spot *spot)
{
    return value_of_real(change_at(spot)->costs[spot->column->argument]);
}

static struct value get_growth(const struct spot *spot)
{
    return value_of_real(comparison_growth(change_at(spot)));
}

static struct value get_verdict(const struct spot *spot)
{
    static const char *const colours[] = {
        [VERDICT_UNSURE] = "33", [VERDICT_MORE] = "31", [VERDICT_NEW] = "31",
        [VERDICT_LESS] = "32",   [VERDICT_GONE] = "32",
    };
    struct value value = value_of_text(statistics_verdict_name(change_at(spot)->verdict));
    value.colour = colours[change_at(spot)->verdict];
    return value;
}

/* Without a blank, so that the columns can be split on blanks. */
static struct value spell_cost(const struct table *table, uint32_t event, double cost)
{
    if (table->profile->events.items[event].record.unit == UNIT_NANOSECONDS)
        return value_of_words("%.*fms", cost < 1e7 ? 2 : 1, cost / (double)NS_PER_MS);
    return value_of_words("%.*f", cost == floor(cost) || cost >= 1000 ? 0 : 1, cost);
}

static struct value spell_growth(const struct change *change)
{
    const double growth = comparison_growth(change);
    if (isinf(growth))
        return value_of_words("+++");
    if (growth == 0)
        return value_of_words("0%%");
    return value_of_words(fabs(growth) < 0.05 ? "%+.1g%%" : "%+.1f%%", growth);
}

static struct value get_cost_text(const struct spot *spot)
{
    return spell_cost(spot->table, spot->event, change_at(spot)->costs[spot->column->argument]);
}

static struct value get_growth_text(const struct spot *spot)
{
    return spell_growth(change_at(spot));
}

static bool is_gone(const struct change *change)
{
    return change->amounts[SIDE_OLD].samples && !change->amounts[SIDE_NEW].samples;
}

static struct value get_last_samples(const struct spot *spot)
{
    return value_of_count(change_at(spot)->amounts[is_gone(change_at(spot)) ? SIDE_OLD : SIDE_NEW].samples);
}

static struct value get_last_percent(const struct spot *spot)
{
    return is_gone(change_at(spot)) ? value_of_words("---") : get_percent(spot);
}

static struct value get_share_growth(const struct spot *spot)
{
    const double growth = share_growth(spot->table, change_at(spot), spot->event);
    if (is_gone(change_at(spot)) || isinf(growth))
        return value_of_words(isinf(growth) ? "+++" : "---");
    return growth == 0 ? value_of_percent(0) : value_of_words("%+.4f", growth);
}

static void add_columns(struct table *table)
{
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        EVENT_COLUMN(table, NULL, "samples", comparison_side_name(side), .get = get_samples,
                     .argument = side);
        EVENT_COLUMN(table, NULL, "weight", comparison_side_name(side), .get = get_weight, .argument = side);
        EVENT_COLUMN(table, NULL, "percent", comparison_side_name(side), .get = get_percent,
                     .argument = side);
        EVENT_COLUMN(table, NULL, "cost", comparison_side_name(side), .get = get_cost, .argument = side);
        if (!table->layout->share_changes)
            EVENT_COLUMN(table, comparison_side_name(side), .width = 11, .get = get_cost_text,
                         .argument = side);
    }
    if (table->layout->share_changes) {
        EVENT_COLUMN(table, columns_count_title(table), .width = 9, .get = get_last_samples);
        EVENT_COLUMN(table, "%", .width = 9, .get = get_last_percent, .argument = SIDE_NEW);
        EVENT_COLUMN(table, "diff %", .width = 10, .get = get_share_growth);
    }
    EVENT_COLUMN(table, "change", .width = 9, .get = get_growth_text);
    EVENT_COLUMN(table, .key = "change_percent", .get = get_growth);
    EVENT_COLUMN(table, "verdict", "verdicts", .width = 9, .get = get_verdict);
    COLUMN_ADD(table, .key = "verdict", .get = get_verdict);

    const bool lines = table->comparison->unit == COMPARE_LINES;
    if (lines || table->layout->debug_info)
        columns_add_line(table, true);
    columns_add_image(table, !lines && columns_need_image(table) ? "image name" : NULL);
    columns_add_symbol(table);
    if (lines)
        columns_add_source(table);
}

/* Rows that only call are left out. In OProfile's form the threshold is on the change of share. */
static bool is_shown(const struct table *table, const struct comparison_row *compared)
{
    for (size_t event = 0; event < table->profile->events.count; event++) {
        const struct change *change = &compared->changes[event];
        const double size = table->layout->share_changes ? fabs(share_growth(table, change, event))
                                                         : fmax(share_of(table, change, event, SIDE_OLD),
                                                                share_of(table, change, event, SIDE_NEW));
        if ((change->amounts[SIDE_OLD].samples || change->amounts[SIDE_NEW].samples) &&
            size >= table->layout->threshold)
            return true;
    }
    return false;
}

/* Stray samples would fill the page with changes of 100% that mean nothing. */
static bool is_stray(const struct table *table, const struct comparison_row *compared)
{
    const struct layout *layout = table->layout;
    if (!layout->is_text || layout->share_changes || layout->threshold >= 0 ||
        profile_is_exact(table->profile))
        return false;
    for (size_t event = 0; event < table->profile->events.count; event++) {
        const struct amount *amounts = compared->changes[event].amounts;
        if (amounts[SIDE_OLD].samples + amounts[SIDE_NEW].samples >= LEAST_TELLING_SAMPLES)
            return false;
    }
    return true;
}

static void add_row(struct table *table, const struct comparison_row *compared)
{
    const enum comparison_side side = comparison_shown_side(compared);
    struct profile *profile = table->comparison->profiles[side];
    const struct position *position = &compared->positions[side];
    struct amount *self = table_new_amounts(table);
    for (size_t event = 0; event < profile->events.count; event++)
        self[event] =
            compared->changes[event].amounts[is_gone(&compared->changes[event]) ? SIDE_OLD : SIDE_NEW];
    struct row *row = table_add_row(&table->rows, self, NULL);
    table_describe_function(table, profile, row, position->function);
    table_describe_line(profile, row, position->file, position->line);
    row->compared = compared;
    row->symbol = compared->symbol;
    if (table->comparison->unit == COMPARE_LINES && row->file && profile_source(profile, position->file) &&
        !profile->files.items[position->file].edited)
        table_read_source(profile, row);
}

static void add_rows(struct table *table)
{
    size_t strays = 0;
    vector_each(compared, &table->comparison->rows) {
        if (!is_shown(table, compared))
            continue;
        if (is_stray(table, compared))
            strays++;
        else
            add_row(table, compared);
    }
    if (strays)
        vector_push(&table->notices,
                    text_format("%zu row%s with too few samples to judge left out: -t 0 shows all", strays,
                                text_plural(strays)));
}

static void add_captions(struct table *table)
{
    const struct comparison *comparison = table->comparison;
    for (size_t side = 0; side < SIDE_COUNT; side++) {
        const struct profile *profile = comparison->profiles[side];
        vector_push(&table->captions, text_format("%s: %s%s, %zu run%s", side == SIDE_OLD ? "Old" : "New",
                                                  profile->recordings.items[0].path,
                                                  profile->recordings.count > 1 ? " and others" : "",
                                                  profile->runs.count, text_plural(profile->runs.count)));
    }
    for (uint32_t event = 0; event < table->profile->events.count; event++) {
        const struct change *total = &comparison->totals[event];
        vector_push(&table->captions,
                    text_format("Total %s per %s: %s -> %s, %s, %s",
                                table->profile->events.items[event].record.name,
                                comparison->per_second ? "second" : "run",
                                spell_cost(table, event, total->costs[SIDE_OLD]).suffix,
                                spell_cost(table, event, total->costs[SIDE_NEW]).suffix,
                                spell_growth(total).suffix, statistics_verdict_name(total->verdict)));
    }
}

static void write_totals(const struct table *table, struct json *json)
{
    const struct comparison *comparison = table->comparison;
    json_text(json, "noise", statistics_noise_name(comparison->noise));
    json_text(json, "per", comparison->per_second ? "second" : "run");

    /* The total is a row with no name: it has the columns up to the verdict. */
    struct table figures = *table;
    while (vector_last(&figures.columns)->get != get_verdict)
        figures.columns.count--;
    struct change totals[PROFILE_MAX_EVENTS];
    memcpy(totals, comparison->totals, sizeof totals);
    json_object_begin(json, "total");
    table_write_json_keys(&figures, &(struct row){.compared = &(struct comparison_row){.changes = totals}},
                          json);
    json_object_end(json);
}

void diff_build(struct table *table)
{
    const struct layout *layout = table->layout;
    add_rows(table);
    if (layout->sort_keys.count || layout->share_changes)
        table_sort(table, &table->rows);
    else if (layout->reverse)
        table_reverse(&table->rows);
    if (layout->limit && layout->limit < table->rows.count)
        table_truncate(&table->rows, (size_t)layout->limit);

    if (layout->is_text && table->text_events > MOST_EVENTS_SIDE_BY_SIDE) {
        table->text_events = 1;
        vector_push(&table->notices, text_format("the rows compare %s. Choose another event with event:NAME",
                                                 table->profile->events.items[0].record.name));
    }
    table->write_json = write_totals;
    add_captions(table);
    add_columns(table);
}
