/* The part of the view -c that the browser shows. */
#pragma once

#include "reporter/table/table.h"

/* Fills the table with one function's entry, or with none if it is on no stack. NO_ID gives every entry. */
void call_graph_build_entry(struct table *table, uint32_t function);
