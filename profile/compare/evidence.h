/* Sums cells by row, side and run, and then judges every row. A row is whatever the caller numbers: a
 * function, a line, a node of a tree or a call. */
#pragma once

#include "profile/compare/comparison.h"

/* One row in one run. */
struct evidence_entry {
    uint32_t row, run;
    uint32_t event; /* in the comparison's order */
    enum comparison_side side;
    const struct cell *last_cell;
    struct amount amount;
};

/* Start with (struct evidence){.comparison = ...}. Memory follows the entries that have samples. */
struct evidence {
    const struct comparison *comparison;
    VECTOR(struct evidence_entry) entries;
    struct id_map entry_ids;
};

/* Adding a cell to the same row again straight away does nothing, so a recursive call counts once. */
void evidence_add(struct evidence *evidence, enum comparison_side side, uint32_t row,
                  const struct cell *cell);

/* Returns one change for each row and event, for the caller to free. The rows and events that have enough
 * samples to raise an alarm share false_alarms. No more cells can be added afterwards. */
struct change *evidence_judge(struct evidence *evidence, size_t row_count, double false_alarms);

void evidence_free(struct evidence *evidence);
