/* Sums samples into the rows that their stacks pass through, counting a sample once in each row however often
 * it recurs. Stacks share their outer frames, so each stack node is visited once and not once for each sample
 * beneath it. */
#pragma once

#include "profile/model/profile.h"

typedef VECTOR(struct amount) amount_vector;

/* Appends the ids of the rows that a stack node belongs to; ids count from 0. The cell is one whose
 * stack has the node. A node is asked for once for each application, one application after another. */
typedef void node_rows(void *context, const struct cell *cell, uint32_t node, id_vector *rows);

/* Fills totals, which must be empty, with one amount for each event of each row, up to the highest row. */
void stack_totals_sum(const struct profile *profile, node_rows *list_rows, void *context,
                      amount_vector *totals);
