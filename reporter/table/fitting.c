#include "reporter/table/fitting.h"

#include "base/text.h"
#include "listing/width.h"
#include "reporter/table/columns.h"

#include <sys/param.h>

/* A column of text keeps this many columns, or more if its title is longer. */
#define LEAST_TEXT_COLUMNS 12
/* Events are left out rather than have a column of names narrower than this. */
#define READABLE_NAME_COLUMNS 20
/* The room for "+120 ", which says how many levels a row's indentation leaves out. */
#define LEVEL_MARK_COLUMNS 5
/* The indentation starts again after a multiple of this many levels, so that the marks are round numbers. */
#define ROUND_LEVELS 5

static size_t stretch_of(const struct page *page, const struct slot *slot)
{
    return slot->column->stretch ?: slot == vector_last(&page->slots) ? STRETCH_OF_NAMES : 1;
}

/* The slot's width if each column of text gets this much for each unit of its stretch. */
static size_t width_at(const struct page *page, const struct slot *slot, double unit)
{
    if (!slot->has_text || (page->table->untitled && slot != vector_last(&page->slots)))
        return slot->width;
    const size_t least = MAX(LEAST_TEXT_COLUMNS, strlen(slot->column->title)) + 1;
    return MIN(slot->width, MAX(least, (size_t)(unit * (double)stretch_of(page, slot))));
}

/* The gap after the last column is not written. */
static bool fits_at(const struct page *page, double unit)
{
    size_t width = page->margin_columns;
    vector_each(slot, &page->slots)
        width += width_at(page, slot, unit);
    return width <= page->columns + 1;
}

static bool fits_uncut(const struct page *page)
{
    return fits_at(page, (double)UINT32_MAX / (2 * STRETCH_OF_NAMES));
}

static void remove_padding(struct page *page)
{
    vector_each(slot, &page->slots)
        if (!page->table->boxed || slot->has_text)
            slot->width = slot->needed;
    page_make_room_for_event_titles(page);
}

/* The indentation may take up to two fifths of the column. */
static void choose_indentation(struct slot *slot)
{
    const unsigned room = (unsigned)slot->width * 2 / 5, levels = slot->deepest_indent / INDENT_OF_LEVEL;
    if (slot->needed <= slot->width || slot->deepest_indent <= room)
        return;
    slot->level_columns = 1;
    if (levels > room)
        slot->level_span = MAX((room - MIN(room, LEVEL_MARK_COLUMNS - 2)) / ROUND_LEVELS, 1) * ROUND_LEVELS;
}

/* The blanks that start a tree's row, with the mark of any levels that they leave out. */
static char *indentation_of(const struct slot *slot, const struct value *value)
{
    const unsigned level = value->indent / INDENT_OF_LEVEL;
    if (!slot->level_columns)
        return text_format("%*s", (int)value->indent, "");
    if (!slot->level_span || level < slot->level_span)
        return text_format("%*s", (int)(level * slot->level_columns), "");
    return text_format("+%u %*s", level - level % slot->level_span, (int)(level % slot->level_span), "");
}

/* The columns that remain for the value's text. */
static size_t room_of(const struct slot *slot, const struct value *value, const char *indentation)
{
    const size_t taken = 1 + strlen(indentation) + strlen(value->suffix);
    return slot->width > taken ? slot->width - taken : 1;
}

/* Whole paths, which -f asks for, are told apart by their ends. */
static char *cut_text(const struct page *page, const struct slot *slot, const struct value *value,
                      const char *text, size_t room)
{
    const bool keeps_start =
        slot->column->keeps_start && (value->kind == VALUE_SOURCE || !page->table->layout->long_filenames);
    return keeps_start ? width_cut_end(text, room) : width_cut_middle(text, room, 0);
}

/* Notes where texts differ that would look the same once they are cut. */
static void note_cut(struct page *page, const struct slot *slot, const struct value *value)
{
    AUTO_FREE char *text = width_escape(value->text, value->size), *indentation = indentation_of(slot, value);
    AUTO_FREE char *cut = cut_text(page, slot, value, text, room_of(slot, value, indentation));
    if (strcmp(cut, text) == 0)
        return;
    const uint32_t id = interner_add_text(&page->cuts, cut);
    if (id == page->first_cut.count) {
        vector_push(&page->first_cut, *value);
        vector_push(&page->cut_differences, 0);
        return;
    }
    AUTO_FREE char *first = width_escape(page->first_cut.items[id].text, page->first_cut.items[id].size);
    size_t same = 0, *difference = &page->cut_differences.items[id];
    while (text[same] && text[same] == first[same])
        same++;
    if (text[same] != first[same] && (!*difference || same < *difference))
        *difference = same;
}

void fitting_narrow(struct page *page, const table_lines *lines)
{
    if (!page->columns || fits_uncut(page))
        return;
    remove_padding(page);
    double unit = (double)page->columns;
    while (unit > 0 && !fits_at(page, unit))
        unit -= 1.0 / STRETCH_OF_NAMES;
    vector_each(slot, &page->slots) {
        slot->width = width_at(page, slot, MAX(unit, 0));
        choose_indentation(slot);
    }
    vector_each(slot, &page->slots) {
        for (size_t i = 0; slot->width < slot->needed && i < lines->count; i++) {
            const struct value value = page_spell(page, slot, lines->items[i].row);
            if (value.size && value.kind != VALUE_SOURCE)
                note_cut(page, slot, &value);
        }
    }
}

char *fitting_cut(const struct page *page, const struct slot *slot, struct value *value)
{
    AUTO_FREE char *text = width_escape(value->text, value->size), *indentation = indentation_of(slot, value);
    const size_t room = room_of(slot, value, indentation);
    AUTO_FREE char *cut = cut_text(page, slot, value, text, room);
    const uint32_t id = interner_find(&page->cuts, cut, strlen(cut));
    if (id != NO_ID && page->cut_differences.items[id]) {
        free(cut);
        cut = width_cut_middle(text, room, page->cut_differences.items[id]);
    }
    value->indent = 0;
    return text_format("%s%s", indentation, cut);
}

static bool has_room_for_names(const struct table *table, const table_lines *lines)
{
    CLEANUP(page_free) struct page page;
    page_init(&page, table, lines);
    remove_padding(&page);
    return fits_at(&page, (double)READABLE_NAME_COLUMNS / STRETCH_OF_NAMES);
}

void table_fit_events(struct table *table)
{
    const uint32_t events = table->text_events;
    if (!table->layout->columns || events == 1)
        return;
    table_lines lines = {0};
    page_list_lines(table, &lines);
    while (table->text_events > 1 && !has_room_for_names(table, &lines))
        table->text_events--;
    vector_free(&lines);
    if (table->text_events < events)
        vector_push(
            &table->notices,
            text_format("the terminal has room for the columns of %u of the %u events. Choose others with "
                        "event:NAME,NAME, or write to a pipe or file for all",
                        table->text_events, events));
}
