/* Lines up two versions of a text, as diff does. */
#pragma once

#include "base/vector.h"

/* Line numbers count from 1. A line that only one version has is 0 in the other. */
struct aligned_line {
    uint32_t old, new;
};
typedef VECTOR(struct aligned_line) alignment;

/* Each version is given as one id for each line, equal for equal lines. Appends every line of both, in order,
 * with the fewest removed and added. If that would take thousands of edits, only the common start and end are
 * lined up. */
void alignment_find(alignment *lines, const id_vector *old, const id_vector *new);
