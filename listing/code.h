/* The stretches of machine code around a profile's addresses: chosen, decoded together, and with each
 * instruction's target named and its position found once. */
#pragma once

#include "listing/assembly.h"

struct stretch {
    uint32_t image;
    const char *symbol; /* NULL for code without a name */
    struct code_piece piece;
    uint64_t end;                            /* the piece may go on, so that its last instruction is whole */
    VECTOR(struct instruction) instructions; /* none if objdump failed */
    uint16_t machine;
    bool is_whole;     /* it is a function, and not a few instructions that start at a sampled address */
    bool is_stored;    /* the code is a JIT's, and comes from the recording */
    uint32_t location; /* if so, one that lies in it */
};

/* All zero is empty. */
struct code {
    VECTOR(struct stretch) stretches;
    struct interner starts; /* gives the ids of stretches */
};

/* The id of the stretch that is this whole symbol; NO_ID if its bytes are not at hand. */
uint32_t code_add_symbol(struct code *code, const struct profile *profile, uint32_t image,
                         const struct symbol *symbol);

/* The same for the function of generated code that holds a location. */
uint32_t code_add_stored(struct code *code, const struct profile *profile, uint32_t location);

/* The same for code without a symbol, where only a sampled address is known to start an instruction. The
 * stretch stops at next, the following such address, if that is near. */
uint32_t code_add_unnamed(struct code *code, const struct profile *profile, uint32_t image, uint64_t address,
                          uint64_t next);

/* Decodes what it can, and returns the first failure. The texts of instructions go to the interner. */
MUST_CHECK struct error *code_decode(struct code *code, struct profile *profile,
                                     const struct objdump_options *options, struct interner *texts);

void code_free(struct code *code);
