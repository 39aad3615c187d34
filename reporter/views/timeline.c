/* Samples by step of time, each with a bar and its top function: --by time. */
#include "base/text.h"
#include "reporter/table/columns.h"
#include "reporter/views/local_time.h"
#include "reporter/views/views.h"

#include <math.h>

#define BAR "########################"
/* A longer stretch without samples, such as that between two appended runs, gets no rows. */
#define MOST_EMPTY_STEPS 100

static uint64_t by_step(const struct profile *profile, const struct cell *cell, void *context)
{
    (void)context;
    return cell_context(profile, cell)->time_unix_us;
}

static uint64_t by_step_and_function(const struct profile *profile, const struct cell *cell, void *context)
{
    const struct context *when = cell_context(profile, cell);
    const uint64_t key[] = {when->time_unix_us,
                            id_pair(when->application, cell_position(profile, cell)->function)};
    return interner_add(context, key, sizeof key);
}

static int by_time(const void *left, const void *right)
{
    return ORDER(((const struct row *)left)->time_unix_us, ((const struct row *)right)->time_unix_us);
}

static void add_steps(struct table *table)
{
    const struct profile *profile = table->profile;
    const struct tally *steps = &table->tallies[0];
    CLEANUP(interner_free) struct interner keys = {0};
    tally_cells(&table->tallies[0], profile, by_step, NULL);
    vector_each(counted, &steps->rows)
        table_add_row(&table->rows, counted->self, NULL)->time_unix_us = counted->key;

    tally_cells(&table->tallies[1], profile, by_step_and_function, &keys);
    vector_each(counted, &table->tallies[1].rows) {
        const struct cell *cell = &profile->cells.items[counted->cell];
        const struct context *when = cell_context(profile, cell);
        struct row *row = &table->rows.items[tally_find(steps, when->time_unix_us) - steps->rows.items];
        if (row->symbol)
            continue;
        table_describe_function(table, profile, row, cell_position(profile, cell)->function);
        row->application = table_application_name(table, when->application);
    }
    vector_sort(&table->rows, by_time);
}

static void add_empty_steps(struct table *table)
{
    const uint64_t step_us = table->profile->time_step_us;
    const struct amount *nothing = table_new_amounts(table);
    for (size_t i = 1, count = table->rows.count; i < count; i++) {
        const uint64_t from_us = table->rows.items[i - 1].time_unix_us,
                       to_us = table->rows.items[i].time_unix_us;
        if ((to_us - from_us) / step_us > MOST_EMPTY_STEPS)
            continue;
        for (uint64_t time_us = from_us + step_us; time_us < to_us; time_us += step_us)
            table_add_row(&table->rows, nothing, NULL)->time_unix_us = time_us;
    }
    vector_sort(&table->rows, by_time);
}

static void name_steps(struct table *table)
{
    const struct profile *profile = table->profile;
    const int decimals = profile->time_step_us % 1000 ? 6 : profile->time_step_us % US_PER_S ? 3 : 0;
    const struct quantity_text from = local_time_text(profile->from_unix_us, 0);
    const bool one_day = !strncmp(from.text, local_time_text(profile->to_unix_us, 0).text, LOCAL_DATE_SIZE);
    vector_each(row, &table->rows) {
        row->name = table_keep(table, text_copy(local_time_text(row->time_unix_us, decimals).text));
        row->label = row->name + (one_day ? LOCAL_DATE_SIZE : 0);
    }
    vector_push(
        &table->captions,
        text_format("Steps of %s from %s", quantity_time(profile->time_step_us * NS_PER_US).text, from.text));
}

/* --limit keeps the busiest steps, which stay in the order of time unless --sort says otherwise. */
static void arrange_steps(struct table *table)
{
    table_sort(table, &table->rows);
    table_select(table);
    if (!table->layout->sort_keys.count) {
        vector_sort(&table->rows, by_time);
        if (table->layout->reverse)
            table_reverse(&table->rows);
    }
    table_accumulate(table, &table->rows);
}

static struct value get_bar(const struct spot *spot)
{
    const uint64_t most = spot->table->tallies[0].rows.items[0].self[0].weight;
    const double share = most ? (double)spot->row->self[0].weight / (double)most : 0;
    return value_of_words("%.*s", (int)ceil(share * (double)strlen(BAR)), BAR);
}

static struct value get_time(const struct spot *spot)
{
    return value_of_count(spot->row->time_unix_us);
}

static void write_step(const struct table *table, struct json *json)
{
    json_unsigned(json, "step_us", table->profile->time_step_us);
}

static void build(struct table *table)
{
    add_steps(table);
    add_empty_steps(table);
    name_steps(table);
    arrange_steps(table);

    table->write_json = write_step;
    COLUMN_ADD(table, "time", .width = 10, FIELD(column_text, label));
    COLUMN_ADD(table, .key = "name", FIELD(column_text, name));
    COLUMN_ADD(table, .key = "time_unix_us", .get = get_time);
    columns_add_amounts(table, TOTAL_NONE);
    COLUMN_ADD(table, "", .width = sizeof BAR + 1, .get = get_bar);
    columns_add_image(table, NULL);
    columns_add_application(table, table->profile->applications.count > 1);
    columns_add_bare_symbol(table, "top function");
}

const struct view time_view = {"--by time", build, KEEP_TIME, NAME_FUNCTIONS, false};
