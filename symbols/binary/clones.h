/* Tells which function a symbol belongs to, where no debug information says. Two static functions may have
 * one name, and a compiler's clones of a function, such as parse.cold, have other names. */
#pragma once

#include "base/id_map.h"
#include "symbols/symbol_table.h"

/* An index of a table's symbols by name, which is made when a clone is first asked about. All zero is empty.
 */
struct clones {
    bool is_made;
    symbol_vector symbols;
    struct id_map last_by_name;
    id_vector earlier; /* for each symbol, another whose name has the same hash, or NO_ID */
};

/* A number that a function and its clones share, and no other function of that name does. */
uint64_t clones_variant(struct clones *clones, struct symbol_table *table, const struct symbol *symbol);

void clones_free(struct clones *clones);
