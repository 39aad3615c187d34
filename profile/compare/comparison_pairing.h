/* Finds what is the same function or line in two profiles, across rebuilds, edits and moved binaries. */
#pragma once

#include "profile/compare/comparison.h"

/* Makes the comparison's rows, without their changes, and gives the row of each cell of each side. */
void pairing_make_rows(struct comparison *comparison, id_vector cell_rows[SIDE_COUNT]);
