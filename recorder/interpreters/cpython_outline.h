/* Works out qualified names from a script's text, for the versions before 3.11, whose code objects know only
 * a function's bare name. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

struct outline_entry {
    uint64_t first_line; /* of its first decorator, as a code object has it */
    uint32_t last_line, indent;
    uint32_t parent; /* an index, or NO_ID at the top level */
    bool is_class;
    char *name;
};

/* The classes and functions of a script, in the order of their lines. */
typedef VECTOR(struct outline_entry) cpython_outline;

/* Any text is accepted. */
void cpython_outline_read(cpython_outline *outline, const char *text);
void cpython_outline_free(cpython_outline *outline);

/* What __qualname__ is for the code of that name and first line, for the caller to free. It is the bare name
 * if the script has no such definition, as after an edit. */
char *cpython_outline_qualify(const cpython_outline *outline, const char *name, uint32_t first_line);
