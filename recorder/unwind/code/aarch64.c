/* Decodes the effect of an aarch64 instruction on control and on the general registers. */
#include "recorder/unwind/code/instruction.h"

#include "base/cursor.h"

enum {
    PROBE_LIMIT = 12,
    FP = 29,
    LINK = 30,
    SP = 31,
    PC = 32
};

/* x19 to x29, and the stack pointer. */
#define PRESERVED (UINT64_C(0x7ff) << 19 | UINT64_C(1) << SP)

static unsigned field(uint32_t word, unsigned lowest, unsigned width)
{
    return word >> lowest & ((1U << width) - 1);
}

/* In most places, register 31 reads as zero and ignores writes. */
static unsigned data_register(uint32_t word, unsigned lowest)
{
    return field(word, lowest, 5) == 31 ? NO_REGISTER : field(word, lowest, 5);
}

static void overwrite(struct instruction *instruction, unsigned number)
{
    if (number != NO_REGISTER)
        instruction->overwritten |= UINT64_C(1) << number;
}

static void go_to(struct instruction *instruction, enum control control, uint32_t offset, unsigned width)
{
    instruction->control = (uint8_t)control;
    instruction->is_direct = true;
    instruction->distance = sign_extend(offset, width) * 4;
}

static void describe_control(uint32_t word, struct instruction *instruction)
{
    if ((word & 0x7c000000) == 0x14000000) { /* B, BL */
        go_to(instruction, word >> 31 ? CONTROL_CALL : CONTROL_JUMP, word, 26);
    } else if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) { /* B.cond, CBZ */
        go_to(instruction, CONTROL_BRANCH, word >> 5, 19);
    } else if ((word & 0x7e000000) == 0x36000000) { /* TBZ */
        go_to(instruction, CONTROL_BRANCH, word >> 5, 14);
    } else if ((word & 0xfe000000) == 0xd6000000) { /* BR, BLR and RET, with or without authentication */
        static const uint8_t controls[] = {CONTROL_JUMP, CONTROL_CALL, CONTROL_RETURN};
        const unsigned operation = field(word, 21, 3), target = field(word, 5, 5);
        instruction->control = operation < 3 ? controls[operation] : CONTROL_TRAP;
        if (instruction->control != CONTROL_CALL)
            instruction_add_move(instruction, MOVE_SUM, PC, target == 31 ? LINK : target, 0);
    } else if ((word & 0xffe0001f) == 0xd4000001) { /* SVC */
        overwrite(instruction, 0);
    } else if ((word & 0xff000000) == 0xd4000000) { /* BRK, HLT */
        instruction->control = CONTROL_TRAP;
    } else if ((word & 0xfff00000) == 0xd5300000) { /* MRS */
        overwrite(instruction, data_register(word, 0));
    }
}

/* A load or store of one or two registers at a base plus a constant. */
struct transfer {
    unsigned count;
    int64_t offset;
    bool is_load, is_of_words;
    unsigned indexing; /* 1 adds the offset to the base afterwards, and 3 before */
};

static void describe_transfer(uint32_t word, struct transfer transfer, struct instruction *instruction)
{
    const unsigned base = field(word, 5, 5);
    const bool is_general = !field(word, 26, 1);
    for (unsigned i = 0; is_general && i < transfer.count; i++) {
        const unsigned operand = data_register(word, 10 * i);
        if (transfer.is_of_words && (operand != base || !transfer.is_load))
            instruction_add_move(instruction, transfer.is_load ? MOVE_LOAD : MOVE_STORE, operand, base,
                                 (transfer.indexing == 1 ? 0 : transfer.offset) + 8 * (int64_t)i);
        else if (transfer.is_load)
            overwrite(instruction, operand);
    }
    if (transfer.indexing & 1)
        instruction_add_move(instruction, MOVE_SUM, base, base, transfer.offset);
}

static void describe_memory_access(uint32_t word, struct instruction *instruction)
{
    const unsigned size = word >> 30, operation = field(word, 22, 2);
    const bool is_vector = field(word, 26, 1);
    struct transfer single = {.count = 1, .is_load = operation, .is_of_words = size == 3};
    const bool is_prefetch = size == 3 && operation == 2 && !is_vector && field(word, 28, 2) == 3;
    if (is_prefetch)
        return;
    if ((word & 0x3a000000) == 0x28000000) { /* LDP, STP */
        const int64_t scale = is_vector ? 4 << size : size == 2 ? 8 : 4;
        describe_transfer(word,
                          (struct transfer){2, sign_extend(word >> 15, 7) * scale, operation & 1, size == 2,
                                            field(word, 23, 2)},
                          instruction);
    } else if ((word & 0x3b000000) == 0x39000000) { /* LDR and STR with a scaled offset */
        single.offset = (int64_t)field(word, 10, 12) << size;
        describe_transfer(word, single, instruction);
    } else if ((word & 0x3b200000) == 0x38000000) { /* with an unscaled one */
        single.offset = sign_extend(word >> 12, 9);
        single.indexing = field(word, 10, 2);
        describe_transfer(word, single, instruction);
    } else if ((word & 0xbe800000) == 0x0c800000) { /* LD1 and its kin, which then advance the base */
        overwrite(instruction, field(word, 5, 5));
    } else if (!is_vector && (word & 0x3be00c00) != 0x38200800) { /* all but STR with an index register */
        overwrite(instruction, data_register(word, 0));
    }
}

static void describe_arithmetic(uint32_t word, struct instruction *instruction)
{
    const bool may_write_stack_pointer = (word & 0x3f000000) == 0x11000000 || /* ADD, SUB with a constant */
                                         (word & 0x3f200000) == 0x0b200000 || /* with an extended register */
                                         ((word & 0x1f800000) == 0x12000000 && field(word, 29, 2) != 3);
    if ((word & 0xbf800000) == 0x91000000) { /* ADD or SUB of a constant, in 64 bits */
        const int64_t constant = (int64_t)field(word, 10, 12) << 12 * field(word, 22, 1);
        instruction_add_move(instruction, MOVE_SUM, field(word, 0, 5), field(word, 5, 5),
                             field(word, 30, 1) ? -constant : constant);
    } else if ((word & 0xffe0ffe0) == 0xaa0003e0) { /* MOV */
        instruction_add_move(instruction, MOVE_SUM, data_register(word, 0), data_register(word, 16), 0);
    } else if ((word & 0x1fe00000) != 0x1a400000) { /* all but CCMP */
        overwrite(instruction, may_write_stack_pointer ? field(word, 0, 5) : data_register(word, 0));
    }
}

/* FMOV, FCVTZS, UMOV and their kin. */
static bool moves_vector_to_general(uint32_t word)
{
    const unsigned operation = field(word, 16, 3);
    return ((word & 0x5f20fc00) == 0x1e200000 && operation != 2 && operation != 3 && operation != 7) ||
           (word & 0xbfe0ec00) == 0x0e002c00;
}

static bool decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
    struct cursor in = cursor_over(bytes, size);
    const uint32_t word = cursor_u32(&in);
    *instruction = (struct instruction){.length = 4};
    if (word >> 16 == 0) /* UDF */
        instruction->control = CONTROL_TRAP;
    else if ((word & 0x1c000000) == 0x14000000)
        describe_control(word, instruction);
    else if ((word & 0x0a000000) == 0x08000000)
        describe_memory_access(word, instruction);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        describe_arithmetic(word, instruction);
    else if ((word & 0xffa0f800) == 0x04205000) /* ADDVL, ADDPL */
        overwrite(instruction, field(word, 0, 5));
    else if (moves_vector_to_general(word))
        overwrite(instruction, data_register(word, 0));
    return !in.failed;
}

const struct instruction_set aarch64_instructions = {
    .decode = decode,
    .alignment = 4,
    .stack_pointer = SP,
    .frame_pointer = FP,
    .program_counter = PC,
    .probe_limit = PROBE_LIMIT,
    .preserved = PRESERVED,
    .plain_return = {.moves = {{MOVE_SUM, PC, LINK, 0}}, .move_count = 1},
};
