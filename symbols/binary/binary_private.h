/* What freezing needs of a binary: its answers before demangling. */
#pragma once

#include "symbols/binary/binary.h"
#include "symbols/symbol_table.h"

struct symbol_table *binary_symbol_table(struct binary *binary);

/* As binary_chain, but only what DWARF or the table of a Go program says. */
void binary_debug_chain(struct binary *binary, uint64_t address, inline_chain *chain);
