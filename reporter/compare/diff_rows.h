/* Chooses and orders the rows of each shape of comparison. */
#pragma once

#include "profile/sums/call_tree.h"
#include "reporter/table/table.h"

void diff_rows_add_flat(struct table *table);
void diff_rows_add_tree(struct table *table, enum call_direction direction);
void diff_rows_add_calls(struct table *table);
