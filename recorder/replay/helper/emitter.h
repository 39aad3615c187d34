/* Writes the few x86-64 instructions that translated code is made of. None of them changes the flags.
 * Registers go by their numbers in machine code. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    REGISTER_NONE = -1,
    REGISTER_AX_NUMBER = 0,
    REGISTER_CX_NUMBER = 1,
    REGISTER_DX_NUMBER = 2,
    REGISTER_SP_NUMBER = 4,
    REGISTER_SI_NUMBER = 6,
    REGISTER_DI_NUMBER = 7,
    REGISTER_R10_NUMBER = 10,
};

/* The opcodes that take a register and memory. */
enum move {
    MOVE_STORE = 0x89,
    MOVE_LOAD = 0x8b,
    MOVE_ADDRESS = 0x8d, /* lea */
};

/* With neither base nor index, the displacement may take all 64 bits, for MOVE_ADDRESS alone. */
struct address {
    int base, index;
    uint8_t scale;
    bool is_32_bit;
    int64_t displacement;
};

static inline struct address address_at(int base, int64_t displacement)
{
    return (struct address){base, REGISTER_NONE, .displacement = displacement};
}

/* The caller sees to it that there is room. */
struct emitter {
    uint8_t *at;
};

void emit_bytes(struct emitter *out, const void *bytes, size_t size);
#define EMIT(out, ...) emit_bytes(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

void emit_move(struct emitter *out, enum move move, int reg, struct address address);
/* For a variable within 2 GiB of the code. It takes EMITTED_NEAR_BYTES. */
void emit_move_near(struct emitter *out, enum move move, int reg, const void *variable);
#define EMITTED_NEAR_BYTES 7
void emit_constant(struct emitter *out, int reg, uint64_t value);
/* Stores a value below 2^31 as 64 bits. */
void emit_store_constant(struct emitter *out, struct address address, uint32_t value);
void emit_store_constant_near(struct emitter *out, const void *variable, uint32_t value);
void emit_push(struct emitter *out, int reg);
void emit_pop(struct emitter *out, int reg);
void emit_not(struct emitter *out, int reg);
/* Sets a register to the low 16 bits of another. */
void emit_low_16_bits(struct emitter *out, int to, int from);

/* Stores 32 bytes of a vector register with AVX, or all 64 with AVX-512; and 16 bits of a mask register. */
void emit_store_avx(struct emitter *out, int vector, struct address address);
void emit_store_avx512(struct emitter *out, int vector, struct address address);
void emit_store_mask(struct emitter *out, int mask, struct address address);

/* Ends an instruction with the 32-bit distance to this place. Returns the place of that distance. */
uint8_t *emit_distance(struct emitter *out, const void *to);
void emit_patch_distance(uint8_t *distance, const void *to);
/* These return the same. */
uint8_t *emit_jump(struct emitter *out, const void *to);
uint8_t *emit_branch(struct emitter *out, int condition, const void *to);
void emit_jump_through(struct emitter *out, const void *variable);
#define EMITTED_JUMP_BYTES 5
