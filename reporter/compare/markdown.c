#include "reporter/compare/markdown.h"

#include "base/escape.h"
#include "profile/quality/heading.h"

#include <inttypes.h>

/* Renderers disagree on these inside a code span inside a table. */
#define UNSAFE_IN_CODE_SPAN "`|\\<>&"
/* These mean something to Markdown even between HTML tags. */
#define UNSAFE_IN_CODE_ELEMENT UNSAFE_IN_CODE_SPAN "*_~[]!$:@#."

struct cell_place {
    const struct column *column;
    uint32_t event;
};

struct page {
    const struct table *table;
    FILE *out;
    VECTOR(struct cell_place) places;
};

/* Text from a profiled program is set as code, so that it can make no link, tag, mention or new cell. */
static void put_code(FILE *out, const char *bytes, size_t size)
{
    AUTO_FREE char *raw = memory_copy(bytes, size);
    for (char *tab = raw; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    AUTO_FREE char *text = escape_copy(ESCAPE_TERMINAL, raw);
    if (!*text)
        return;
    if (!strpbrk(text, UNSAFE_IN_CODE_SPAN)) {
        fprintf(out, "`%s`", text);
        return;
    }
    fputs("<code>", out);
    for (const char *letter = text; *letter; letter++)
        fprintf(out, strchr(UNSAFE_IN_CODE_ELEMENT, *letter) ? "&#%d;" : "%c", *letter);
    fputs("</code>", out);
}

static void put_value(FILE *out, const struct value *value)
{
    if (value->kind == VALUE_COUNT) {
        fprintf(out, "%" PRIu64, value->count);
    } else if (value->kind == VALUE_PERCENT || value->kind == VALUE_REAL) {
        fprintf(out, "%.2f", value->real);
    } else if (value->kind == VALUE_ADDRESS) {
        fprintf(out, "%" PRIx64, value->count);
    } else {
        for (unsigned i = 0; i < value->indent; i++)
            fputs("&nbsp;", out);
        if (value->size)
            put_code(out, value->text, value->size);
        const char *emphasis = value->colour && !value->size && *value->suffix ? "**" : "";
        fprintf(out, "%s%s%s", emphasis, value->suffix, emphasis);
    }
}

/* The mark goes before the row's last cell, which holds its name. */
static void put_row(const struct page *page, const struct row *row, const char *mark)
{
    vector_each(place, &page->places) {
        const struct value value =
            place->column->get(&(struct spot){page->table, row, place->column, place->event});
        fprintf(page->out, "| %s", place == vector_last(&page->places) ? mark : "");
        put_value(page->out, &value);
        fputc(' ', page->out);
    }
    fputs("|\n", page->out);
}

static void put_titles(const struct page *page)
{
    const struct profile *profile = page->table->profile;
    vector_each(place, &page->places) {
        fputs("| ", page->out);
        if (place->column->per_event && profile->events.count > 1) {
            const char *name = profile->events.items[place->event].record.name;
            put_code(page->out, name, strlen(name));
            fputc(' ', page->out);
        }
        fprintf(page->out, "%s ", place->column->title);
    }
    fputs("|\n", page->out);
    vector_each(place, &page->places)
        fputs(place->column->per_event ? "|---:" : "|---", page->out);
    fputs("|\n", page->out);
}

/* An indented block is code, and nothing that a line holds can end it. */
static void put_block(FILE *out, const text_vector *lines)
{
    vector_each(line, lines) {
        fputs("    ", out);
        escape_text(out, ESCAPE_TERMINAL, *line);
        fputc('\n', out);
    }
}

static void put_heading(const struct page *page)
{
    const struct table *table = page->table;
    CLEANUP(text_vector_free) text_vector lines = {0};
    if (table->layout->no_header || table->untitled)
        return;
    heading_lines(table->profile, &lines);
    put_block(page->out, &lines);
    put_block(page->out, &table->captions);
    fputc('\n', page->out);
}

static void place_cells(struct page *page)
{
    const struct table *table = page->table;
    for (uint32_t event = 0; event < table->text_events; event++)
        vector_each(column, &table->columns)
            if (column->title && column->per_event)
                vector_push(&page->places, (struct cell_place){column, event});
    vector_each(column, &table->columns)
        if (column->title && !column->per_event)
            vector_push(&page->places, (struct cell_place){column, 0});
}

void markdown_write(const struct table *table, const struct quality *quality, FILE *out)
{
    struct page page = {.table = table, .out = out};
    place_cells(&page);
    put_heading(&page);
    put_titles(&page);
    vector_each(row, &table->rows) {
        vector_each(caller, &row->above)
            put_row(&page, caller, "&nbsp;&nbsp;from ");
        put_row(&page, row, "");
        vector_each(nested, &row->below)
            put_row(&page, nested, table->nesting == NEST_CALLS ? "&nbsp;&nbsp;to " : "&nbsp;&nbsp;");
    }
    if (quality->warnings.count)
        fputs("\nWarnings:\n\n", out);
    put_block(out, &quality->warnings);
    vector_free(&page.places);
}
