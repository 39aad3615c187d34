#include "reporter/table/table.h"

#include "base/text.h"
#include "profile/load/source_files.h"
#include "profile/model/function_names.h"

void table_init(struct table *table, struct profile *profile, const struct layout *layout)
{
    *table =
        (struct table){.profile = profile, .layout = layout, .text_events = (uint32_t)profile->events.count};
    for (size_t event = 0; event < profile->events.count; event++)
        table->whole[event] = profile->events.items[event].total;
    derived_find(profile, &table->derived);
}

static void free_nested_rows(struct row *row)
{
    vector_free(&row->above);
    vector_free(&row->below);
}

void table_truncate(row_vector *rows, size_t count)
{
    while (rows->count > count)
        free_nested_rows(&rows->items[--rows->count]);
}

void table_free(struct table *table)
{
    table_truncate(&table->rows, 0);
    vector_free(&table->rows);
    vector_free(&table->columns);
    text_vector_free(&table->captions);
    text_vector_free(&table->notices);
    vector_free(&table->derived);
    for (size_t i = 0; i < COUNT_OF(table->tallies); i++)
        tally_free(&table->tallies[i]);
    vector_each(memory, &table->owned)
        free(*memory);
    vector_free(&table->owned);
}

void *table_keep(struct table *table, void *memory)
{
    vector_push(&table->owned, memory);
    return memory;
}

struct amount *table_new_amounts(struct table *table)
{
    return table_keep(table, memory_new(table->profile->events.count, sizeof(struct amount)));
}

void table_add_amounts(const struct table *table, struct amount *sums, const struct amount *parts)
{
    for (size_t event = 0; event < table->profile->events.count; event++)
        amount_add(&sums[event], &parts[event]);
}

struct row *table_add_row(row_vector *rows, const struct amount *self, const struct amount *total)
{
    vector_push(rows, (struct row){
                          .self = self, .total = total, .file_id = NO_ID, .sequence = (uint32_t)rows->count});
    return vector_last(rows);
}

const char *table_path(const struct table *table, const char *path)
{
    return table->layout->long_filenames ? path : text_basename(path);
}

static const char *image_name(const struct table *table, const struct profile_image *image)
{
    return table->layout->long_filenames ? image->record.path : image->name;
}

const char *table_application_name(const struct table *table, uint32_t application)
{
    const struct profile_application *named = &table->profile->applications.items[application];
    return named->image == NO_ID ? named->name
                                 : image_name(table, &table->profile->images.items[named->image]);
}

void table_describe_image(const struct table *table, const struct profile *profile, struct row *row,
                          uint32_t image)
{
    row->image = image_name(table, &profile->images.items[image]);
    row->image_path = profile->images.items[image].record.path;
}

void table_describe_function(const struct table *table, const struct profile *profile, struct row *row,
                             uint32_t function)
{
    const struct profile_function *described = &profile->functions.items[function];
    row->symbol = described->name;
    row->function_profile = profile;
    row->function = function;
    row->inlined = described->inlined;
    row->address = described->address;
    table_describe_image(table, profile, row, described->image);
    table_describe_line(profile, row, described->file, described->line);
}

const char *table_shown_symbol(const struct row *row)
{
    const struct profile *profile = row->function_profile;
    return profile && profile->request->name_length == NAMES_SHORT
               ? profile_short_name(profile, row->function)
               : row->symbol;
}

void table_describe_line(const struct profile *profile, struct row *row, uint32_t file, uint32_t line)
{
    row->file_id = file;
    row->file = file == NO_ID ? NULL : profile->files.items[file].path;
    row->line = line;
}

void table_read_source(struct profile *profile, struct row *row)
{
    if (row->file && row->line)
        row->source = source_line_at(profile_source(profile, row->file_id), row->line);
}
