/* The one model behind text, JSON and CSV. A view fills in rows and chooses columns; a column knows how to
 * get its value from a row; a writer knows how a value looks. */
#pragma once

#include "base/json.h"
#include "profile/compare/comparison.h"
#include "profile/quality/quality.h"
#include "profile/sums/amounts.h"
#include "profile/sums/derived.h"
#include "profile/sums/tally.h"
#include "reporter/table/layout.h"

struct row;
typedef VECTOR(struct row) row_vector;

/* A view sets the fields that its columns show. Amounts are arrays of one per event. */
struct row {
    const struct amount *self, *total;
    const struct amount *running; /* self, summed up to this row */
    const struct amount *base;    /* what text gives percentages of; NULL for the whole selection */
    const char *name, *symbol, *image, *image_path, *application, *file, *section;
    const char *label; /* what follows the symbol in text, or else for the view to use */
    /* The function that the symbol names, which gives its short name. The profile is NULL if there is none.
     */
    const struct profile *function_profile;
    uint32_t function;
    const struct source_line *source;
    const struct location *location;
    const struct comparison_row *compared;
    const void *of_view; /* whatever else the view's own columns need */
    uint64_t address, time_unix_us;
    uint32_t line, file_id, depth, pid, tid, cpu;
    uint32_t sequence; /* its place among the rows as they were added, which breaks ties */
    bool inlined;
    bool foreign; /* outside its application's executable */
    row_vector above, below;
};

/* A row as one line of text: one of the table's own, or one nested in it. */
struct table_line {
    const struct row *row;
    bool is_nested;
};
typedef VECTOR(struct table_line) table_lines;

enum value_kind {
    VALUE_NONE,
    VALUE_COUNT,
    VALUE_PERCENT,
    VALUE_REAL,
    VALUE_ADDRESS,
    VALUE_FLAG,
    VALUE_TEXT,
    VALUE_SOURCE,
};

struct value {
    enum value_kind kind;
    uint64_t count; /* also an address or a flag */
    double real;
    const char *text; /* size bytes from the profiled program */
    size_t size;
    /* For text only: words of ours that follow the value, the blanks before it, and its colour as an SGR
     * code. */
    char suffix[64];
    unsigned indent;
    const char *colour;
};

/* A cell of the table, whose value a column's getter is asked for. event is 0 in a column that is not per
 * event. */
struct spot {
    const struct table *table;
    const struct row *row;
    const struct column *column;
    uint32_t event;
};

struct column {
    const char *title; /* in text; NULL leaves the column out */
    const char *key;   /* in JSON and CSV; NULL leaves the column out */
    const char *group; /* the JSON object that holds the key; neighbours share it */
    unsigned width;    /* the least in text, with the gap, unless the terminal is too narrow for that */
    unsigned
        stretch;    /* where text must be cut, its share of the room against other columns; 0 is the least */
    bool per_event; /* text repeats neighbours of this kind for each event, and JSON has an array */
    bool of_parent; /* text does not repeat it in the rows of NEST_DETAILS */
    bool keeps_start; /* text that must be cut loses its end, and not its middle */
    struct value (*get)(const struct spot *spot);
    size_t argument;                                            /* for get */
    void (*write_json)(const struct spot *, struct json *json); /* if set, JSON uses it in place of get */
};

/* What the rows above and below a row are. */
enum nesting {
    NEST_NONE,
    NEST_IMAGES,  /* below are its parts, under headings of their own; JSON and CSV have the parts alone */
    NEST_DETAILS, /* the same without headings */
    NEST_CALLS,   /* above are its callers, and below its callees */
};

struct table {
    struct profile *profile;
    const struct comparison *comparison; /* or NULL; profile is then its new side */
    const struct layout *layout;
    VECTOR(struct column) columns;
    row_vector rows;
    enum nesting nesting;
    bool boxed;           /* the image summary's look: right-aligned, with bars between the titles */
    bool untitled;        /* text has no heading and no titles */
    uint32_t text_events; /* how many of the events text has room for */
    text_vector captions; /* lines between the heading and the titles */
    text_vector notices;  /* for stderr */
    void (*write_json)(const struct table *table, struct json *json); /* more top-level keys, or NULL */

    struct amount whole[PROFILE_MAX_EVENTS]; /* the selection's totals */
    derived_columns derived;
    struct tally tallies[2]; /* for the view, whose rows point into them */
    VECTOR(void *) owned;
};

void table_init(struct table *table, struct profile *profile, const struct layout *layout);
void table_free(struct table *table);

/* Gives the memory to the table, which frees it with itself. */
void *table_keep(struct table *table, void *memory);
/* One zeroed amount per event. */
struct amount *table_new_amounts(struct table *table);
void table_add_amounts(const struct table *table, struct amount *sums, const struct amount *parts);

/* The new row lasts until the next is added to the same vector. */
struct row *table_add_row(row_vector *rows, const struct amount *self, const struct amount *total);

/* A path, or its last part, as the layout has it. */
const char *table_path(const struct table *table, const char *path);
const char *table_application_name(const struct table *table, uint32_t application);
/* Each sets the fields of a row that describe the thing with that id in that profile. */
void table_describe_image(const struct table *table, const struct profile *profile, struct row *row,
                          uint32_t image);
void table_describe_function(const struct table *table, const struct profile *profile, struct row *row,
                             uint32_t function);
void table_describe_line(const struct profile *profile, struct row *row, uint32_t file, uint32_t line);
/* The row's symbol for text and CSV: its short name, if the request asks for those. */
const char *table_shown_symbol(const struct row *row);
/* Reads the text of a row's line, where there is one. */
void table_read_source(struct profile *profile, struct row *row);

/* By the layout's keys and direction. */
void table_sort(const struct table *table, row_vector *rows);
void table_reverse(row_vector *rows);
/* Keeps the first count rows. */
void table_truncate(row_vector *rows, size_t count);
/* Sets running in each row. */
void table_accumulate(struct table *table, row_vector *rows);
/* Drops the rows under the layout's threshold and past its limit. */
void table_select(struct table *table);
/* Sorts, accumulates and selects the rows, as most views do. */
void table_arrange(struct table *table);

/* Leaves out the last events, with a notice, if their columns leave no room for names on the terminal. */
void table_fit_events(struct table *table);

void table_write_text(const struct table *table, FILE *out);
/* Writes the titles and some lines, in columns as wide as the measured lines need. Those include the shown.
 */
void table_write_lines(const struct table *table, const table_lines *measured, const table_lines *shown,
                       FILE *out);
void table_write_json(const struct table *table, const struct quality *quality, FILE *out);
/* Writes one row into an open object. */
void table_write_json_keys(const struct table *table, const struct row *row, struct json *json);
void table_write_csv(const struct table *table, FILE *out);
