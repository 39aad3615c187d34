/* Decodes much code as two halves at once, with the result that one run of objdump would give. */
#pragma once

#include "listing/objdump.h"

/* As objdump_decode. */
MUST_CHECK struct error *halves_decode(const struct objdump_options *options, uint16_t machine,
                                       const struct code_piece *pieces, size_t count, decoded_piece *results);

/* Appends to first, which was cut off at cut_address, the rest of second, which began at some byte before
 * that. It empties second. False, with neither changed, if the two have no instruction in common. */
bool halves_join(decoded_piece *first, uint64_t cut_address, decoded_piece *second);
