#include "reporter/table/page.h"

#include "listing/width.h"
#include "profile/quality/heading.h"
#include "reporter/table/columns.h"

#include <inttypes.h>
#include <sys/param.h>

/* Where no terminal limits the width, a name longer than this shifts its own row, and not all the others. */
#define MOST_COLUMN_WIDTH 64
#define BOXED_TITLE_WIDTH 17
#define TAB_COLUMNS 8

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
                    vector_push(&page->slots, (struct slot){.column = column,
                                                            .event = event,
                                                            .width = column->width + table->boxed});
    }
}

struct value page_spell(const struct page *page, const struct slot *slot, const struct row *row)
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

size_t page_value_width(const struct page *page, const struct value *value)
{
    size_t width = value->indent + strlen(value->suffix);
    if (page->columns && value->size) {
        AUTO_FREE char *text = width_escape(value->text, value->size);
        return width + width_of(text);
    }
    for (size_t i = 0; i < value->size; i++)
        width += ((unsigned char)value->text[i] & 0xc0) != 0x80;
    return width;
}

static void widen(const struct page *page, struct slot *slot, size_t width)
{
    slot->needed = MAX(slot->needed, width + 1);
    if (width >= slot->width && (page->columns || width < MOST_COLUMN_WIDTH))
        slot->width = width + 1;
}

static void measure_row(struct page *page, const struct row *row)
{
    vector_each(slot, &page->slots) {
        if (!page->columns && slot == vector_last(&page->slots))
            break;
        const struct value value = page_spell(page, slot, row);
        widen(page, slot, page_value_width(page, &value));
        slot->has_text |= value.size > 0;
        slot->deepest_indent = MAX(slot->deepest_indent, value.indent);
    }
}

void page_list_lines(const struct table *table, table_lines *lines)
{
    vector_each(row, &table->rows) {
        vector_each(nested, &row->above)
            vector_push(lines, (struct table_line){nested, true});
        vector_push(lines, (struct table_line){row, false});
        vector_each(nested, &row->below)
            vector_push(lines, (struct table_line){nested, true});
    }
}

const char *page_nested_margin(const struct page *page)
{
    return page->table->nesting == NEST_IMAGES ? "\t" : "  ";
}

/* The image summary's title is EVENT:COUNT, as in OProfile. A long one loses the end of its count, and a long
 * event name has no count. */
struct value page_event_title(const struct page *page, uint32_t id)
{
    const struct event_record *event = &page->table->profile->events.items[id].record;
    struct value title = value_of_text(event->name);
    if (!page->table->boxed || !event->period || title.size > BOXED_TITLE_WIDTH - strlen("..."))
        return title;
    snprintf(title.suffix, sizeof title.suffix, ":%" PRIu64, event->period);
    if (page_value_width(page, &title) > BOXED_TITLE_WIDTH)
        memcpy(title.suffix + BOXED_TITLE_WIDTH - strlen("...") - title.size, "...", sizeof "...");
    return title;
}

bool page_has_event_titles(const struct page *page)
{
    return page->table->boxed || page->table->profile->events.count > 1;
}

size_t page_event_span(const struct page *page, const struct slot *first, size_t *width)
{
    const struct slot *end = page->slots.items + page->slots.count, *next = first + 1;
    *width = first->width;
    for (; next < end && first->column->per_event && next->column->per_event && next->event == first->event;
         next++)
        *width += next->width;
    return (size_t)(next - first);
}

void page_make_room_for_event_titles(struct page *page)
{
    for (size_t i = 0, count, width; page_has_event_titles(page) && i < page->slots.count; i += count) {
        struct slot *first = &page->slots.items[i];
        count = page_event_span(page, first, &width);
        const struct value title = page_event_title(page, first->event);
        if (first->column->per_event && page_value_width(page, &title) >= width)
            first[page->table->boxed ? 0 : count - 1].width += page_value_width(page, &title) + 1 - width;
    }
}

void page_init(struct page *page, const struct table *table, const table_lines *lines)
{
    *page = (struct page){.table = table, .address_digits = 8, .columns = table->layout->columns};
    place_slots(page);
    vector_each(line, lines) {
        if (line->row->address > UINT32_MAX)
            page->address_digits = 16;
        if (line->is_nested)
            page->margin_columns =
                table->nesting == NEST_IMAGES ? TAB_COLUMNS : strlen(page_nested_margin(page));
    }
    vector_each(line, lines)
        measure_row(page, line->row);
    vector_each(slot, &page->slots)
        widen(page, slot, table->untitled && page->columns ? 0 : strlen(slot->column->title));
    page_make_room_for_event_titles(page);
}

void page_free(struct page *page)
{
    vector_free(&page->slots);
    interner_free(&page->cuts);
    vector_free(&page->first_cut);
    vector_free(&page->cut_differences);
}
