/* What the user asked of a table: which rows, in which order, with which columns. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

/* In the order in which they break ties. */
enum sort_key {
    SORT_SAMPLE,
    SORT_TOTAL,
    SORT_IMAGE,
    SORT_APPLICATION,
    SORT_SYMBOL,
    SORT_DEBUG,
    SORT_ADDRESS,
    SORT_KEY_COUNT,
};

/* As -s takes them. The last is NULL. */
extern const char *const sort_key_names[SORT_KEY_COUNT + 1];

struct layout {
    id_vector sort_keys; /* of enum sort_key */
    bool reverse;
    double threshold; /* percent; negative if none was given */
    uint64_t limit;   /* rows; 0 for all */

    bool debug_info, show_address, accumulated, intervals;
    bool merge_libraries, global_percent, long_filenames, no_header;
    unsigned columns;   /* the terminal's width, which text must fit; 0 for no limit */
    bool folds_trees;   /* recursion and the start-up frames above main */
    bool is_text;       /* for people, and not JSON or CSV */
    bool share_changes; /* a comparison in OProfile's form, which shows how shares changed */
};
