/* Where the user is in the browser. A place holds nothing of a profile, so it outlasts the rereading of a
 * growing recording. */
#pragma once

#include "reporter/browse/choice.h"

enum place_kind {
    PLACE_VIEW,  /* all rows of a view */
    PLACE_CALLS, /* one function's entry in the call graph */
    PLACE_SOURCE,
    PLACE_INSTRUCTIONS,
    PLACE_EVENTS,
    PLACE_WARNINGS,
    PLACE_HELP,
};

/* A function, by what stays the same from one snapshot to the next. The strings are kept by the browser. */
struct function_mark {
    const char *name, *image, *file; /* name is NULL for no function; file is NULL if it is not known */
    uint32_t line;
    uint32_t id; /* in the snapshot where it was made; only a hint */
};

struct place {
    enum place_kind kind;
    struct choice choice;
    const struct view *view; /* of PLACE_VIEW */
    bool sorts_by_total;
    struct function_mark function; /* of PLACE_CALLS and the listings */
    /* Where a listing opens. Without a file, it opens at the function's hottest line. */
    const char *file;
    uint32_t line;
};

/* The mark's strings are added to texts. The function may be NO_ID. */
struct function_mark place_mark_function(const struct profile *profile, uint32_t function,
                                         struct interner *texts);
/* NO_ID if the profile has no such function. */
uint32_t place_find_function(const struct profile *profile, const struct function_mark *mark);
/* NO_ID if the path is NULL, or the profile has no such file. */
uint32_t place_find_file(const struct profile *profile, const char *path);
