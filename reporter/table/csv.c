/* A table as CSV: a line of JSON's keys, then a line for each row. */
#include "base/escape.h"
#include "base/text.h"
#include "reporter/table/table.h"

#include <inttypes.h>

/* With several events, each one's name and a colon go before its keys. */
static void write_key(const struct spot *spot, FILE *out)
{
    const struct profile *profile = spot->table->profile;
    const struct column *column = spot->column;
    const bool named = column->per_event && profile->events.count > 1;
    AUTO_FREE char *key =
        text_format("%s%s%s%s%s", named ? profile->events.items[spot->event].record.name : "",
                    named ? ":" : "", column->group ?: "", column->group ? "_" : "", column->key);
    escape_csv_field(out, key);
}

static void write_value(const struct spot *spot, FILE *out)
{
    const struct value value = spot->column->get(spot);
    if (value.kind == VALUE_COUNT) {
        fprintf(out, "%" PRIu64, value.count);
    } else if (value.kind == VALUE_PERCENT || value.kind == VALUE_REAL) {
        fprintf(out, "%.4f", value.real);
    } else if (value.kind == VALUE_ADDRESS) {
        fprintf(out, "0x%" PRIx64, value.count);
    } else if (value.kind == VALUE_FLAG) {
        fputs(value.count ? "true" : "false", out);
    } else if (value.kind != VALUE_NONE) {
        AUTO_FREE char *text = memory_copy(value.text, value.size);
        for (char *tab = text; value.kind == VALUE_SOURCE && (tab = strchr(tab, '\t'));)
            *tab = ' ';
        escape_csv_field(out, text);
    }
}

/* Writes a row's values, or the header line if row is NULL. */
static void write_line(const struct table *table, const struct row *row, FILE *out)
{
    const char *separator = "";
    vector_each(column, &table->columns) {
        if (!column->key || !column->get)
            continue;
        for (uint32_t event = 0; event < (column->per_event ? table->profile->events.count : 1); event++) {
            fputs(separator, out);
            separator = ",";
            (row ? write_value : write_key)(&(struct spot){table, row, column, event}, out);
        }
    }
    fputc('\n', out);
}

/* A function and the callers and callees that follow it share a number. */
static void write_calls(const struct table *table, size_t entry, const char *relation, const struct row *rows,
                        size_t count, FILE *out)
{
    for (size_t i = 0; i < count; i++) {
        fprintf(out, "%zu,%s,", entry + 1, relation);
        write_line(table, &rows[i], out);
    }
}

void table_write_csv(const struct table *table, FILE *out)
{
    if (!table->layout->no_header) {
        fputs(table->nesting == NEST_CALLS ? "entry,relation," : "", out);
        write_line(table, NULL, out);
    }
    for (size_t i = 0; i < table->rows.count && !ferror(out); i++) {
        const struct row *row = &table->rows.items[i];
        if (table->nesting == NEST_CALLS) {
            write_calls(table, i, "function", row, 1, out);
            write_calls(table, i, "caller", row->above.items, row->above.count, out);
            write_calls(table, i, "callee", row->below.items, row->below.count, out);
        } else if (row->below.count) {
            vector_each(part, &row->below)
                write_line(table, part, out);
        } else {
            write_line(table, row, out);
        }
    }
}
