#include "reporter/table/columns.h"

#include "base/text.h"
#include "profile/model/function_names.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

/* Where no terminal limits the width, deeper rows of a tree give their depth as a number. */
#define MOST_INDENTED_LEVELS 48

struct value value_of_count(uint64_t count)
{
    return (struct value){.kind = VALUE_COUNT, .count = count};
}

struct value value_of_percent(double percent)
{
    return (struct value){.kind = VALUE_PERCENT, .real = percent};
}

struct value value_of_real(double real)
{
    return (struct value){.kind = isfinite(real) ? VALUE_REAL : VALUE_NONE, .real = real};
}

struct value value_of_text(const char *text)
{
    return (struct value){
        .kind = text ? VALUE_TEXT : VALUE_NONE, .text = text, .size = text ? strlen(text) : 0};
}

struct value value_of_words(const char *format, ...)
{
    struct value value = value_of_text("");
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value.suffix, sizeof value.suffix, format, arguments);
    va_end(arguments);
    return value;
}

static const void *field_of(const struct spot *spot)
{
    return (const char *)spot->row + spot->column->argument;
}

struct value column_text(const struct spot *spot)
{
    return value_of_text(*(const char *const *)field_of(spot));
}

struct value column_id(const struct spot *spot)
{
    const uint32_t id = *(const uint32_t *)field_of(spot);
    return id == NO_ID ? (struct value){0} : value_of_count(id);
}

/* NULL where a nested row lacks what its parent has. */
static const struct amount *amount_at(const struct spot *spot)
{
    const struct amount *amounts = *(const struct amount *const *)field_of(spot);
    return amounts ? &amounts[spot->event] : NULL;
}

static const struct amount *base_at(const struct spot *spot)
{
    const struct layout *layout = spot->table->layout;
    const bool own = spot->row->base && layout->is_text && !layout->global_percent;
    return &(own ? spot->row->base : spot->table->whole)[spot->event];
}

static const struct profile_event *event_at(const struct spot *spot)
{
    return &spot->table->profile->events.items[spot->event];
}

static bool has_figure(const struct spot *spot)
{
    return amount_at(spot) && event_gives(event_at(spot), amount_at(spot));
}

struct value column_no_number(const struct spot *spot)
{
    return spot->table->layout->is_text ? value_of_words(NO_NUMBER) : (struct value){0};
}

static struct value get_nothing(const struct spot *spot)
{
    return amount_at(spot) ? column_no_number(spot) : (struct value){0};
}

static struct value get_samples(const struct spot *spot)
{
    return has_figure(spot) ? value_of_count(amount_at(spot)->samples) : get_nothing(spot);
}

static struct value get_weight(const struct spot *spot)
{
    return has_figure(spot) ? value_of_count(amount_at(spot)->weight) : get_nothing(spot);
}

static struct value get_percent(const struct spot *spot)
{
    return has_figure(spot) ? value_of_percent(amount_percent(amount_at(spot), base_at(spot)))
                            : get_nothing(spot);
}

static double figure_at(const struct spot *spot, enum figure figure)
{
    return amount_at(spot) ? heading_figure(event_at(spot), amount_at(spot), base_at(spot), figure) : NAN;
}

static struct value get_low(const struct spot *spot)
{
    return value_of_real(figure_at(spot, FIGURE_LOW));
}

static struct value get_high(const struct spot *spot)
{
    return value_of_real(figure_at(spot, FIGURE_HIGH));
}

static struct value whole_number(double real)
{
    return real < (double)INT64_MAX ? value_of_count((uint64_t)real) : (struct value){0};
}

static struct value get_weight_low(const struct spot *spot)
{
    return whole_number(figure_at(spot, FIGURE_WEIGHT_LOW));
}

static struct value get_weight_high(const struct spot *spot)
{
    return whole_number(figure_at(spot, FIGURE_WEIGHT_HIGH));
}

static struct value get_interval(const struct spot *spot)
{
    return has_figure(spot)
               ? value_of_words("%.2f-%.2f", figure_at(spot, FIGURE_LOW), figure_at(spot, FIGURE_HIGH))
               : get_nothing(spot);
}

static struct value get_margin(const struct spot *spot)
{
    return has_figure(spot) && amount_at(spot)->weight
               ? value_of_words("%s", heading_margin(amount_at(spot), base_at(spot)).text)
               : (struct value){0};
}

static struct value get_derived(const struct spot *spot)
{
    const struct row *row = spot->row;
    const double ratio = derived_value(&spot->table->derived.items[spot->column->argument],
                                       row->depth ? row->total : row->self);
    return isnan(ratio) && spot->table->layout->is_text ? value_of_words("-") : value_of_real(ratio);
}

const char *columns_count_title(const struct table *table)
{
    return heading_count_title(table->profile);
}

static void add_data_amounts(struct table *table, size_t field, const char *prefix)
{
    struct value (*const getters[FIGURE_COUNT])(const struct spot *) = {
        get_samples, get_weight, get_percent, get_low, get_high, get_weight_low, get_weight_high};
    for (size_t i = 0; i < heading_figure_count(table->profile); i++)
        EVENT_COLUMN(table, .key = table_keep(table, text_format("%s%s", prefix, figure_keys[i])),
                     .get = getters[i], .argument = field);
}

static void add_text_amounts(struct table *table, size_t field)
{
    const bool accumulated =
        table->layout->accumulated && table->nesting != NEST_CALLS && field == offsetof(struct row, self);
    const bool is_total = field == offsetof(struct row, total);
    EVENT_COLUMN(table,
                 is_total ? (profile_is_modelled(table->profile) ? "est. total" : "total")
                          : columns_count_title(table),
                 .width = 9, .get = get_samples, .argument = field);
    if (accumulated)
        EVENT_COLUMN(table, table_keep(table, text_format("cum. %s", columns_count_title(table))),
                     "running_samples", .width = 14, FIELD(get_samples, running));
    EVENT_COLUMN(table, "%", .width = table->boxed ? 7 : 9, .get = get_percent, .argument = field);
    if (profile_is_modelled(table->profile) && !table->layout->intervals)
        EVENT_COLUMN(table, "+-", .width = 7, .get = get_margin, .argument = field);
    if (accumulated)
        EVENT_COLUMN(table, "cum. %", "running_percent", .width = 11, FIELD(get_percent, running));
    if (table->layout->intervals && !profile_is_exact(table->profile))
        EVENT_COLUMN(table, "95% interval", .width = 14, .get = get_interval, .argument = field);
}

void columns_add_amounts(struct table *table, enum total_columns total)
{
    add_data_amounts(table, offsetof(struct row, self), "");
    if (total != TOTAL_NONE)
        add_data_amounts(table, offsetof(struct row, total), "total_");
    add_text_amounts(table, total == TOTAL_FIRST ? offsetof(struct row, total) : offsetof(struct row, self));
    if (total == TOTAL_AFTER)
        EVENT_COLUMN(table, "total %", .width = 9, FIELD(get_percent, total));
    if (total == TOTAL_FIRST) {
        EVENT_COLUMN(table, "self", .width = 9, FIELD(get_samples, self));
        EVENT_COLUMN(table, "%", .width = 9, FIELD(get_percent, self));
    }
    for (size_t i = 0; i < table->derived.count; i++)
        COLUMN_ADD(table, table->derived.items[i].title, table->derived.items[i].key, .width = 10,
                   .get = get_derived, .argument = i);
    if (table->layout->intervals && profile_is_exact(table->profile))
        vector_push(&table->notices,
                    text_copy("simulated counts are exact, so --ci has no interval to show"));
}

static struct value get_address(const struct spot *spot)
{
    return (struct value){.kind = VALUE_ADDRESS, .count = spot->row->address};
}

void columns_add_vma(struct table *table, bool shown)
{
    COLUMN_ADD(table, shown ? "vma" : NULL, .width = 9, .get = get_address);
}

void columns_add_address(struct table *table)
{
    COLUMN_ADD(table, .key = "address", .get = get_address);
}

static struct value get_place(const struct spot *spot)
{
    if (!spot->row->file)
        return value_of_words(spot->table->layout->columns ? "(no line)" : "(no location information)");
    struct value value = value_of_words(":%" PRIu32, spot->row->line);
    value.text = table_path(spot->table, spot->row->file);
    value.size = strlen(value.text);
    return value;
}

static struct value get_line(const struct spot *spot)
{
    return spot->row->file ? value_of_count(spot->row->line) : (struct value){0};
}

void columns_add_line(struct table *table, bool shown)
{
    COLUMN_ADD(table, shown ? "linenr info" : NULL, .width = 28, .stretch = STRETCH_OF_NAMES / 2,
               .get = get_place);
    COLUMN_ADD(table, .key = "file", FIELD(column_text, file));
    COLUMN_ADD(table, .key = "line", .get = get_line);
}

void columns_add_image(struct table *table, const char *title)
{
    COLUMN_ADD(table, title, "image", .width = 25, .keeps_start = true, .of_parent = true,
               FIELD(column_text, image));
    COLUMN_ADD(table, .key = "image_path", FIELD(column_text, image_path));
}

void columns_add_application(struct table *table, bool shown)
{
    COLUMN_ADD(table, shown ? "app name" : NULL, "application", .width = 25, .keeps_start = true,
               .of_parent = true, FIELD(column_text, application));
}

static struct value get_symbol(const struct spot *spot)
{
    const struct row *row = spot->row;
    struct value value = value_of_words("%s%s", row->inlined ? " [inlined]" : "", row->label ?: "");
    const uint32_t levels = row->depth ? row->depth - 1 : 0;
    const bool is_too_deep = levels > MOST_INDENTED_LEVELS && !spot->table->layout->columns;
    if (is_too_deep)
        value = value_of_words("%s [depth %" PRIu32 "]", row->inlined ? " [inlined]" : "", row->depth);
    value.indent = INDENT_OF_LEVEL * (is_too_deep ? MOST_INDENTED_LEVELS : levels);
    value.text = table_shown_symbol(row);
    value.size = strlen(value.text);
    return value;
}

static struct value get_bare_symbol(const struct spot *spot)
{
    return value_of_text(table_shown_symbol(spot->row));
}

static void write_both_symbols(const struct spot *spot, struct json *json)
{
    const struct row *row = spot->row;
    json_text(json, "symbol", row->symbol);
    json_text(json, "short_symbol",
              row->function_profile ? profile_short_name(row->function_profile, row->function) : row->symbol);
}

void columns_add_bare_symbol(struct table *table, const char *title)
{
    COLUMN_ADD(table, title, "symbol", .stretch = STRETCH_OF_NAMES, .get = get_bare_symbol,
               .write_json = write_both_symbols);
}

static struct value get_inlined(const struct spot *spot)
{
    return (struct value){.kind = VALUE_FLAG, .count = spot->row->inlined};
}

void columns_add_symbol(struct table *table)
{
    COLUMN_ADD(table, "symbol name", .width = 25, .stretch = STRETCH_OF_NAMES, .of_parent = true,
               .get = get_symbol);
    columns_add_bare_symbol(table, NULL);
    COLUMN_ADD(table, .key = "inlined", .get = get_inlined);
}

static struct value get_source(const struct spot *spot)
{
    const struct source_line *line = spot->row->source;
    if (!line)
        return (struct value){0};
    struct value value = {.kind = VALUE_SOURCE, .text = line->bytes, .size = line->size};
    if (!spot->table->layout->is_text)
        return value;
    for (; value.size && isspace((unsigned char)*value.text); value.size--)
        value.text++;
    while (value.size && isspace((unsigned char)value.text[value.size - 1]))
        value.size--;
    return value;
}

void columns_add_source(struct table *table)
{
    COLUMN_ADD(table, "source", "text", .stretch = STRETCH_OF_NAMES * 3 / 2, .keeps_start = true,
               .get = get_source);
}

static bool has_other_image(const row_vector *rows, const char *image_path)
{
    vector_each(row, rows)
        if (row->image_path && strcmp(row->image_path, image_path) != 0)
            return true;
    return false;
}

bool columns_need_image(const struct table *table)
{
    const char *first = NULL;
    vector_each(row, &table->rows) {
        first = first ?: row->image_path;
        if (first && (has_other_image(&row->above, first) || has_other_image(&row->below, first)))
            return true;
    }
    return first && has_other_image(&table->rows, first);
}
