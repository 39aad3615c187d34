/* Inflates a compressed section, whole or in steps. Stepping through zlib data leaves restart points
 * behind, so that going back costs a bounded amount; zstd data can only be started over. */
#pragma once

#include "base/quantity.h"
#include "symbols/elf_file.h"

#define INFLATER_STEP_BYTES (64 * KIB)

/* Where a section's compressed bytes are, and what they come to. */
struct packed_section {
    struct elf_file *file;
    uint64_t offset, size, inflated_size;
    bool is_zstd;
};

/* Faster than stepping. False if the data is damaged or cannot be read. */
bool inflate_whole(const struct packed_section *packed, uint8_t *bytes);

struct inflater;

struct inflater *inflater_new(const struct packed_section *packed);
/* NULL is allowed. */
void inflater_free(struct inflater *inflater);

/* Moves as near to that step as it can without inflating or passing it. Returns the next step's number. */
size_t inflater_seek(struct inflater *inflater, size_t step);

/* Inflates the next step: INFLATER_STEP_BYTES, or what is left. The bytes last until the next call. NULL
 * where inflate_whole is false, after which the inflater may only be freed. */
const uint8_t *inflater_step(struct inflater *inflater);
