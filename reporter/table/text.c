/* A table as text, in OProfile's layouts. A column grows to hold its widest cell, so rows stay aligned. */
#include "base/escape.h"
#include "base/terminal.h"
#include "profile/quality/heading.h"
#include "reporter/table/columns.h"

#include <inttypes.h>

/* One name of monstrous length shifts its own row, and not all the others. */
#define MOST_COLUMN_WIDTH 64
#define BOXED_TITLE_WIDTH 17
#define CALL_RULE_WIDTH 79

/* A column for one event. */
struct slot {
    const struct column *column;
    uint32_t event;
    size_t width; /* with the gap */
};

struct page {
    const struct table *table;
    FILE *out;
    VECTOR(struct slot) slots;
    int address_digits;
    bool colour;
    size_t blanks; /* owed before the next thing on this line, so that no line ends in them */
};

static void place_slots(struct page *page)
{
    const struct table *table = page->table;
    const struct column *end = table->columns.items + table->columns.count;
    for (const struct column *first = table->columns.items, *next; first < end; first = next) {
        for (next = first + 1; next < end && first->per_event && next->per_event;)
            next++;
        for (uint32_t event = 0; event < (first->per_event ? table->text_events : 1); event++)
            for (const struct column *column = first; column < next; column++)
                if (column->title)
                    vector_push(&page->slots, (struct slot){column, event, column->width + table->boxed});
    }
}

/* A number ends up in suffix, so that every value is then text and suffix. */
static struct value spell(const struct page *page, const struct slot *slot, const struct row *row)
{
    const struct value value = slot->column->get(&(struct spot){page->table, row, slot->column, slot->event});
    switch (value.kind) {
    case VALUE_COUNT:
        return value_of_words("%" PRIu64, value.count);
    case VALUE_PERCENT:
        return value_of_words("%s", heading_percent(value.real).text);
    case VALUE_REAL:
        return value_of_words("%.2f", value.real);
    case VALUE_ADDRESS:
        return value_of_words("%0*" PRIx64, page->address_digits, value.count);
    default:
        return value;
    }
}

static size_t value_width(const struct value *value)
{
    size_t width = value->indent + strlen(value->suffix);
    for (size_t i = 0; i < value->size; i++)
        width += ((unsigned char)value->text[i] & 0xc0) != 0x80;
    return width;
}

static void widen(struct slot *slot, size_t width)
{
    if (width >= slot->width && width < MOST_COLUMN_WIDTH)
        slot->width = width + 1;
}

static void note_address(struct page *page, const struct row *row)
{
    if (row->address > UINT32_MAX)
        page->address_digits = 16;
}

static void measure_row(struct page *page, const struct row *row)
{
    vector_each(slot, &page->slots) {
        if (slot == vector_last(&page->slots))
            break;
        const struct value value = spell(page, slot, row);
        widen(slot, value_width(&value));
    }
}

static void visit_rows(struct page *page, void (*visit)(struct page *, const struct row *))
{
    vector_each(row, &page->table->rows) {
        visit(page, row);
        vector_each(nested, &row->above)
            visit(page, nested);
        vector_each(nested, &row->below)
            visit(page, nested);
    }
}

/* The summary has OProfile's EVENT:COUNT, cut as it cuts it unless that would eat into the name. */
static struct value event_title(const struct page *page, uint32_t id)
{
    const struct event_record *event = &page->table->profile->events.items[id].record;
    struct value title = value_of_text(event->name);
    if (!page->table->boxed || !event->period || title.size > BOXED_TITLE_WIDTH - strlen("..."))
        return title;
    snprintf(title.suffix, sizeof title.suffix, ":%" PRIu64, event->period);
    if (value_width(&title) > BOXED_TITLE_WIDTH)
        memcpy(title.suffix + BOXED_TITLE_WIDTH - strlen("...") - title.size, "...", sizeof "...");
    return title;
}

static bool has_event_titles(const struct page *page)
{
    return page->table->boxed || page->table->profile->events.count > 1;
}

/* How many slots from this one on are one event's, with their width. 1 for a slot that is no event's. */
static size_t event_span(const struct page *page, const struct slot *first, size_t *width)
{
    const struct slot *end = page->slots.items + page->slots.count, *next = first + 1;
    *width = first->width;
    for (; next < end && first->column->per_event && next->column->per_event && next->event == first->event;
         next++)
        *width += next->width;
    return (size_t)(next - first);
}

static void measure(struct page *page)
{
    visit_rows(page, note_address);
    visit_rows(page, measure_row);
    vector_each(slot, &page->slots)
        widen(slot, strlen(slot->column->title));
    for (size_t i = 0, count, width; has_event_titles(page) && i < page->slots.count; i += count) {
        struct slot *first = &page->slots.items[i];
        count = event_span(page, first, &width);
        const struct value title = event_title(page, first->event);
        if (first->column->per_event && value_width(&title) >= width)
            first[page->table->boxed ? 0 : count - 1].width += value_width(&title) + 1 - width;
    }
}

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
    const size_t used = value_width(value), spare = width > used + 1 ? width - used - 1 : 0;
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
    while (width--)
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
    if (has_event_titles(page)) {
        fputs(margin, page->out);
        for (size_t i = 0, count, width; i < page->slots.count; i += count) {
            const struct slot *first = &page->slots.items[i];
            count = event_span(page, first, &width);
            put_title(page, first,
                      first->column->per_event ? event_title(page, first->event) : (struct value){0}, width);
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

static void put_row(struct page *page, const struct row *row, const char *margin)
{
    const bool is_detail = *margin && page->table->nesting == NEST_DETAILS;
    fputs(margin, page->out);
    vector_each(slot, &page->slots) {
        const struct value value =
            is_detail && slot->column->of_parent ? (struct value){0} : spell(page, slot, row);
        put_cell(page, &value, slot->width, is_in_box(page, slot));
    }
    end_line(page);
}

static void put_entry(struct page *page, const struct row *row)
{
    const enum nesting nesting = page->table->nesting;
    const char *margin = nesting == NEST_IMAGES ? "\t" : "  ";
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

static void put_heading(struct page *page)
{
    if (page->table->layout->no_header || page->table->untitled)
        return;
    CLEANUP(text_vector_free) text_vector lines = {0};
    heading_lines(page->table->profile, &lines);
    vector_each(line, &lines)
        fprintf(page->out, "%s\n", *line);
    vector_each(caption, &page->table->captions) {
        escape_text(page->out, ESCAPE_TERMINAL, *caption);
        end_line(page);
    }
}

void table_write_text(const struct table *table, FILE *out)
{
    struct page page = {
        .table = table, .out = out, .address_digits = 8, .colour = terminal_wants_colour(out)};
    place_slots(&page);
    measure(&page);
    put_heading(&page);
    put_titles(&page, "");
    if (table->nesting == NEST_CALLS)
        put_rule(&page, "", CALL_RULE_WIDTH);
    for (size_t i = 0; i < table->rows.count && !ferror(out); i++)
        put_entry(&page, &table->rows.items[i]);
    vector_free(&page.slots);
}
