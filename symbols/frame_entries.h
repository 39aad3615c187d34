/* Skims the entries of .eh_frame and .debug_frame, for what libdw does not offer. */
#pragma once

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

/* Adds the link-time range of each FDE, with its offset in the section as the id, and sorts the index. */
void frame_entries_index(const struct frame_section *section, struct range_index *index);

/* Does the same for both sections of a file, which may be NULL. Big-endian files add nothing. */
void frame_entries_index_file(struct elf_file *file, struct range_index *index);
