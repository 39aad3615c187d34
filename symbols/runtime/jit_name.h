/* Turns the names that runtimes give their generated code into those that the programmer wrote. What tells
 * one compilation of a function from another is left out, so that all its tiers are one function. */
#pragma once

#include <stdint.h>

struct jit_name {
    char *function;
    char *file;       /* where the name tells it; else NULL */
    uint32_t line;    /* of the definition, or 0 */
    uint64_t variant; /* differs between functions that differ only in what was left out */
};

/* A name in no form that we know stays as it is. */
struct jit_name jit_name_parse(const char *text);
void jit_name_free(struct jit_name *name);
