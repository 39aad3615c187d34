/* Reads DIEs through libdw, loading what each step needs just before it. libdw's handles are not safe to
 * share, so each thread that works on a binary has a reader of its own. */
#pragma once

#include "symbols/dwarf/line_table.h"
#include "symbols/problems.h"
#include "symbols/range_index.h"

/* What all readers of one binary have in common. */
struct dwarf_sources {
    struct dwarf_file *main;
    struct dwarf_file *shared;  /* dwz's, or NULL */
    struct dwarf_file *package; /* the .dwp, or NULL */
    uint64_t lowest_code;       /* linkers move what they discard to 0 or 1, below this */
    struct problems *problems;
};

struct reader {
    const struct dwarf_sources *sources;
    struct dwarf_handle main, shared;
    struct id_map entered; /* the units whose tables are loaded */
    struct id_map table_by_offset;
    VECTOR(struct line_table *) line_tables;
    struct interner texts; /* the names and paths that were put together for its units */
};

struct reader *reader_new(const struct dwarf_sources *sources);
void reader_free(struct reader *reader);

/* The first DIE of the main file's unit at offset. Unless whole, no other DIE of it may be read. */
bool reader_unit(struct reader *reader, uint64_t offset, bool whole, Dwarf_Die *unit);

/* Whether the DIE is in a .dwo or .dwp file. */
bool reader_is_split(const struct reader *reader, const Dwarf_Die *die);

/* The DIE's own attribute, as a number, a string or the DIE that it refers to, which may be die itself.
 * False or NULL if it has none. */
bool die_number(Dwarf_Die *die, unsigned name, uint64_t *number);
const char *reader_text(struct reader *reader, Dwarf_Die *die, unsigned name);
bool reader_follow(struct reader *reader, Dwarf_Die *die, unsigned name, Dwarf_Die *target);

/* Adds the DIE's code to the index and returns where its first range starts, or 0 if it has none.
 * skeleton_base is the low_pc of a split unit's skeleton, and otherwise 0. */
uint64_t reader_add_ranges(struct reader *reader, Dwarf_Die *die, uint64_t skeleton_base,
                           struct range_index *index, uint32_t id);

/* The line table of the DIE's unit, which is not a split one; NULL if it has none. The reader owns it. */
struct line_table *reader_line_table(struct reader *reader, Dwarf_Die *die);

/* Reports that the unit at offset is malformed, or uses what libdw does not know. */
void reader_complain(const struct reader *reader, uint64_t offset, const char *reason);
