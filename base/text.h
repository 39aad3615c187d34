/* Making and taking apart strings. What returns char * is the caller's to free. */
#pragma once

#include "base/vector.h"

#include <stdarg.h>
#include <stdbool.h>

/* The copy of NULL is NULL. */
char *text_copy(const char *text);
__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *text_format(const char *format, ...);
__attribute__((returns_nonnull, format(printf, 1, 0))) char *text_format_list(const char *format,
                                                                              va_list arguments);

/* Declares name, for the scope, as the text of the enclosing printf-like function's arguments. */
#define TEXT_FORMAT_ARGUMENTS(name, format)                                                                  \
    va_list arguments_;                                                                                      \
    va_start(arguments_, format);                                                                            \
    AUTO_FREE char *name = text_format_list(format, arguments_); /* NOLINT(bugprone-macro-parentheses) */    \
    va_end(arguments_)

/* Adds to an allocated text, which may be NULL. The separator goes between only if the text is not empty. */
PRINTF_LIKE(3) void text_append(char **text, const char *separator, const char *format, ...);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
/* What follows the last slash. */
const char *text_basename(const char *path);
/* The ending of a plural noun: "s", or "" if count is 1. */
const char *text_plural(uint64_t count);

/* Appends the parts between separators. A backslash before a separator makes it part of the text. */
void text_split(const char *text, char separator, text_vector *parts);

/* The words as one would type them to a shell, quoted where they need it. */
char *text_shell_words(const char *const *words, size_t count);

/* The fewest insertions, deletions, changes and swaps between two words, ignoring letter case. */
size_t text_distance(const char *left, const char *right);
