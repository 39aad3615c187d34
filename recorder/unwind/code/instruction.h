/* A machine instruction, reduced to what decides the shape of a stack frame: where control goes next, and how
 * the general registers and the stack change. Registers go by their DWARF numbers. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INSTRUCTION_MOST_BYTES 15
#define MOST_REGISTERS 33
/* Stands for an operand whose value is not followed, such as a constant. */
#define NO_REGISTER 255

enum control {
    CONTROL_NEXT,
    CONTROL_CALL,
    CONTROL_BRANCH, /* a conditional jump */
    CONTROL_JUMP,
    CONTROL_RETURN,
    CONTROL_TRAP,
};

enum move_kind {
    MOVE_SUM,   /* operand = base + offset */
    MOVE_LOAD,  /* operand = the word at base + offset */
    MOVE_STORE, /* the word at base + offset = operand */
};

struct move {
    uint8_t kind, operand, base;
    int32_t offset;
};

struct instruction {
    uint8_t length, control;
    bool is_direct;       /* the call or jump names its target */
    int64_t distance;     /* from this instruction to that target */
    uint64_t overwritten; /* a bit for each register that changes in a way that no move describes */
    /* They happen in order. A return, or a jump through a register, has one that sets the program counter. */
    struct move moves[3];
    uint8_t move_count;
};

struct instruction_set {
    /* False if the bytes are too few, or are no instruction that the decoder knows. */
    bool (*decode)(const uint8_t *bytes, size_t size, struct instruction *instruction);
    uint8_t alignment; /* of instructions */
    uint8_t stack_pointer, frame_pointer, program_counter;
    uint8_t probe_limit; /* the register in which compilers keep the end of a loop that probes the stack */
    uint64_t preserved;  /* a bit for each register that a call leaves as it was */
    struct instruction plain_return;
};

extern const struct instruction_set x86_64_instructions, aarch64_instructions;

static inline void instruction_add_move(struct instruction *instruction, enum move_kind kind,
                                        unsigned operand, unsigned base, int64_t offset)
{
    instruction->moves[instruction->move_count++] =
        (struct move){(uint8_t)kind, (uint8_t)operand, (uint8_t)base, (int32_t)offset};
}

/* The low bits of a number, read as two's complement. */
static inline int64_t sign_extend(uint64_t number, unsigned bits)
{
    return bits ? (int64_t)(number << (64 - bits)) >> (64 - bits) : 0;
}
