/* Source lines with their counts, grouped by file or by function. The text of a line comes from
 * profile_source and source_line_at. */
#pragma once

#include "profile/sums/tally.h"

enum line_grouping {
    LINES_BY_FILE,
    LINES_BY_FUNCTION, /* a function whose lines lie in several files has a group for each */
};

/* self and total have one amount per event. total adds what ran beneath, in inlined code and, with
 * KEEP_STACKS, in calls; it counts a sample once. */
struct counted_line {
    uint32_t number; /* 0 for code that the compiler gave no line */
    const struct amount *self, *total;
};

struct line_group {
    uint32_t function; /* NO_ID under LINES_BY_FILE */
    uint32_t file;     /* NO_ID for code without line information */
    const struct amount *self, *total;
    VECTOR(struct counted_line) lines; /* those with a total, in ascending order; at least 1 */
};

struct line_listing {
    VECTOR(struct line_group) groups; /* hottest first, as a tally's rows are */
    struct tally by_group, by_line;
};

/* The profile must have been loaded with NAME_LINES. */
void line_listing_build(struct line_listing *listing, const struct profile *profile,
                        enum line_grouping grouping);
void line_listing_free(struct line_listing *listing);

/* NULL for a line without counts. */
const struct counted_line *line_group_find(const struct line_group *group, uint32_t number);
