/* Finds what is the same function or line in two profiles, across rebuilds, edits and moved binaries. */
#pragma once

#include "profile/compare/comparison.h"

/* Makes the comparison's rows, without their changes. For each side, position_rows gets the row of each of
 * the profile's positions, or NO_ID for one that is charged with nothing. */
void matching_make_rows(struct comparison *comparison, id_vector position_rows[SIDE_COUNT]);

/* Appends the id of each position that some cell is charged to, once. */
void matching_list_charged(const struct comparison *comparison, size_t side, id_vector *positions);

/* Equal for lines that differ only in blanks, so that a line still matches after being indented anew. */
uint32_t matching_line_key(struct interner *keys, const struct source_line *line);
