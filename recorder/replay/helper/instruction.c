#include "recorder/replay/helper/instruction.h"

#include <Zydis/Zydis.h>
#include <string.h>

#define PREFIX_FS 0x64
#define PREFIX_GS 0x65
#define PREFIX_REPNE 0xf2
#define PREFIX_REP 0xf3
/* It has no effect in 64-bit mode, and so can take another prefix's place. */
#define PREFIX_DS 0x3e
#define OPCODE_MOVS 0xa4
#define OPCODE_STOS 0xaa
#define CONDITION_EQUAL 4
#define CONDITION_NOT_EQUAL 5

struct decoded {
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static int general_register(ZydisRegister name)
{
    const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, name);
    return ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64 ? ZydisRegisterGetId(whole) : REGISTER_NONE;
}

static void use_register(struct instruction *out, ZydisRegister name)
{
    const int number = general_register(name);
    if (number != REGISTER_NONE)
        out->used_registers |= (uint16_t)(1 << number);
}

static enum flow flow_of_mnemonic(ZydisMnemonic mnemonic)
{
    switch (mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:
        return FLOW_SYSTEM_CALL;
    case ZYDIS_MNEMONIC_PAUSE:
    case ZYDIS_MNEMONIC_MWAITX:
        return FLOW_KERNEL;
    case ZYDIS_MNEMONIC_ENTER:
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFQ:
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:
    case ZYDIS_MNEMONIC_WRPKRU:
    case ZYDIS_MNEMONIC_XBEGIN:
    case ZYDIS_MNEMONIC_XEND:
    case ZYDIS_MNEMONIC_XABORT:
        return FLOW_UNSUPPORTED;
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_JECXZ:
        return FLOW_LOOP;
    default:
        return FLOW_NEXT;
    }
}

static enum flow flow_of(const ZydisDecodedInstruction *decoded)
{
    const enum flow special = flow_of_mnemonic(decoded->mnemonic);
    if (special != FLOW_NEXT)
        return special;
    if (decoded->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
        decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX)
        return FLOW_UNSUPPORTED;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_WAITPKG:
        return FLOW_KERNEL;
    case ZYDIS_CATEGORY_RDWRFSGS:
    case ZYDIS_CATEGORY_SEGOP:
    case ZYDIS_CATEGORY_SYSRET:
    case ZYDIS_CATEGORY_SGX:
    case ZYDIS_CATEGORY_VTX:
    case ZYDIS_CATEGORY_UINTR:
    case ZYDIS_CATEGORY_PADLOCK:
    case ZYDIS_CATEGORY_IOSTRINGOP:
        return FLOW_UNSUPPORTED;
    case ZYDIS_CATEGORY_COND_BR:
        return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY ? FLOW_BRANCH : FLOW_UNSUPPORTED;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    case ZYDIS_CATEGORY_STRINGOP:
        if (!(decoded->attributes & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)))
            return FLOW_NEXT;
        if (decoded->address_width != 64)
            return FLOW_UNSUPPORTED;
        return (decoded->opcode & ~1) == OPCODE_MOVS || (decoded->opcode & ~1) == OPCODE_STOS ? FLOW_STRING
                                                                                              : FLOW_REPEAT;
    default:
        return FLOW_NEXT;
    }
}

/* Hints and padding name memory, and do not touch it. */
static bool only_names_memory(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
    case ZYDIS_CATEGORY_MPX:
        return true;
    default:
        return decoded->mnemonic == ZYDIS_MNEMONIC_CLFLUSH;
    }
}

static bool is_masked(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVPS:
    case ZYDIS_MNEMONIC_VMASKMOVPD:
    case ZYDIS_MNEMONIC_VPMASKMOVD:
    case ZYDIS_MNEMONIC_VPMASKMOVQ:
    case ZYDIS_MNEMONIC_XLAT:
        return true;
    default:
        return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX && decoded->raw.evex.aaa;
    }
}

/* In every gather and scatter, the opcode's lowest bit widens the indexes, and the vector length is that of
 * the wider of the two vectors. */
static void describe_lanes(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                           struct access *access)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const bool is_evex = instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    struct trace_site *site = &access->site;
    site->flags |= SITE_LANES | SITE_UNCOUNTABLE | (is_evex ? SITE_MASK_IS_BITS : 0);
    site->size = (is_evex ? instruction->raw.evex.W : instruction->raw.vex.W) ? 8 : 4;
    site->index_size = instruction->opcode & 1 ? 8 : 4;
    site->lanes = (uint8_t)(instruction->avx.vector_length / 8 /
                            (site->size > site->index_size ? site->size : site->index_size));
    site->scale = operand->mem.scale;
    access->index_vector = (uint8_t)ZydisRegisterGetId(operand->mem.index);
    access->mask =
        is_evex ? instruction->raw.evex.aaa : (uint8_t)ZydisRegisterGetId(decoded->operands[2].reg.value);
}

static bool is_ip(ZydisRegister name)
{
    return name == ZYDIS_REGISTER_RIP || name == ZYDIS_REGISTER_EIP;
}

static struct access access_of(const struct decoded *decoded, const ZydisDecodedOperand *operand, uint64_t ip)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisDecodedOperandMem *memory = &operand->mem;
    struct access access = {
        .address = {general_register(memory->base), general_register(memory->index), memory->scale,
                    .displacement = memory->disp.value, .is_32_bit = instruction->address_width == 32},
        .site = {.ip = ip,
                 .size = operand->size >= 8 ? operand->size / 8 : 1,
                 .is_write = (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0,
                 .flags = (uint8_t)((memory->segment == ZYDIS_REGISTER_FS ? SITE_THREAD_LOCAL : 0) |
                                    (is_masked(instruction) || flow_of(instruction) == FLOW_STRING
                                         ? SITE_UNCOUNTABLE
                                         : 0))}};
    if (is_ip(memory->base))
        access.address.displacement += (int64_t)(ip + instruction->length);
    if (memory->type == ZYDIS_MEMOP_TYPE_VSIB)
        describe_lanes(decoded, operand, &access);
    /* Zydis gives the top of the stack for a push, which writes below that. */
    if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && access.address.base == REGISTER_SP_NUMBER) {
        access.address.is_32_bit = false;
        access.address.displacement = access.site.is_write ? -(int64_t)access.site.size : 0;
    }
    return access;
}

/* Makes [rip + d] into [r + d], for one of the first eight registers that the instruction does not use. */
static void rebase(const ZydisDecodedInstruction *decoded, struct instruction *out)
{
    const ZydisDecodedInstructionRaw *raw = &decoded->raw;
    out->ip_register = __builtin_ctz(~(out->used_registers | 1U << REGISTER_SP_NUMBER));
    out->bytes[raw->modrm.offset] = (uint8_t)(0x80 | raw->modrm.reg << 3 | out->ip_register);
    /* The bit that extends the base register had no meaning, and may be set. The newer prefixes invert it. */
    if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX)
        out->bytes[raw->evex.offset + 1] |= 0x20;
    else if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_XOP)
        out->bytes[raw->xop.offset + 1] |= 0x20;
    else if (decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_VEX && raw->vex.size == 3)
        out->bytes[raw->vex.offset + 1] |= 0x20;
    else if (decoded->attributes & ZYDIS_ATTRIB_HAS_REX)
        out->bytes[raw->rex.offset] &= 0xfe;
}

/* False if the operand makes the instruction one that cannot be replayed. */
static bool add_operand(const struct decoded *decoded, const ZydisDecodedOperand *operand,
                        struct instruction *out)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
        use_register(out, operand->reg.value);
        const bool moves_control = is_ip(operand->reg.value) && out->flow == FLOW_NEXT;
        return !(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) ||
               !(moves_control || ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_SEGMENT);
    }
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return true;
    use_register(out, operand->mem.base);
    use_register(out, operand->mem.index);
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN || only_names_memory(&decoded->instruction))
        return true;
    if (operand->mem.segment == ZYDIS_REGISTER_GS || out->access_count == INSTRUCTION_MOST_ACCESSES)
        return false;
    out->accesses[out->access_count++] = access_of(decoded, operand, out->ip);
    return true;
}

/* The read comes first, whichever Zydis lists first. */
static void order_accesses(struct instruction *out)
{
    if (out->access_count == 2 && out->accesses[0].site.is_write) {
        const struct access write = out->accesses[0];
        out->accesses[0] = out->accesses[1];
        out->accesses[1] = write;
    }
}

static void describe_flow(const struct decoded *decoded, struct instruction *out)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    const ZydisDecodedOperand *first = &decoded->operands[0];
    if (instruction->raw.imm[0].is_relative) {
        out->target = out->ip + out->length + (uint64_t)instruction->raw.imm[0].value.s;
    } else if (out->flow == FLOW_JUMP || out->flow == FLOW_CALL) {
        out->is_indirect = true;
        if (first->type == ZYDIS_OPERAND_TYPE_REGISTER)
            out->target_register = general_register(first->reg.value);
    }
    if (out->flow == FLOW_BRANCH)
        out->condition = instruction->opcode & 0xf;
    if (out->flow == FLOW_RETURN)
        out->popped_bytes = (uint16_t)instruction->raw.imm[0].value.u;
    if (out->flow == FLOW_REPEAT && instruction->attributes & ZYDIS_ATTRIB_ACCEPTS_REPE)
        out->condition =
            instruction->attributes & ZYDIS_ATTRIB_HAS_REPE ? CONDITION_EQUAL : CONDITION_NOT_EQUAL;
}

static void replace_prefixes(const ZydisDecodedInstruction *decoded, struct instruction *out)
{
    for (uint8_t *byte = out->bytes; byte < out->bytes + decoded->raw.prefix_count; byte++) {
        if (*byte == PREFIX_FS)
            *byte = PREFIX_GS;
        else if (out->flow == FLOW_REPEAT && (*byte == PREFIX_REP || *byte == PREFIX_REPNE))
            *byte = PREFIX_DS;
    }
}

void instruction_decode(struct instruction *out, uint64_t ip, const uint8_t *bytes, size_t size)
{
    *out = (struct instruction){.ip = ip,
                                .flow = FLOW_UNSUPPORTED,
                                .condition = CONDITION_ALWAYS,
                                .target_register = REGISTER_NONE,
                                .ip_register = REGISTER_NONE};
    ZydisDecoder decoder;
    struct decoded decoded;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &decoded.instruction, decoded.operands)))
        return;
    out->length = decoded.instruction.length;
    out->flow = flow_of(&decoded.instruction);
    if (out->flow == FLOW_SYSTEM_CALL || out->flow == FLOW_KERNEL || out->flow == FLOW_UNSUPPORTED)
        return;
    memcpy(out->bytes, bytes, out->length);
    bool is_ip_relative = false;
    for (const ZydisDecodedOperand *operand = decoded.operands;
         operand < decoded.operands + decoded.instruction.operand_count; operand++) {
        is_ip_relative |= operand->type == ZYDIS_OPERAND_TYPE_MEMORY && is_ip(operand->mem.base);
        if (!add_operand(&decoded, operand, out)) {
            out->flow = FLOW_UNSUPPORTED;
            return;
        }
    }
    order_accesses(out);
    describe_flow(&decoded, out);
    replace_prefixes(&decoded.instruction, out);
    if (is_ip_relative)
        rebase(&decoded.instruction, out);
}
