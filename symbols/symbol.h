/* What a lookup of an address gives: a symbol, or a chain of inlined functions. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

enum demangling {
    DEMANGLE_NORMAL,
    DEMANGLE_NONE,
    DEMANGLE_SMART, /* also shortens the standard library's names */
};

struct symbol {
    const char *name; /* demangled; name@plt for a stub */
    uint64_t start, size;
    bool thumb;           /* on 32-bit ARM: the code is Thumb */
    uint32_t source_file; /* for a static function, a number that those of its source file share; else 0 */
};
typedef VECTOR(struct symbol) symbol_vector;

/* One function of those that an address lies in. */
struct inline_level {
    /* Demangled, and the same text for a function's inlined copies, its own body and the clones that
     * the compiler made of it (.cold, .part.0, .constprop.0, .lto_priv.0). For the outermost level the
     * public alias is preferred. NULL if unknown. */
    const char *function;
    const char *declared_in; /* the file that defines the function, or NULL */
    uint32_t declared_line;
    /* Where in this function: the call of the next level, or for the last the address's own line. The
     * path is joined to the compilation folder and has no . or .. parts. NULL and 0 if unknown. */
    const char *file;
    uint32_t line;
    uint64_t variant; /* tells apart functions of one name where declared_in cannot; else 0 */
};
typedef VECTOR(struct inline_level) inline_chain;

/* Gives the name of the function that starts at an address, or NULL. */
struct function_namer {
    const char *(*name_at)(void *context, uint64_t address);
    void *context;
};
