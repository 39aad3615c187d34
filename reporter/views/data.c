/* Samples by the object that they touched, and with -d by the offset in it: --by data. */
#include "base/text.h"
#include "reporter/table/columns.h"
#include "reporter/views/views.h"

#include <inttypes.h>
#include <math.h>

/* What a row's samples say of where their data was found. */
struct service {
    double cycles, timed_samples;
    double level_samples[LEVEL_COUNT];
};

/* Whether any sample tells these. */
struct told {
    bool latency, level;
};

static const char *const level_names[LEVEL_COUNT] = {
    NULL, "L1", "fill buffer", "L2", "L3", "other cache", "RAM", "remote cache", "remote RAM", "I/O"};

static const struct profile_object *object_of(const struct profile *profile,
                                              const struct profile_access *access)
{
    static const struct profile_object unknown = {OBJECT_UNKNOWN, UNKNOWN_NAME, "", 0, NO_ID, NO_ID};
    return access->object == NO_ID ? &unknown : &profile->objects.items[access->object];
}

/* Samples that have no address share the row of the addresses that could not be placed. */
static uint64_t by_object(const struct profile *profile, const struct cell *cell, void *keys)
{
    const struct profile_access *access = cell_access(profile, cell);
    const bool is_unknown = object_of(profile, access)->kind == OBJECT_UNKNOWN;
    const uint64_t key[] = {id_pair(is_unknown ? NO_ID : access->object, access->has_offset), access->offset};
    return interner_add(keys, key, sizeof key);
}

static struct told sum_services(const struct profile *profile, struct interner *keys,
                                struct service *services)
{
    struct told told = {0};
    vector_each(cell, &profile->cells) {
        const struct profile_access *access = cell_access(profile, cell);
        struct service *sum = &services[by_object(profile, cell, keys)];
        const double samples = (double)cell->amount.samples;
        sum->cycles += access->latency_cycles * samples;
        sum->timed_samples += access->latency_cycles ? samples : 0;
        sum->level_samples[access->level] += access->level ? samples : 0;
        told.latency |= access->latency_cycles != 0;
        told.level |= access->level != LEVEL_UNKNOWN;
    }
    return told;
}

/* What a row has beside the usual fields. */
struct data_row {
    const struct profile_object *object;
    const struct profile_access *access;
    const struct service *service;
};

static const struct data_row *data_at(const struct spot *spot)
{
    return spot->row->of_view;
}

static struct value get_latency(const struct spot *spot)
{
    const struct service *service = data_at(spot)->service;
    return service->timed_samples > 0
               ? value_of_count((uint64_t)round(service->cycles / service->timed_samples))
               : (struct value){0};
}

static enum memory_level commonest_level(const struct service *service)
{
    enum memory_level commonest = LEVEL_UNKNOWN;
    for (enum memory_level level = 0; level < LEVEL_COUNT; level++)
        commonest = service->level_samples[level] > service->level_samples[commonest] ? level : commonest;
    return commonest;
}

static double level_percent(const struct service *service, enum memory_level level)
{
    double all = 0;
    for (size_t i = 0; i < LEVEL_COUNT; i++)
        all += service->level_samples[i];
    return 100 * service->level_samples[level] / all;
}

static struct value get_level(const struct spot *spot)
{
    const struct service *service = data_at(spot)->service;
    const enum memory_level level = commonest_level(service);
    return level && spot->table->layout->is_text
               ? value_of_words("%s %.0f%%", level_names[level], level_percent(service, level))
               : value_of_text(level_names[level]);
}

static void write_levels(const struct spot *spot, struct json *json)
{
    const struct service *service = data_at(spot)->service;
    json_text(json, "level", level_names[commonest_level(service)]);
    json_object_begin(json, "level_percents");
    for (enum memory_level level = 0; level < LEVEL_COUNT; level++)
        if (service->level_samples[level] > 0)
            json_real(json, level_names[level], level_percent(service, level), 2);
    json_object_end(json);
}

static struct value get_offset(const struct spot *spot)
{
    const struct profile_access *access = data_at(spot)->access;
    if (!access->has_offset)
        return (struct value){0};
    return spot->table->layout->is_text ? value_of_words("0x%" PRIx64, access->offset)
                                        : (struct value){.kind = VALUE_ADDRESS, .count = access->offset};
}

static struct value get_size(const struct spot *spot)
{
    return data_at(spot)->object->size ? value_of_count(data_at(spot)->object->size) : (struct value){0};
}

static struct value get_name(const struct spot *spot)
{
    const struct profile_object *object = data_at(spot)->object;
    const bool is_path = object->kind == OBJECT_FILE && spot->table->layout->is_text;
    return value_of_text(is_path ? table_path(spot->table, object->name) : object->name);
}

static struct value get_line(const struct spot *spot)
{
    return spot->row->line ? value_of_count(spot->row->line) : (struct value){0};
}

static void describe(struct table *table, struct row *row, const struct profile_object *object)
{
    const struct profile *profile = table->profile;
    row->name = object->name;
    row->section = object_kind_name(object->kind);
    if (*object->image_path) {
        row->image_path = object->image_path;
        row->image = table_path(table, object->image_path);
    }
    if (object->call == NO_ID)
        return;
    const struct position *position =
        &profile->positions.items[object->caller == NO_ID ? object->call : object->caller];
    table_describe_image(table, profile, row, profile->functions.items[position->function].image);
    table_describe_line(profile, row, position->file, position->line);
    row->symbol = profile->functions.items[position->function].name;
}

static void add_columns(struct table *table, struct told told)
{
    bool has_source = false;
    vector_each(row, &table->rows)
        has_source |= row->source != NULL;
    columns_add_amounts(table, TOTAL_NONE);
    COLUMN_ADD(table, told.level ? "found in" : NULL, "level", .width = 14, .get = get_level,
               .write_json = write_levels);
    COLUMN_ADD(table, told.latency ? "latency" : NULL, "latency_cycles", .width = 9, .get = get_latency);
    COLUMN_ADD(table, "kind", "kind", .width = 11, FIELD(column_text, section));
    if (table->profile->request->keep & KEEP_OFFSETS)
        COLUMN_ADD(table, "offset", "offset", .width = 12, .get = get_offset);
    COLUMN_ADD(table, "data", "name", .width = 25, .stretch = STRETCH_OF_NAMES, .get = get_name);
    COLUMN_ADD(table, .key = "size", .get = get_size);
    columns_add_image(table, NULL);
    COLUMN_ADD(table, .key = "symbol", FIELD(column_text, symbol));
    COLUMN_ADD(table, .key = "file", FIELD(column_text, file));
    COLUMN_ADD(table, .key = "line", .get = get_line);
    columns_add_source(table);
    vector_last(&table->columns)->title = has_source ? "allocated by" : NULL;
}

static void build(struct table *table)
{
    struct profile *profile = table->profile;
    CLEANUP(interner_free) struct interner keys = {0};
    tally_cells(&table->tallies[0], profile, by_object, &keys);
    struct service *services = table_keep(table, memory_new(keys.entries.count + 1, sizeof *services));
    struct data_row *data = table_keep(table, memory_new(keys.entries.count + 1, sizeof *data));
    const struct told told = sum_services(profile, &keys, services);
    vector_each(counted, &table->tallies[0].rows) {
        if (!amounts_have_samples(profile, counted->self))
            continue;
        const struct profile_access *access = cell_access(profile, &profile->cells.items[counted->cell]);
        struct row *row = table_add_row(&table->rows, counted->self, NULL);
        data[counted->key] = (struct data_row){object_of(profile, access), access, &services[counted->key]};
        row->of_view = &data[counted->key];
        row->address = access->offset;
        describe(table, row, data[counted->key].object);
    }
    table_arrange(table);
    vector_each(row, &table->rows)
        table_read_source(profile, row);
    add_columns(table, told);
}

const struct view data_view = {"--by data", build, KEEP_DATA | NEEDS_DATA, NAME_LINES, false};
const struct view data_offsets_view = {"--by data -d", build, KEEP_DATA | KEEP_OFFSETS | NEEDS_DATA,
                                       NAME_LINES, false};
