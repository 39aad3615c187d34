/* The columns of a table as text, and their widths. A column grows to hold its widest cell, so rows stay
 * aligned. Only the writers of text include this. */
#pragma once

#include "reporter/table/table.h"

/* A column for one event. Each width includes the gap that follows. */
struct slot {
    const struct column *column;
    uint32_t event;
    size_t width;
    size_t needed; /* by its title and its widest cell */
    unsigned deepest_indent;
    bool has_text; /* from the profiled program, which can be cut */
    /* How a tree is indented when the terminal has no room for its depth; both are 0 while it has. */
    unsigned level_columns; /* the indentation of each level */
    unsigned level_span; /* the indentation starts again at the left after this many levels, unless it is 0 */
};

struct page {
    const struct table *table;
    VECTOR(struct slot) slots;
    int address_digits;
    size_t columns;        /* of the terminal; 0 for no limit */
    size_t margin_columns; /* before nested rows, if there are any */

    /* The texts that were cut, for noticing different ones that came out alike. The vectors are by id. */
    struct interner cuts;
    VECTOR(struct value) first_cut;
    VECTOR(size_t) cut_differences; /* the offset at which such texts first differ; 0 if there are none */

    FILE *out;
    bool colour;
    size_t blanks; /* owed before the next thing on this line, so that no line ends in them */
};

/* Appends all of the table's rows, with those nested in them, in the order in which they are written. */
void page_list_lines(const struct table *table, table_lines *lines);

/* Makes the columns as wide as these lines need. */
void page_init(struct page *page, const struct table *table, const table_lines *lines);
void page_free(struct page *page);

/* A cell's value. A number is spelled into its suffix, so that every value is then text and suffix. */
struct value page_spell(const struct page *page, const struct slot *slot, const struct row *row);
size_t page_value_width(const struct page *page, const struct value *value);
const char *page_nested_margin(const struct page *page);

/* With several events, and in the image summary, a line above the titles names each event. */
bool page_has_event_titles(const struct page *page);
struct value page_event_title(const struct page *page, uint32_t event);
/* How many slots from this one on belong to one event, and their width. 1 for a slot that belongs to none. */
size_t page_event_span(const struct page *page, const struct slot *first, size_t *width);
/* Widens the columns of each event whose name is wider than they are. */
void page_make_room_for_event_titles(struct page *page);
