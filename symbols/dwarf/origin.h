/* Names the source function that a body, a clone or an inlined copy was made from, so that all three get
 * one name. DWARF's mangled name comes first. Without one, the symbol of a body in the same unit is taken
 * if it says more, as an exported alias or a C++ signature does; else the DWARF name, qualified by its
 * namespaces and classes. */
#pragma once

#include "symbols/dwarf/unit.h"
#include "symbols/symbol_table.h"

struct origin {
    const char *name; /* not demangled; NULL if unknown */
    const char *file;
    uint32_t line;
    uint64_t variant; /* as in struct inline_level */
};

/* Those of one unit. Zero but for the first three to begin. */
struct origins {
    struct unit *unit;
    struct symbol_table *symbols;
    struct interner *texts; /* keeps names and paths */
    VECTOR(struct origin) known;
    struct id_map known_by_die;
    struct id_map body_by_die; /* the last function made from each DIE */
    id_vector earlier_body;    /* by function: another from the same DIE, or NO_ID */
};

struct origin origins_find(struct origins *origins, struct expansion *expansion);
void origins_free(struct origins *origins);
