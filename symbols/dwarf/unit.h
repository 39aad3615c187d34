/* Our indexes of one compilation unit: address -> function -> inlined call, and address -> line. libdw's
 * lookups by address are slow, and find nothing in the output of clang, LTO and split DWARF. */
#pragma once

#include "symbols/dwarf/split.h"

/* Deeper nesting of DIEs, and so of inlined calls, is not followed. */
#define DIE_MAX_DEPTH 512

/* A function's own body, or a call that was inlined into it. */
struct expansion {
    Dwarf_Die die;
    uint32_t parent; /* NO_ID for the body */
    uint32_t origin; /* NO_ID until it is first needed; see origin.h */
    struct source_place call;
};

struct function {
    Dwarf_Die die;
    uint64_t entry;
    VECTOR(struct expansion)
    expansions; /* the body first, then parents before children; empty until needed */
    struct range_index expansion_index;
};

struct unit {
    struct reader *reader;
    uint64_t offset;
    bool is_skeleton;
    struct split_unit split;
    uint64_t skeleton_base;
    struct line_table *lines; /* the reader's; NULL if there is none */
    VECTOR(struct function) functions;
    struct range_index function_index;
};

/* A unit that cannot be read is reported, and is empty. */
struct unit *unit_open(struct reader *reader, const struct split_search *search, uint64_t offset);
/* NULL is allowed. */
void unit_close(struct unit *unit);

/* The function at address, with its expansions; or NULL. */
struct function *unit_function(struct unit *unit, uint64_t address);
