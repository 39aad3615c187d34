/* The DWARF sections of one file, loaded piece by piece, and libdw handles over them. Given the file
 * itself, libdw would map it and inflate every section; here it sees only memory of ours, so whatever it
 * is about to read must be loaded first. Any thread may use a file; a handle belongs to one at a time. */
#pragma once

#include "symbols/section_data.h"

#include <elfutils/libdw.h>
#include <pthread.h>

enum dwarf_section {
    DWARF_INFO,
    DWARF_ABBREV,
    DWARF_STR,
    DWARF_LINE_STR,
    DWARF_STR_OFFSETS,
    DWARF_ADDR,
    DWARF_RANGES,
    DWARF_RNGLISTS,
    DWARF_LINE,
    DWARF_SHOWN_COUNT, /* libdw is shown those above */
    DWARF_ARANGES = DWARF_SHOWN_COUNT,
    DWARF_CU_INDEX,
    DWARF_SECTION_COUNT,
};

struct dwarf_file {
    struct elf_file *elf;
    struct section_data *sections[DWARF_SECTION_COUNT]; /* NULL where it has none */
    pthread_mutex_t lock;
    VECTOR(uint64_t) unit_ends; /* of the units whose headers are loaded */
};

/* NULL if elf is; else elf must outlive the result. is_split takes the sections whose names end in .dwo. */
struct dwarf_file *dwarf_file_open(struct elf_file *elf, bool is_split);
/* NULL is allowed. */
void dwarf_file_close(struct dwarf_file *file);

/* As section_data_use_cache, for each section. NULL is allowed. */
void dwarf_file_use_cache(struct dwarf_file *file, struct cache *cache);

/* False once a load has failed. NULL is intact. */
bool dwarf_file_is_intact(const struct dwarf_file *file);

/* The next size bytes, in the file's byte order. */
uint64_t dwarf_file_number(const struct dwarf_file *file, struct cursor *cursor, size_t size);

/* Loads a unit, line program or other table that starts with its length, and gives what follows that.
 * *offset_size becomes 4 or 8. */
struct cursor dwarf_file_load_table(struct dwarf_file *file, enum dwarf_section section, uint64_t offset,
                                    size_t *offset_size);

/* Loads what libdw needs to reach the first DIE of the unit that holds offset, and if whole, any of its
 * DIEs. Returns where the unit ends; 0 if there is none. */
uint64_t dwarf_file_load_unit(struct dwarf_file *file, uint64_t offset, bool whole);

/* The sections that a handle shows to libdw. */
struct dwarf_view {
    struct cursor sections[DWARF_SHOWN_COUNT];
};

struct dwarf_view dwarf_file_view(const struct dwarf_file *file);

/* All zero is closed. */
struct dwarf_handle {
    Dwarf *dwarf;
    Elf *elf;
    void *headers;
};

/* dwarf stays NULL on failure. */
struct dwarf_handle dwarf_handle_open(const struct dwarf_file *file, const struct dwarf_view *view);
void dwarf_handle_close(struct dwarf_handle *handle);

/* The first DIE of the unit that starts at offset, which must be loaded. */
bool dwarf_handle_unit(const struct dwarf_handle *handle, uint64_t offset, Dwarf_Die *unit);
