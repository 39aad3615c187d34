/* Finds the file that an image was when it ran: the kept copy, the original, or one that the user names. */
#pragma once

#include "symbols/binary/binary.h"
#include "symbols/elf_file.h"

/* Of the files that have this identity, the first with DWARF, or else with symbols, or else the first.
 * The error says what was found in its place, and the remedy. */
MUST_CHECK struct error *image_file_find(const struct binary_search *search, const char *path,
                                         const struct identity *identity, struct elf_file **file);
