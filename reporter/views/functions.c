/* Functions, and functions with their sampled addresses: -l and -d. */
#include "profile/model/function_names.h"
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

/* A library's function has a row for each application that uses it, unless libraries are merged. */
static uint32_t application_of(const struct table *table, const struct cell *cell)
{
    return table->layout->merge_libraries ? NO_ID : cell_context(table->profile, cell)->application;
}

static uint64_t by_function(const struct profile *profile, const struct cell *cell,
                            const struct location *location, const struct position *position, void *context)
{
    (void)profile;
    (void)location;
    return id_pair(application_of(context, cell), position->function);
}

static uint64_t by_location(const struct profile *profile, const struct cell *cell, void *context)
{
    return id_pair(application_of(context, cell), profile->nodes.items[cell->node].location);
}

static struct row *add_function(struct table *table, row_vector *rows, const struct tally_row *counted,
                                uint32_t function)
{
    const struct profile *profile = table->profile;
    const uint32_t application = (uint32_t)(counted->key >> 32);
    struct row *row = table_add_row(rows, counted->self, NULL);
    table_describe_function(table, profile, row, function);
    if (application != NO_ID) {
        row->application = table_application_name(table, application);
        row->foreign =
            profile->applications.items[application].image != profile->functions.items[function].image;
    }
    return row;
}

static void add_functions(struct table *table, bool with_callers)
{
    tally_stacks(&table->tallies[0], table->profile, by_function, table);
    vector_each(counted, &table->tallies[0].rows)
        if (with_callers || amounts_have_samples(table->profile, counted->self))
            add_function(table, &table->rows, counted, (uint32_t)counted->key)->total = counted->total;
}

static bool has_several_applications(const struct profile *profile)
{
    vector_each(cell, &profile->cells)
        if (cell_context(profile, cell)->application !=
            cell_context(profile, profile->cells.items)->application)
            return true;
    return false;
}

static void add_columns(struct table *table, bool show_address, enum total_columns total)
{
    const struct layout *layout = table->layout;
    bool foreign = false;
    vector_each(row, &table->rows)
        foreign |= row->foreign;
    columns_add_vma(table, show_address);
    columns_add_amounts(table, total);
    if (table->profile->request->naming == NAME_LINES)
        columns_add_line(table, layout->debug_info);
    if (layout->merge_libraries) {
        /* OProfile titles this column "app name" when libraries are merged, and scripts expect that. */
        columns_add_image(table, columns_need_image(table) ? "app name" : NULL);
    } else {
        const bool several = has_several_applications(table->profile);
        columns_add_image(table, foreign ? "image name" : NULL);
        columns_add_application(table, several);
    }
    columns_add_symbol(table);
    columns_add_address(table);
}

static void build_functions(struct table *table)
{
    add_functions(table, view_shows_callers(table->profile));
    table_arrange(table);
    add_columns(table, table->layout->show_address, table->profile->has_stacks ? TOTAL_AFTER : TOTAL_NONE);
}

static int by_address(const void *left, const void *right)
{
    return ORDER(((const struct row *)left)->address, ((const struct row *)right)->address);
}

static void add_addresses(struct table *table)
{
    const struct profile *profile = table->profile;
    struct id_map parents = {0};
    vector_each(counted, &table->tallies[0].rows)
        if (amounts_have_samples(profile, counted->self))
            id_map_put(&parents, counted->key, (uint32_t)parents.count);
    tally_cells(&table->tallies[1], profile, by_location, table);
    vector_each(counted, &table->tallies[1].rows) {
        if (!amounts_have_samples(profile, counted->self))
            continue;
        const struct location *location = &profile->locations.items[(uint32_t)counted->key];
        const struct position *position = location_position(profile, location);
        const uint64_t parent_key = id_pair((uint32_t)(counted->key >> 32), position->function);
        struct row *parent = &table->rows.items[id_map_get(&parents, parent_key)];
        struct row *row = add_function(table, &parent->below, counted, position->function);
        table_describe_line(profile, row, position->file, position->line);
        row->base = parent->self;
        row->location = location;
        row->address = location->address;
        row->inlined = position->inlined;
    }
    id_map_free(&parents);
}

static struct value get_offset(const struct spot *spot)
{
    return (struct value){.kind = VALUE_ADDRESS, .count = spot->row->location->offset};
}

static void write_inline_chain(const struct spot *spot, struct json *json)
{
    const struct profile *profile = spot->table->profile;
    const struct location *location = spot->row->location;
    json_array_begin(json, spot->column->key);
    for (uint32_t i = 0; i < location->position_count; i++) {
        const struct position *position = &profile->positions.items[location->first_position + i];
        json_object_begin(json, NULL);
        json_text(json, "symbol", profile->functions.items[position->function].name);
        json_text(json, "short_symbol", profile_short_name(profile, position->function));
        json_text(json, "file", position->file == NO_ID ? NULL : profile->files.items[position->file].path);
        json_unsigned(json, "line", position->line);
        json_object_end(json);
    }
    json_array_end(json);
}

static void build_details(struct table *table)
{
    table->nesting = NEST_DETAILS;
    add_functions(table, false);
    add_addresses(table);
    table_arrange(table);
    vector_each(row, &table->rows) {
        vector_sort(&row->below, by_address);
        table_accumulate(table, &row->below);
    }
    add_columns(table, true, TOTAL_NONE);
    COLUMN_ADD(table, .key = "offset", .get = get_offset);
    COLUMN_ADD(table, .key = "inline_chain", .write_json = write_inline_chain);
}

const struct view functions_view = {"-l", build_functions, KEEP_STACKS, NAME_FUNCTIONS, false};
const struct view details_view = {"-d", build_details, 0, NAME_LINES, false};
