/* Finds the brackets of a demangled name that belong together, which the angle brackets of operator< and of
 * comparisons do not. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* For each of the name's bytes, the offset just past the token that starts there: a bracketed group, the name
 * of an operator, or else that byte alone. For the caller to free. */
uint32_t *tokens_find_ends(const char *name, uint32_t size);

bool tokens_is_word_byte(char byte);
