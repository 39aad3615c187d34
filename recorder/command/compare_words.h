/* Splits a command of prec --compare into words. Quotes and backslashes work as in a shell, and nothing is
 * expanded. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>

struct command_words {
    text_vector words; /* after a success, at least one; a NULL follows the last, uncounted */
    /* The first unquoted character to which a shell would have given a meaning, such as > or $; or 0. */
    char shell_character;
};

/* Free the words after a failure too. */
MUST_CHECK struct error *command_words_split(struct command_words *command, const char *text);
void command_words_free(struct command_words *command);
