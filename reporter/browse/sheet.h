/* What the browser shows at one place: a list of entries, of which the screen holds a part. An entry becomes
 * text only when it is on the screen, so a sheet of any length is drawn equally fast. */
#pragma once

#include "listing/assembly.h"
#include "reporter/browse/place.h"
#include "reporter/browse/snapshot.h"

struct entry {
    struct table_line table_line; /* in a sheet of a table */
    /* In any other sheet. The text is not escaped, and comes after the margin and the label. */
    const char *text;
    size_t text_size;
    uint64_t label;                    /* a line number or an address; 0 for none */
    const struct amount *self, *total; /* NULL if it has no samples */
    bool is_aside;                     /* it is there only for orientation */

    uint32_t function, file, line; /* what it is about; NO_ID, NO_ID and 0 where that is not known */
};

struct sheet {
    enum place_kind kind;
    VECTOR(struct entry) entries;
    size_t first_cursor; /* the entry to open on */
    bool ranks_by_total; /* hot lines are those with most samples beneath them, not in them */
    char *command;       /* that prints the same; NULL if there is none */
    char *subject;       /* a line above the titles, or NULL */
    text_vector notices;
    size_t shift; /* the columns of a listing's text that are scrolled off to the left */

    struct layout layout;
    uint32_t sort_key;
    struct table table;
    bool has_table;
    struct assembly assembly;
    VECTOR(void *) owned;
};

/* The snapshot must have the place's choice, now and whenever the sheet is drawn. */
MUST_CHECK struct error *sheet_of_view(struct sheet *sheet, const struct place *place,
                                       struct snapshot *snapshot, const struct layout *layout);
MUST_CHECK struct error *sheet_of_source(struct sheet *sheet, const struct place *place,
                                         struct snapshot *snapshot);
MUST_CHECK struct error *sheet_of_instructions(struct sheet *sheet, const struct place *place,
                                               struct snapshot *snapshot, const char *objdump);

/* Frees the sheet itself too. NULL is allowed. */
void sheet_free(struct sheet *sheet);

/* Gives the memory to the sheet, which frees it with itself. */
void *sheet_keep(struct sheet *sheet, void *memory);
/* Adds an entry of plain words. It lasts until the next is added. */
PRINTF_LIKE(2) struct entry *sheet_add_words(struct sheet *sheet, const char *format, ...);

size_t sheet_title_count(const struct sheet *sheet);
/* Appends the title lines, and then a line for each entry from first to end, as escaped text. */
void sheet_write(struct sheet *sheet, const struct profile *profile, size_t first, size_t end,
                 unsigned columns, text_vector *lines);

/* The entry's share of the first event, by the measure that the sheet ranks by. */
double sheet_heat(const struct sheet *sheet, const struct profile *profile, size_t entry);
/* The entry that follows this one in the order of heat, or with a negative step precedes it. After the
 * coldest comes the hottest again. SIZE_MAX if no entry has samples. */
size_t sheet_next_hot(const struct sheet *sheet, const struct profile *profile, size_t entry, int step);
/* The next entry in that direction that holds the text, whatever its letter case; SIZE_MAX if none does. */
size_t sheet_search(const struct sheet *sheet, const char *text, size_t entry, int step);
