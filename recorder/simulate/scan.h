/* Helps to parse a line of valgrind's output. */
#pragma once

#include "base/text.h"

/* Steps over the prefix, if the text starts with it. */
static inline bool take(const char **at, const char *prefix)
{
    if (!text_starts_with(*at, prefix))
        return false;
    *at += strlen(prefix);
    return true;
}
