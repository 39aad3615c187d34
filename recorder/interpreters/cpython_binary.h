/* Recognizes CPython by the symbols that even a stripped build exports. */
#pragma once

#include "recorder/interpreters/language.h"

/* As struct language's recognize says. */
bool cpython_recognize(struct elf_file *file, struct interpreter_build *build, char **obstacle);

/* Finds the cold part that the compiler split off an x86-64 function, which has no symbol once the binary is
 * stripped: it is where most of the jumps that leave the function land. code holds the function's bytes, and
 * text is the range of all code. The result is empty if there is no such part. */
struct address_range cpython_find_cold_part(const uint8_t *code, struct address_range function,
                                            struct address_range text);
