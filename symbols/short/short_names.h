/* Short names for a set of functions. A short name is the qualified name alone, with just enough of the
 * template arguments, parameters and other details put back to differ from the others in the set. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct name_to_shorten {
    const char *name; /* demangled */
    uint32_t line;    /* of the function's definition, which a lambda's short name includes; 0 if unknown */
    char *short_name; /* the result, for the caller to free */
};

/* Sets each short_name. Two are equal only if their names are. The order of the set does not matter. */
void short_names_choose(struct name_to_shorten *names, size_t count);

/* The qualified name alone, with no detail and no line, for the caller to free. */
char *short_names_qualified(const char *name);
