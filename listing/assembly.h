/* The instructions of a set of functions, with their counts, source positions and named targets. */
#pragma once

#include "listing/objdump.h"
#include "profile/sums/tally.h"

struct instruction {
    uint64_t address;
    /* "call   1030 <puts@plt>", not yet escaped. NULL for a sampled address whose code is not at hand. */
    const char *text;
    uint64_t target;          /* the address that it jumps to, calls or refers to; 0 for none */
    struct position position; /* what it is charged to */
    /* One amount per event, or both NULL if there are none. With KEEP_STACKS a call's total has what ran
     * beneath it. */
    const struct amount *self, *total;
    /* It belongs to another function, inlined here or around here, and is counted there. A few such are
     * listed so that the code reads on. */
    bool foreign;
    bool after_gap;   /* it does not follow the one before it in memory */
    const char *host; /* the symbol that holds it, where that is not the function itself; else NULL */
};

/* The self amounts of the instructions add up to the function's. Of a function's inlined copies and of
 * code whose bounds are unknown, only the stretches that were sampled are listed. */
struct function_listing {
    uint32_t function;
    const char *no_code;                     /* why some or all instructions have no text; NULL if all have */
    VECTOR(struct instruction) instructions; /* in ascending order */
};

struct assembly {
    VECTOR(struct function_listing) functions; /* in the order asked for */
    struct error *failure; /* why objdump gave nothing for some of the code, for a warning; or NULL */
    struct tally counts;
    struct interner texts;
};

/* Runs objdump once for each architecture, so ask for all functions together, each once. The profile must
 * have been loaded with NAME_LINES, and may gain functions and files. */
void assembly_build(struct assembly *assembly, struct profile *profile, const struct objdump_options *options,
                    const uint32_t *functions, size_t function_count);
void assembly_free(struct assembly *assembly);
