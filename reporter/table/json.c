/* A table as JSON. */
#include "profile/quality/heading.h"
#include "reporter/table/table.h"

#include <inttypes.h>

#define DECIMALS 4

static void write_value(struct json *json, const char *key, struct value value)
{
    char address[24];
    switch (value.kind) {
    case VALUE_NONE:
        json_text(json, key, NULL);
        break;
    case VALUE_COUNT:
        json_unsigned(json, key, value.count);
        break;
    case VALUE_PERCENT:
    case VALUE_REAL:
        json_real(json, key, value.real, DECIMALS);
        break;
    case VALUE_ADDRESS:
        /* Most readers would round a kernel address that came as a number. */
        snprintf(address, sizeof address, "0x%" PRIx64, value.count);
        json_text(json, key, address);
        break;
    case VALUE_FLAG:
        json_bool(json, key, value.count);
        break;
    case VALUE_TEXT:
    case VALUE_SOURCE:
        json_bytes(json, key, value.text, value.size);
        break;
    }
}

static void write_column(struct json *json, struct spot spot)
{
    const struct column *column = spot.column;
    if (column->write_json) {
        column->write_json(&spot, json);
    } else if (column->per_event) {
        json_array_begin(json, column->key);
        for (; spot.event < spot.table->profile->events.count; spot.event++)
            write_value(json, NULL, column->get(&spot));
        json_array_end(json);
    } else {
        write_value(json, column->key, column->get(&spot));
    }
}

void table_write_json_keys(const struct table *table, const struct row *row, struct json *json)
{
    const char *group = NULL;
    vector_each(column, &table->columns) {
        if (!column->key)
            continue;
        if (group && group != column->group)
            json_object_end(json);
        if (column->group && group != column->group)
            json_object_begin(json, column->group);
        group = column->group;
        write_column(json, (struct spot){table, row, column, 0});
    }
    if (group)
        json_object_end(json);
}

static void write_objects(const struct table *table, const row_vector *rows, struct json *json)
{
    vector_each(row, rows) {
        json_object_begin(json, NULL);
        table_write_json_keys(table, row, json);
        json_object_end(json);
    }
}

static void write_array(const struct table *table, const char *key, const row_vector *rows, struct json *json)
{
    json_array_begin(json, key);
    write_objects(table, rows, json);
    json_array_end(json);
}

static void write_entry(const struct table *table, const struct row *row, struct json *json)
{
    if (table->nesting != NEST_CALLS && row->below.count) {
        write_objects(table, &row->below, json);
        return;
    }
    json_object_begin(json, NULL);
    table_write_json_keys(table, row, json);
    if (table->nesting == NEST_CALLS) {
        write_array(table, "callers", &row->above, json);
        write_array(table, "callees", &row->below, json);
    }
    json_object_end(json);
}

void table_write_json(const struct table *table, const struct quality *quality, FILE *out)
{
    struct json json = {.out = out};
    json_object_begin(&json, NULL);
    heading_json(&json, table->profile, quality);
    if (table->write_json)
        table->write_json(table, &json);
    json_array_begin(&json, "rows");
    for (size_t i = 0; i < table->rows.count && !ferror(out); i++)
        write_entry(table, &table->rows.items[i], &json);
    json_array_end(&json);
    json_object_end(&json);
}
