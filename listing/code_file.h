/* Wraps pieces of machine code in a small ELF file, so that objdump reads those bytes and nothing else, and
 * needs no binary at hand. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Piece N is the section with this name followed by N. */
#define PIECE_SECTION_PREFIX ".piece."
/* objdump sorts all symbols anew for each section, and on ARM each section has one. */
#define CODE_FILE_MAX_PIECES 30000
#define CODE_FILE_MAX_ARM_PIECES 1000
#define LONGEST_INSTRUCTION 16

struct code_piece {
    uint64_t address;
    const uint8_t *bytes;
    size_t size;
    bool thumb; /* on 32-bit ARM */
};

struct architecture {
    uint16_t machine; /* as in an ELF header */
    bool is_64_bit, big_endian;
    const char *name;
    const char *triplet; /* what the names of its cross tools start with; NULL if we know none */
};

struct architecture architecture_of(uint16_t machine);
/* The ELF machine for what uname -m prints, or EM_NONE. */
uint16_t architecture_machine(const char *kernel_name);

/* Pieces may overlap. The file is in memory, and *fd is the caller's to close, also after an error. */
MUST_CHECK struct error *code_file_write(const struct architecture *architecture,
                                         const struct code_piece *pieces, size_t count, int *fd);
