#include "reporter/compare/diff_columns.h"

#include "profile/compare/wording.h"
#include "reporter/table/columns.h"

#include <math.h>

static const struct change *change_at(const struct spot *spot)
{
    return &spot->row->compared->changes[spot->event];
}

double diff_share(const struct table *table, const struct change *change, size_t event, size_t side)
{
    return amount_percent(&change->amounts[side], &table->comparison->totals[event].amounts[side]);
}

double diff_share_growth(const struct table *table, const struct change *change, size_t event)
{
    const double old = diff_share(table, change, event, SIDE_OLD),
                 new = diff_share(table, change, event, SIDE_NEW);
    return old == new ? 0 : old > 0 ? 100 * (new - old) / old : INFINITY;
}

static bool lacks_number(const struct spot *spot)
{
    return change_at(spot)->lacks_number[spot->column->argument];
}

static struct value get_samples(const struct spot *spot)
{
    return lacks_number(spot) ? column_no_number(spot)
                              : value_of_count(change_at(spot)->amounts[spot->column->argument].samples);
}

static struct value get_weight(const struct spot *spot)
{
    return lacks_number(spot) ? column_no_number(spot)
                              : value_of_count(change_at(spot)->amounts[spot->column->argument].weight);
}

static struct value get_percent(const struct spot *spot)
{
    return lacks_number(spot) ? column_no_number(spot)
                              : value_of_percent(diff_share(spot->table, change_at(spot), spot->event,
                                                            spot->column->argument));
}

static struct value get_cost(const struct spot *spot)
{
    return value_of_real(change_cost(change_at(spot), spot->column->argument));
}

static struct value get_growth(const struct spot *spot)
{
    return value_of_real(comparison_growth(change_at(spot)));
}

static struct value get_low(const struct spot *spot)
{
    return value_of_real(change_at(spot)->verdict == VERDICT_UNKNOWN ? NAN
                                                                     : 100 * (change_at(spot)->low - 1));
}

static struct value get_high(const struct spot *spot)
{
    return value_of_real(100 * (change_at(spot)->high - 1));
}

static struct value get_too_few(const struct spot *spot)
{
    return (struct value){.kind = VALUE_FLAG, .count = change_at(spot)->lacks_samples};
}

static struct value get_verdict(const struct spot *spot)
{
    return value_of_text(statistics_verdict_name(change_at(spot)->verdict));
}

static struct value get_verdict_text(const struct spot *spot)
{
    static const char *const colours[] = {
        [VERDICT_UNSURE] = "33", [VERDICT_MORE] = "31", [VERDICT_NEW] = "31",
        [VERDICT_LESS] = "32",   [VERDICT_GONE] = "32",
    };
    struct value value = value_of_words("%s", wording_verdict(change_at(spot)));
    value.colour = colours[change_at(spot)->verdict];
    return value;
}

static struct value get_cost_text(const struct spot *spot)
{
    const enum event_unit unit = spot->table->profile->events.items[spot->event].record.unit;
    return value_of_words("%s",
                          wording_cost(unit, change_cost(change_at(spot), spot->column->argument)).text);
}

static struct value get_growth_text(const struct spot *spot)
{
    return value_of_words("%s", wording_growth(change_at(spot)).text);
}

static struct value get_interval_text(const struct spot *spot)
{
    return value_of_words("%s", wording_interval(change_at(spot)).text);
}

static struct value get_last_samples(const struct spot *spot)
{
    if (change_at(spot)->lacks_number[SIDE_NEW])
        return column_no_number(spot);
    return value_of_count(
        change_at(spot)->amounts[diff_is_gone(change_at(spot)) ? SIDE_OLD : SIDE_NEW].samples);
}

static struct value get_last_percent(const struct spot *spot)
{
    return diff_is_gone(change_at(spot)) ? value_of_words("---") : get_percent(spot);
}

static struct value get_share_growth(const struct spot *spot)
{
    if (change_at(spot)->verdict == VERDICT_UNKNOWN)
        return column_no_number(spot);
    const double growth = diff_share_growth(spot->table, change_at(spot), spot->event);
    if (diff_is_gone(change_at(spot)) || isinf(growth))
        return value_of_words(isinf(growth) ? "+++" : "---");
    return growth == 0 ? value_of_percent(0) : value_of_words("%+.4f", growth);
}

void diff_columns_add_figures(struct table *table, bool shows_intervals)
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
    if (shows_intervals && table->comparison->noise != NOISE_NONE)
        EVENT_COLUMN(table, "interval", .width = 16, .get = get_interval_text);
    EVENT_COLUMN(table, "verdict", .width = 9, .get = get_verdict_text);
    EVENT_COLUMN(table, .key = "verdicts", .get = get_verdict);
    COLUMN_ADD(table, .key = "verdict", .get = get_verdict);
}

void diff_columns_add_intervals(struct table *table)
{
    EVENT_COLUMN(table, .key = "change_low", .get = get_low);
    EVENT_COLUMN(table, .key = "change_high", .get = get_high);
    EVENT_COLUMN(table, .key = "too_few", .get = get_too_few);
}
