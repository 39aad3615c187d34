/* The columns that several views share, and helpers for a view to define its own. */
#pragma once

#include "profile/quality/heading.h"
#include "reporter/table/table.h"

#define INDENT_OF_LEVEL 2
#define STRETCH_OF_NAMES 6

#define COLUMN_ADD(table, ...) vector_push(&(table)->columns, (struct column){__VA_ARGS__})
#define EVENT_COLUMN(table, ...) COLUMN_ADD(table, __VA_ARGS__, .per_event = true)

/* For a column that shows a field of the row as it is, with one of the getters below. */
#define FIELD(getter, field) .get = (getter), .argument = offsetof(struct row, field)
struct value column_text(const struct spot *spot); /* const char *, or NULL */
struct value column_id(const struct spot *spot);   /* uint32_t, or NO_ID */
/* What stands for an estimate that has no number. */
struct value column_no_number(const struct spot *spot);

struct value value_of_count(uint64_t count);
struct value value_of_percent(double percent);
/* No value unless it is finite. */
struct value value_of_real(double real);
/* No value for NULL. */
struct value value_of_text(const char *text);
/* Our own words, for a column that only text has. */
PRINTF_LIKE(1) struct value value_of_words(const char *format, ...);

/* As heading_count_title. */
const char *columns_count_title(const struct table *table);

enum total_columns {
    TOTAL_NONE,
    TOTAL_IN_DATA, /* in JSON and CSV alone */
    TOTAL_AFTER,   /* text has its percentage after the row's own */
    TOTAL_FIRST,   /* text leads with it, and calls the row's own "self" */
};

/* Each event's samples and share, with what the layout adds to them, and the ratios between events. */
void columns_add_amounts(struct table *table, enum total_columns total);

/* The row's address: text has it first, as the vma, and JSON and CSV after the names. */
void columns_add_vma(struct table *table, bool shown);
void columns_add_address(struct table *table);

/* Each of these is always in JSON and CSV, and in text where shown. */
void columns_add_line(struct table *table, bool shown);
void columns_add_image(struct table *table, const char *title /* NULL if not shown */);
void columns_add_application(struct table *table, bool shown);
void columns_add_symbol(struct table *table);
void columns_add_source(struct table *table);
/* The symbol without the marks and the indentation that columns_add_symbol gives it. The title may be NULL.
 */
void columns_add_bare_symbol(struct table *table, const char *title);

/* Whether the rows, with those nested in them, are of more than one image. */
bool columns_need_image(const struct table *table);
