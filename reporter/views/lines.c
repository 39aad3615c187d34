/* The hottest source lines, with their text: --lines. */
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

/* Code without a line has a row for each function. The context maps each key to its first position,
 * which describes the row. */
static uint64_t by_line(const struct profile *profile, const struct cell *cell,
                        const struct location *location, const struct position *position, void *context)
{
    (void)cell;
    (void)location;
    const uint64_t key = position->file == NO_ID ? id_pair(NO_ID, position->function)
                                                 : id_pair(position->file, position->line);
    id_map_intern(context, key, (size_t)(position - profile->positions.items));
    return key;
}

static void build(struct table *table)
{
    struct profile *profile = table->profile;
    struct id_map positions = {0};
    tally_stacks(&table->tallies[0], profile, by_line, &positions);
    vector_each(counted, &table->tallies[0].rows) {
        if (!view_shows_callers(profile) && !amounts_have_samples(profile, counted->self))
            continue;
        const struct position *position = &profile->positions.items[id_map_get(&positions, counted->key)];
        struct row *row = table_add_row(&table->rows, counted->self, counted->total);
        table_describe_function(table, profile, row, position->function);
        table_describe_line(profile, row, position->file, position->line);
    }
    id_map_free(&positions);
    table_arrange(table);
    vector_each(row, &table->rows)
        table_read_source(profile, row);

    columns_add_amounts(table, profile->has_stacks ? TOTAL_AFTER : TOTAL_NONE);
    columns_add_line(table, true);
    columns_add_image(table, NULL);
    columns_add_symbol(table);
    columns_add_source(table);
}

const struct view lines_view = {"--lines", build, KEEP_STACKS, NAME_LINES, false};
