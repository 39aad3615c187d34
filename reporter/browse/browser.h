/* The state of the browser: the snapshot, and the places that the user has come through. */
#pragma once

#include "reporter/browse/sheet.h"

/* A place as the user left it. */
struct visit {
    struct place place;
    struct sheet *sheet; /* NULL after the recording was read again, until the user comes back */
    size_t cursor, top;  /* entries: the marked one, and the first on the screen */
    bool has_moved; /* the user has moved the cursor, so it stays with its function when rows change places */
    struct function_mark marked; /* the function under the cursor, while there is no sheet */
};

struct browser {
    const struct browse_settings *settings;
    struct snapshot *snapshot;
    VECTOR(struct visit) visits; /* the last is on the screen */
    struct interner texts;       /* the strings of places */
    char *message;               /* shown until the next key, or NULL */
    byte_buffer typed;           /* the search text so far, ending in a zero byte */
    bool is_typing;
    const char *searched; /* the last search, or NULL */
    size_t page_entries;  /* how many the screen had room for when it was last drawn */
    bool is_done;
};

static inline struct visit *browser_visit(const struct browser *browser)
{
    return vector_last(&browser->visits);
}

/* The entry under the cursor; NULL in an empty sheet. */
const struct entry *browser_entry(const struct browser *browser);

/* Goes on to a place. After an error the browser is where it was. */
MUST_CHECK struct error *browser_go(struct browser *browser, const struct place *place);
/* The same, with the cursor on the function that it is on now, if the new place has that. */
MUST_CHECK struct error *browser_change(struct browser *browser, const struct place *place);
/* Returns to the place before, unless this is the first. */
void browser_back(struct browser *browser);

/* Moves to a newer snapshot, which the browser then owns. After an error it keeps the older one. */
MUST_CHECK struct error *browser_refresh(struct browser *browser, struct snapshot *snapshot);

/* Shows the error, if there is one, until the next key, and frees it. */
void browser_report(struct browser *browser, struct error *error);

void browser_free(struct browser *browser);
