/* The listing of pannotate --diff: each source file's two versions lined up, with both sides' counts. */
#pragma once

#include "annotate/annotation.h"
#include "profile/compare/comparison.h"

struct diff_line {
    uint32_t numbers[SIDE_COUNT];   /* NO_ID on a side that does not have it; 0 is the compiler's line zero */
    const struct source_line *text; /* the new side's where it has the line; NULL if not at hand */
    uint32_t row;                   /* for diff_listing_changes; NO_ID for a line without counts */
};

struct diff_file {
    uint32_t ids[SIDE_COUNT]; /* in each profile's files; NO_ID on a side that has no samples in it */
    const char *paths[SIDE_COUNT];
    /* False if a side's text is not at hand. Each line then belongs to one side, and has no verdict. */
    bool is_aligned;
    uint32_t row;
    VECTOR(struct diff_line) lines; /* those with counts, and those within the context of one */
};

/* A function that has counts without line information. */
struct diff_function {
    const struct comparison_row *function;
    uint32_t row;
};

struct diff_listing {
    const struct comparison *comparison;
    VECTOR(struct diff_file) files;         /* the chosen ones, the largest change first */
    VECTOR(struct diff_function) functions; /* likewise */
    size_t strays; /* files and functions left out of text, having no text and too few samples to judge */
    struct change *changes;
};

/* The comparison must be of functions, and its profiles need NAME_LINES. */
void diff_listing_build(struct diff_listing *listing, const struct comparison *comparison,
                        const struct annotate_settings *settings);
void diff_listing_free(struct diff_listing *listing);

/* One for each event. */
static inline const struct change *diff_listing_changes(const struct diff_listing *listing, uint32_t row)
{
    return &listing->changes[row * comparison_event_count(listing->comparison)];
}
