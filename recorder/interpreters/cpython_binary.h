/* Recognizes CPython by the symbols that even a stripped build exports. */
#pragma once

#include "recorder/interpreters/language.h"
#include "symbols/range_index.h"

/* As struct language's recognize says. */
bool cpython_recognize(struct elf_file *file, struct interpreter_build *build, char **obstacle);

/* Finds the cold part that the compiler split off an x86-64 function, which has no symbol once the binary is
 * stripped: of the ranges in functions, it is the one that the function jumps into at the most places. code
 * holds the function's bytes. The result is empty if there is no such part. */
struct address_range cpython_find_cold_part(const uint8_t *code, struct address_range function,
                                            const struct range_index *functions);
