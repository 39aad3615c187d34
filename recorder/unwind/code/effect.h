/* What a run of instructions has done to the registers and the stack, in terms of the registers' values
 * before the run. */
#pragma once

#include "recorder/unwind/code/instruction.h"

#define EFFECT_MOST_STORES 24
/* The base of a stack pointer that changed by an unknown amount. Pushes and pops still pair up after that. */
#define MOVED_STACK MOST_REGISTERS
/* The base of a stack pointer that was restored from memory, as in a function that realigns the stack. */
#define RESTORED_STACK (MOST_REGISTERS + 1)

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_SUM,    /* the first value of the register base, plus offset */
    VALUE_LOADED, /* the word that was at that address before the run */
};

struct value {
    uint8_t kind, base;
    int32_t offset;
};

struct store {
    struct value address, value;
};

struct effect {
    struct value registers[MOST_REGISTERS];
    struct value restored_stack; /* the loaded word that RESTORED_STACK stands for */
    struct store stores[EFFECT_MOST_STORES];
    uint8_t store_count;
};

static inline bool value_is_sum_of(struct value value, unsigned base)
{
    return value.kind == VALUE_SUM && value.base == base;
}

/* Whether the value is the one that the register had before the run. */
static inline bool value_is_first_of(struct value value, unsigned number)
{
    return value_is_sum_of(value, number) && value.offset == 0;
}

/* The effect of no instructions. */
void effect_init(struct effect *effect);

/* A call counts as having returned. */
void effect_apply(struct effect *effect, const struct instruction_set *set,
                  const struct instruction *instruction);
