#include "recorder/replay/helper/emitter.h"

#include <string.h>

#define REX 0x40
#define REX_WIDE 0x48
#define PREFIX_ADDRESS_SIZE 0x67
#define MODRM_SIB 4
#define MODRM_NEAR 5
#define SIB_NO_INDEX 4
#define SIB_NO_BASE 5

void emit_bytes(struct emitter *out, const void *bytes, size_t size)
{
    memcpy(out->at, bytes, size);
    out->at += size;
}

static void emit_byte(struct emitter *out, int byte)
{
    *out->at++ = (uint8_t)byte;
}

static void emit_32_bits(struct emitter *out, uint32_t value)
{
    emit_bytes(out, &value, sizeof value);
}

/* The R, X and B bits of a REX prefix. */
static int extensions(int reg, struct address address)
{
    return (reg >> 3 & 1) << 2 | (address.index >= 8) << 1 | (address.base >= 8);
}

/* The form with a SIB byte serves for every register. EVEX would scale a short displacement. */
static void emit_operand(struct emitter *out, int reg, struct address address, bool may_be_short)
{
    const bool has_base = address.base != REGISTER_NONE, has_index = address.index != REGISTER_NONE;
    const bool is_short = may_be_short && has_base && address.displacement == (int8_t)address.displacement;
    emit_byte(out, (is_short ? 0x40 : has_base ? 0x80 : 0) | (reg & 7) << 3 | MODRM_SIB);
    emit_byte(out,
              (has_index ? __builtin_ctz(address.scale) << 6 | (address.index & 7) << 3 : SIB_NO_INDEX << 3) |
                  (has_base ? address.base & 7 : SIB_NO_BASE));
    if (is_short)
        emit_byte(out, (int)address.displacement);
    else
        emit_32_bits(out, (uint32_t)address.displacement);
}

void emit_move(struct emitter *out, enum move move, int reg, struct address address)
{
    if (address.base == REGISTER_NONE && address.index == REGISTER_NONE) {
        emit_constant(out, reg,
                      address.is_32_bit ? (uint32_t)address.displacement : (uint64_t)address.displacement);
        return;
    }
    if (address.is_32_bit)
        emit_byte(out, PREFIX_ADDRESS_SIZE);
    emit_byte(out, REX_WIDE | extensions(reg, address));
    emit_byte(out, (int)move);
    emit_operand(out, reg, address, true);
}

void emit_move_near(struct emitter *out, enum move move, int reg, const void *variable)
{
    emit_byte(out, REX_WIDE | (reg >> 3) << 2);
    emit_byte(out, (int)move);
    emit_byte(out, (reg & 7) << 3 | MODRM_NEAR);
    emit_distance(out, variable);
}

void emit_constant(struct emitter *out, int reg, uint64_t value)
{
    emit_byte(out, REX_WIDE | reg >> 3);
    emit_byte(out, 0xb8 | (reg & 7));
    emit_bytes(out, &value, sizeof value);
}

void emit_store_constant(struct emitter *out, struct address address, uint32_t value)
{
    emit_byte(out, REX_WIDE | extensions(0, address));
    emit_byte(out, 0xc7);
    emit_operand(out, 0, address, true);
    emit_32_bits(out, value);
}

void emit_store_constant_near(struct emitter *out, const void *variable, uint32_t value)
{
    EMIT(out, REX_WIDE, 0xc7, MODRM_NEAR);
    /* The distance counts from the instruction's end, which is after the value. */
    emit_distance(out, (const uint8_t *)variable - sizeof value);
    emit_32_bits(out, value);
}

void emit_push(struct emitter *out, int reg)
{
    emit_byte(out, REX | reg >> 3);
    emit_byte(out, 0x50 | (reg & 7));
}

void emit_pop(struct emitter *out, int reg)
{
    emit_byte(out, REX | reg >> 3);
    emit_byte(out, 0x58 | (reg & 7));
}

void emit_not(struct emitter *out, int reg)
{
    emit_byte(out, REX_WIDE | reg >> 3);
    emit_byte(out, 0xf7);
    emit_byte(out, 0xd0 | (reg & 7));
}

void emit_low_16_bits(struct emitter *out, int to, int from)
{
    emit_byte(out, REX | extensions(to, address_at(from, 0)));
    EMIT(out, 0x0f, 0xb7); /* movzx */
    emit_byte(out, 0xc0 | (to & 7) << 3 | (from & 7));
}

/* The byte of a VEX or EVEX prefix that holds the inverted R, X and B, and selects the opcodes after 0f. */
static int vex_extensions(int reg, struct address address)
{
    return (~extensions(reg, address) & 7) << 5 | 1;
}

void emit_store_avx(struct emitter *out, int vector, struct address address)
{
    emit_byte(out, 0xc4);
    emit_byte(out, vex_extensions(vector, address));
    EMIT(out, 0x7e, 0x7f); /* vmovdqu */
    emit_operand(out, vector, address, false);
}

void emit_store_avx512(struct emitter *out, int vector, struct address address)
{
    emit_byte(out, 0x62);
    emit_byte(out, vex_extensions(vector, address) | (vector < 16) << 4);
    EMIT(out, 0xfe, 0x48, 0x7f); /* vmovdqu64 */
    emit_operand(out, vector, address, false);
}

void emit_store_mask(struct emitter *out, int mask, struct address address)
{
    emit_byte(out, 0xc4);
    emit_byte(out, vex_extensions(mask, address));
    EMIT(out, 0x78, 0x91); /* kmovw */
    emit_operand(out, mask, address, false);
}

void emit_patch_distance(uint8_t *distance, const void *to)
{
    emit_32_bits(&(struct emitter){distance},
                 (uint32_t)((const uint8_t *)to - distance - (ptrdiff_t)sizeof(uint32_t)));
}

uint8_t *emit_distance(struct emitter *out, const void *to)
{
    uint8_t *distance = out->at;
    emit_patch_distance(distance, to);
    out->at += sizeof(uint32_t);
    return distance;
}

uint8_t *emit_jump(struct emitter *out, const void *to)
{
    emit_byte(out, 0xe9);
    return emit_distance(out, to);
}

uint8_t *emit_branch(struct emitter *out, int condition, const void *to)
{
    emit_byte(out, 0x0f);
    emit_byte(out, 0x80 | condition);
    return emit_distance(out, to);
}

void emit_jump_through(struct emitter *out, const void *variable)
{
    EMIT(out, 0xff, 0x25);
    emit_distance(out, variable);
}
