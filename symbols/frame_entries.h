/* Skims the entries of .eh_frame and .debug_frame, for what libdw does not offer. */
#pragma once

#include "base/cursor.h"
#include "symbols/elf_file.h"
#include "symbols/range_index.h"

#include <libelf.h>

#define FRAME_SECTION_MOST_BYTES (UINT64_C(256) << 20)

struct frame_section {
    const unsigned char *elf_ident;
    Elf_Data *data; /* NULL if the image has no such section */
    uint64_t address;
    bool is_eh_frame;
};

/* Where .eh_frame lies, by the first 8 bytes of .eh_frame_hdr: the distance from those. 0 if unknown. */
int64_t frame_entries_distance(const uint8_t header[8]);

/* A tool that rewrites a binary, as BOLT does, may put more entries after the zero word that ends .eh_frame,
 * where libdw does not look. This changes the data so that such words are padding of the entry before. */
void frame_entries_join(const struct frame_section *section);

/* libdw allocates by the highest register that an entry names, once for each state that it remembers, so
 * a few damaged bytes can ask for gigabytes. False if some entry would. */
bool frame_entries_are_modest(const struct frame_section *section);

/* The contents of .eh_frame_hdr, which lists the FDEs by address, and its own link-time address. */
struct frame_search_table {
    struct cursor bytes;
    uint64_t address;
};

/* An FDE, with what its CIE adds. */
struct frame_program {
    uint64_t start, size;
    struct cursor initial, instructions;
    uint64_t code_alignment, return_register;
    int64_t data_alignment;
};

/* Finds the only FDE that may cover a link-time address. Its size is 0 if all start above that. False if the
 * table or the FDE is damaged or unusual, as that of a signal frame is. Any thread may call it. */
bool frame_entries_search(const struct frame_section *section, const struct frame_search_table *table,
                          uint64_t address, struct frame_program *program);

/* Adds the link-time range of each FDE, with its offset in the section as the id, and sorts the index. */
void frame_entries_index(const struct frame_section *section, struct range_index *index);

/* Does the same for both sections of a file, which may be NULL. Big-endian files add nothing. */
void frame_entries_index_file(struct elf_file *file, struct range_index *index);
