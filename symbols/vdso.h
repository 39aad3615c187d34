/* Names the hidden bodies of the vdso's functions. The vdso is stripped, and on many x86-64 kernels an
 * exported function is one jump to a static function that does the work. */
#pragma once

#include "symbols/elf_file.h"
#include "symbols/symbol.h"

/* Appends a symbol, under the exported name, for each unnamed function that exactly one of them jumps to. */
void vdso_name_jump_targets(struct elf_file *image, struct function_namer namer, symbol_vector *symbols);
