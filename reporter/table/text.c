/* A table as text, in OProfile's layouts. */
#include "base/text.h"
#include "base/escape.h"
#include "base/terminal.h"
#include "listing/width.h"
#include "profile/quality/heading.h"
#include "reporter/table/columns.h"
#include "reporter/table/fitting.h"

#include <sys/param.h>

#define CALL_RULE_WIDTH 79

static void put_value(struct page *page, const struct value *value)
{
    if (!value->size && !*value->suffix)
        return;
    const bool coloured = page->colour && value->colour;
    fprintf(page->out, "%*s", (int)(page->blanks + value->indent), "");
    page->blanks = 0;
    if (coloured)
        fprintf(page->out, "\033[%sm", value->colour);
    escape_bytes(page->out, value->kind == VALUE_SOURCE ? ESCAPE_SOURCE : ESCAPE_TERMINAL, value->text,
                 value->size);
    fputs(value->suffix, page->out);
    if (coloured)
        fputs("\033[m", page->out);
}

static void put_cell(struct page *page, const struct value *value, size_t width, bool right_aligned)
{
    const size_t used = page_value_width(page, value), spare = width > used + 1 ? width - used - 1 : 0;
    page->blanks += right_aligned ? spare : 0;
    put_value(page, value);
    page->blanks += right_aligned ? 1 : spare + 1;
}

static void end_line(struct page *page)
{
    fputc('\n', page->out);
    page->blanks = 0;
}

static void put_rule(struct page *page, const char *margin, size_t width)
{
    fputs(margin, page->out);
    for (width = MIN(width, page->columns ?: width); width; width--)
        fputc('-', page->out);
    end_line(page);
}

/* In a box, the last column is the name, which has no title and is not aligned. */
static bool is_in_box(const struct page *page, const struct slot *slot)
{
    return page->table->boxed && slot != vector_last(&page->slots);
}

static void put_title(struct page *page, const struct slot *slot, struct value title, size_t width)
{
    title.colour = "1";
    put_cell(page, &title, width, page->table->boxed);
    if (is_in_box(page, slot) && title.size) {
        fputc('|', page->out);
        page->blanks = 0;
    }
}

static void put_titles(struct page *page, const char *margin)
{
    if (page->table->layout->no_header || page->table->untitled)
        return;
    if (page_has_event_titles(page)) {
        fputs(margin, page->out);
        for (size_t i = 0, count, width; i < page->slots.count; i += count) {
            const struct slot *first = &page->slots.items[i];
            count = page_event_span(page, first, &width);
            put_title(page, first,
                      first->column->per_event ? page_event_title(page, first->event) : (struct value){0},
                      width);
        }
        end_line(page);
    }
    size_t box_width = 0;
    fputs(margin, page->out);
    vector_each(slot, &page->slots) {
        put_title(page, slot, value_of_text(slot->column->title), slot->width);
        box_width += is_in_box(page, slot) ? slot->width : 0;
    }
    end_line(page);
    if (box_width)
        put_rule(page, margin, box_width);
}

/* The facts of an untitled table are sentences and commands, which go on in the next line rather than be cut.
 */
static void put_wrapped(struct page *page, const struct slot *slot, const char *text)
{
    size_t start = 0;
    for (const struct slot *earlier = page->slots.items; earlier < slot; earlier++)
        start += earlier->width;
    CLEANUP(text_vector_free) text_vector lines = {0};
    width_wrap(text, slot->width - 1, &lines);
    vector_each(line, &lines) {
        if (line > lines.items) {
            end_line(page);
            page->blanks = start;
        }
        const struct value value = value_of_text(*line);
        put_value(page, &value);
    }
}

static void put_fitted(struct page *page, const struct slot *slot, struct value value)
{
    const bool wraps = page->table->untitled && slot == vector_last(&page->slots);
    AUTO_FREE char *text = wraps ? width_escape(value.text, value.size) : fitting_cut(page, slot, &value);
    value.text = text;
    value.size = strlen(text);
    if (wraps)
        put_wrapped(page, slot, text);
    else
        put_cell(page, &value, slot->width, is_in_box(page, slot));
}

static void put_row(struct page *page, const struct row *row, const char *margin)
{
    const bool is_detail = *margin && page->table->nesting == NEST_DETAILS;
    fputs(margin, page->out);
    vector_each(slot, &page->slots) {
        const struct value value =
            is_detail && slot->column->of_parent ? (struct value){0} : page_spell(page, slot, row);
        if (page->columns && value.size)
            put_fitted(page, slot, value);
        else
            put_cell(page, &value, slot->width, is_in_box(page, slot));
    }
    end_line(page);
}

static void put_entry(struct page *page, const struct row *row)
{
    const enum nesting nesting = page->table->nesting;
    const char *margin = page_nested_margin(page);
    vector_each(nested, &row->above)
        put_row(page, nested, margin);
    put_row(page, row, "");
    if (nesting == NEST_IMAGES && row->below.count)
        put_titles(page, margin);
    vector_each(nested, &row->below)
        put_row(page, nested, margin);
    if (nesting == NEST_CALLS)
        put_rule(page, "", CALL_RULE_WIDTH);
}

/* The line has been escaped. */
static void put_sentence(struct page *page, const char *line)
{
    CLEANUP(text_vector_free) text_vector parts = {0};
    if (page->columns)
        width_wrap(line, page->columns, &parts);
    else
        vector_push(&parts, text_copy(line));
    vector_each(part, &parts)
        fprintf(page->out, "%s\n", *part);
}

static void put_heading(struct page *page)
{
    if (page->table->layout->no_header || page->table->untitled)
        return;
    CLEANUP(text_vector_free) text_vector lines = {0};
    heading_lines(page->table->profile, &lines);
    vector_each(caption, &page->table->captions)
        vector_push(&lines, escape_copy(ESCAPE_TERMINAL, *caption));
    vector_each(line, &lines)
        put_sentence(page, *line);
}

void table_write_text(const struct table *table, FILE *out)
{
    table_lines lines = {0};
    page_list_lines(table, &lines);
    CLEANUP(page_free) struct page page;
    page_init(&page, table, &lines);
    fitting_narrow(&page, &lines);
    vector_free(&lines);
    page.out = out;
    page.colour = terminal_wants_colour(out);
    put_heading(&page);
    put_titles(&page, "");
    if (table->nesting == NEST_CALLS)
        put_rule(&page, "", CALL_RULE_WIDTH);
    for (size_t i = 0; i < table->rows.count && !ferror(out); i++)
        put_entry(&page, &table->rows.items[i]);
}

void table_write_lines(const struct table *table, const table_lines *measured, const table_lines *shown,
                       FILE *out)
{
    CLEANUP(page_free) struct page page;
    page_init(&page, table, measured);
    fitting_narrow(&page, measured);
    page.out = out;
    put_titles(&page, "");
    vector_each(line, shown)
        put_row(&page, line->row, line->is_nested ? page_nested_margin(&page) : "");
}
