/* Names the stubs through which an image calls other images. Linkers lay them out in many ways, so each
 * stub is decoded to the slot that it jumps through, and takes the name in that slot's relocation. */
#pragma once

#include "base/interner.h"
#include "symbols/elf_symbols.h"
#include "symbols/symbol.h"

/* Whether the section holds stubs that plt_name_stubs knows. */
bool plt_is_section(const struct elf_file *file, const struct elf_section *section);

/* Appends a NAME@plt for each stub, with the names kept in texts. */
void plt_name_stubs(struct elf_file *image, struct function_namer namer, const struct elf_symbols *dynamic,
                    struct interner *texts, symbol_vector *stubs);
