/* The patterns of --focus and --ignore. A pattern matches a function by its whole name, its short name, or
 * the last parts of its qualified name: find, Table::find and db::Table::find all match
 * db::Table<int>::find(int). A pattern that matches no function in that way is tried as a glob. */
#pragma once

#include "base/error.h"
#include "profile/model/profile.h"

/* Appends the patterns of a comma-separated list. A comma within brackets is part of a name. */
void function_patterns_split(const char *list, text_vector *patterns);

/* Sets matches[id] for each function that the pattern matches. False if there is none. */
bool function_pattern_mark(const struct profile *profile, const char *pattern, bool *matches);

/* Says that nothing matches, and lists the profile's names that are nearest to the pattern. */
MUST_CHECK struct error *function_pattern_refuse(const struct profile *profile, const char *option,
                                                 const char *pattern);
