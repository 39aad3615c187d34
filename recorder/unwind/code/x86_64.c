/* Decodes x86-64: the length of every instruction, VEX and EVEX included, and its effect on the general
 * registers. */
#include "recorder/unwind/code/instruction.h"

#include "base/cursor.h"

#include <string.h>

enum {
    AX = 0,
    BX = 3,
    BP = 6,
    SP = 7,
    R11 = 11,
    PC = 16
};

#define BIT(number) (UINT64_C(1) << (number))
#define PRESERVED (BIT(BX) | BIT(BP) | BIT(SP) | BIT(12) | BIT(13) | BIT(14) | BIT(15))
/* What instructions change without naming it: ax, dx, cx, si, di and r11. */
#define IMPLICIT (BIT(0) | BIT(1) | BIT(2) | BIT(4) | BIT(5) | BIT(R11))

static const uint8_t dwarf_numbers[16] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};

/* What follows each opcode, 32 opcodes to a line. The first table is for one-byte opcodes, and the second for
 * those after 0F.
 *   .  nothing      1 to 4, 8  that many bytes       z  2 or 4 bytes     v  2, 4 or 8 bytes
 *   m  ModRM        b  ModRM and a byte              d  ModRM and z      x  not an opcode */
static const char operands[2][257] = {"mmmm1zxxmmmm1zxxmmmm1zxxmmmm1zxx"
                                      "mmmm1zxxmmmm1zxxmmmm1zxxmmmm1zxx"
                                      "xxxxxxxxxxxxxxxx................"
                                      "xxxmxxxxzd1b....1111111111111111"
                                      "bdxbmmmmmmmmmmmm..........x....."
                                      "8888....1z......11111111vvvvvvvv"
                                      "bb2.xxbd3.2..1x.mmmmxxx.mmmmmmmm"
                                      "1111111144x1....x.xx..mm......mm",

                                      "mmmmx.....x.xm.bmmmmmmmmmmmmmmmm"
                                      "mmmmxxxxmmmmmmmm......x.xxxxxxxx"
                                      "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmmmbbbbmmm.mmmmmmmm"
                                      "4444444444444444mmmmmmmmmmmmmmmm"
                                      "...mbmxx...mbmmmmmmmmmmmmmbmmmmm"
                                      "mmbmbbbm........mmmmmmmmmmmmmmmm"
                                      "mmmmmmmmmmmmmmmmmmmmmmmmmmmmmmmm"};

/* Which general register each opcode writes. A capital means that the operand is one byte wide.
 *   e  ModRM's r/m    g  ModRM's reg    b  both    o  the one in the opcode    a  implicit ones    .  none */
static const char results[2][257] = {"EeGgaa..EeGgaa..EeGgaa..EeGgaa.."
                                     "EeGgaa..EeGgaa..EeGgaa.........."
                                     "................................"
                                     "...g.....g.gaaaa................"
                                     "Ee.e..BbEeGgeg.eooooooooaa.....a"
                                     "aa..aaaa..aaaaaaOOOOOOOOoooooooo"
                                     "Ee....Ee.....a..EeEe...a.......a"
                                     "aaa.aa......aa........Ee......Ee",

                                     "eagg.a.........................."
                                     "............gg...a.a............"
                                     "ggggggggggggggggg..............."
                                     "..............................e."
                                     "................EEEEEEEEEEEEEEEE"
                                     "..a.ee.....eee.gEe.e..ggg.eegggg"
                                     "Bb...g.eoooooooo.......g........"
                                     "................................"};

/* An instruction taken apart. Registers have their machine numbers here. */
struct fields {
    bool is_wide, is_short, has_rex, has_repeat, is_vex;
    unsigned reg_high, index_high, rm_high; /* 8 or 0 */
    unsigned map, opcode;
    unsigned group; /* ModRM's reg field, where it selects the operation */
    unsigned reg, rm, vex_register;
    bool is_memory;
    bool has_plain_address; /* the address is rm plus the displacement */
    int64_t displacement, immediate;
};

static int64_t read_signed(struct cursor *in, unsigned size)
{
    uint64_t number = 0;
    for (unsigned i = 0; i < size; i++)
        number |= (uint64_t)cursor_u8(in) << 8 * i;
    return sign_extend(number, 8 * size);
}

/* The bits are in the order of a REX prefix. */
static void extend_registers(struct fields *fields, unsigned bits)
{
    fields->has_rex = true;
    fields->is_wide = bits & 8;
    fields->reg_high = (bits & 4) << 1;
    fields->index_high = (bits & 2) << 2;
    fields->rm_high = (bits & 1) << 3;
}

static void read_vex(struct cursor *in, unsigned prefix, struct fields *fields)
{
    const unsigned first = cursor_u8(in), second = prefix == 0xc5 ? first : cursor_u8(in);
    extend_registers(fields, ~first >> 5 & (prefix == 0xc5 ? 4 : 7));
    fields->map = prefix == 0xc5 ? 1 : first & 7;
    fields->vex_register = ~second >> 3 & 15;
    fields->has_repeat = (second & 3) == 2;
    fields->is_vex = true;
    if (prefix == 0x62)
        cursor_u8(in);
}

static void read_opcode(struct cursor *in, struct fields *fields)
{
    unsigned byte;
    while (byte = cursor_u8(in), byte && strchr("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3", (int)byte)) {
        fields->is_short |= byte == 0x66;
        fields->has_repeat |= byte == 0xf3;
    }
    if ((byte & 0xf0) == 0x40) {
        extend_registers(fields, byte);
        byte = cursor_u8(in);
    }
    if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
        read_vex(in, byte, fields);
        byte = cursor_u8(in);
    } else if (byte == 0x0f) {
        byte = cursor_u8(in);
        fields->map = byte == 0x38 ? 2 : byte == 0x3a ? 3 : 1;
        byte = fields->map > 1 ? cursor_u8(in) : byte;
    }
    fields->opcode = byte;
}

static void read_modrm(struct cursor *in, struct fields *fields)
{
    const unsigned modrm = cursor_u8(in), mode = modrm >> 6;
    unsigned base = modrm & 7;
    fields->group = modrm >> 3 & 7;
    fields->reg = fields->group | fields->reg_high;
    fields->is_memory = fields->has_plain_address = mode != 3;
    if (fields->is_memory && base == 4) {
        const unsigned scaled = cursor_u8(in);
        base = scaled & 7;
        fields->has_plain_address = ((scaled >> 3 & 7) | fields->index_high) == 4;
    }
    const bool has_no_base = mode == 0 && base == 5;
    fields->has_plain_address &= !has_no_base;
    fields->rm = base | fields->rm_high;
    fields->displacement = read_signed(in, mode == 1 ? 1 : mode == 2 || has_no_base ? 4 : 0);
}

static bool read_operands(struct cursor *in, struct fields *fields)
{
    int shape = fields->map < 2 ? operands[fields->map][fields->opcode] : fields->map == 3 ? 'b' : 'm';
    if (shape == 'm' || shape == 'b' || shape == 'd')
        read_modrm(in, fields);
    /* Of the operations that share F6 and F7, only TEST has a constant. */
    if (fields->map == 0 && (fields->opcode & 0xfe) == 0xf6 && fields->group < 2)
        shape = fields->opcode & 1 ? 'd' : 'b';
    const unsigned usual = fields->is_short && !fields->is_wide ? 2 : 4;
    fields->immediate = read_signed(in, shape == 'b'                   ? 1
                                        : shape == 'd' || shape == 'z' ? usual
                                        : shape == 'v'                 ? (fields->is_wide ? 8 : usual)
                                        : shape >= '1' && shape <= '8' ? (unsigned)(shape - '0')
                                                                       : 0);
    /* 8F with a reg field is the prefix of AMD's XOP. */
    return shape != 'x' && !(fields->map == 0 && fields->opcode == 0x8f && fields->group);
}

/* The letter of the results table, with the exceptions that depend on more than the opcode. */
static int result_of(const struct fields *fields)
{
    const unsigned opcode = fields->opcode, group = fields->group;
    if (fields->map == 2)
        return opcode >= 0xf0 ? 'g' : '.';
    if (fields->map > 2)
        return opcode >= 0x14 && opcode <= 0x17 ? 'e' : opcode == 0xf0 ? 'g' : '.';
    if (fields->map == 1 && opcode == 0x7e && fields->has_repeat)
        return '.';
    /* With VEX, the opcodes of CMOVcc and SETcc work on mask registers. */
    if (fields->is_vex && (opcode >> 4 == 4 || opcode >> 4 == 9))
        return opcode == 0x93 ? 'g' : '.';
    if (fields->map == 0 && (opcode & 0xfc) == 0x80 && group == 7)
        return '.';
    if (fields->map == 0 && (opcode & 0xfe) == 0xf6 && group != 2 && group != 3)
        return group < 2 ? '.' : 'a';
    return results[fields->map][opcode];
}

static uint64_t register_bit(const struct fields *fields, unsigned number, bool is_byte)
{
    /* Without REX, the byte registers 4 to 7 are ah, ch, dh and bh. */
    return BIT(dwarf_numbers[is_byte && !fields->has_rex ? number & 3 : number]);
}

static uint64_t overwritten_by(const struct fields *fields)
{
    const int result = result_of(fields), kind = result | 0x20;
    const bool is_byte = result != kind;
    uint64_t bits = kind == 'a' ? IMPLICIT : 0;
    if ((kind == 'e' || kind == 'b') && !fields->is_memory)
        bits |= register_bit(fields, fields->rm, is_byte);
    if (fields->map == 2 && fields->is_vex && (fields->opcode == 0xf3 || fields->opcode == 0xf6))
        bits |= register_bit(fields, fields->vex_register, false);
    if ((kind == 'g' && !(fields->map == 2 && fields->opcode == 0xf3)) || kind == 'b')
        bits |= register_bit(fields, fields->reg, is_byte);
    if (kind == 'o')
        bits |= register_bit(fields, (fields->opcode & 7) | fields->rm_high, is_byte) | BIT(AX);
    const bool is_cpuid = fields->map == 1 && fields->opcode == 0xa2;
    return bits | (is_cpuid ? BIT(BX) : 0);
}

static bool push(struct instruction *instruction, unsigned operand)
{
    instruction_add_move(instruction, MOVE_STORE, operand, SP, -8);
    instruction_add_move(instruction, MOVE_SUM, SP, SP, -8);
    return true;
}

static bool pop(struct instruction *instruction, unsigned operand, int64_t more_bytes)
{
    instruction_add_move(instruction, MOVE_LOAD, operand, SP, 0);
    if (operand != SP)
        instruction_add_move(instruction, MOVE_SUM, SP, SP, 8 + more_bytes);
    return true;
}

static bool describe_stack_operation(const struct fields *fields, struct instruction *instruction)
{
    const unsigned named = dwarf_numbers[(fields->opcode & 7) | fields->rm_high],
                   rm = fields->is_memory ? NO_REGISTER : dwarf_numbers[fields->rm];
    switch (fields->opcode) {
    case 0x50 ... 0x57:
        return push(instruction, named);
    case 0x58 ... 0x5f:
        return pop(instruction, named, 0);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return push(instruction, NO_REGISTER);
    case 0x8f:
        return pop(instruction, rm, 0);
    case 0x9d:
        return pop(instruction, NO_REGISTER, 0);
    case 0xc8: /* ENTER */
        instruction_add_move(instruction, MOVE_STORE, BP, SP, -8);
        instruction_add_move(instruction, MOVE_SUM, BP, SP, -8);
        instruction_add_move(instruction, MOVE_SUM, SP, BP, -(fields->immediate & 0xffff));
        return true;
    case 0xc9: /* LEAVE */
        instruction_add_move(instruction, MOVE_SUM, SP, BP, 0);
        return pop(instruction, BP, 0);
    case 0xff:
        return fields->group == 6 && push(instruction, rm);
    default:
        return false;
    }
}

/* MOV, LEA, ADD and SUB, where they keep a value that can be followed. */
static bool describe_word_operation(const struct fields *fields, struct instruction *instruction)
{
    const unsigned reg = dwarf_numbers[fields->reg], rm = dwarf_numbers[fields->rm], opcode = fields->opcode;
    const bool adds_constant = (opcode == 0x81 || opcode == 0x83) && !fields->is_memory;
    if (adds_constant && fields->group == 0)
        instruction_add_move(instruction, MOVE_SUM, rm, rm, fields->immediate);
    else if (adds_constant && fields->group == 5)
        instruction_add_move(instruction, MOVE_SUM, rm, rm, -fields->immediate);
    else if (opcode == 0x89 && !fields->is_memory)
        instruction_add_move(instruction, MOVE_SUM, rm, reg, 0);
    else if ((opcode == 0x8b && !fields->is_memory) || (opcode == 0x8d && fields->has_plain_address))
        instruction_add_move(instruction, MOVE_SUM, reg, rm, fields->displacement);
    else if ((opcode == 0x89 || opcode == 0x8b) && fields->has_plain_address)
        instruction_add_move(instruction, opcode == 0x89 ? MOVE_STORE : MOVE_LOAD, reg, rm,
                             fields->displacement);
    return instruction->move_count;
}

static enum control control_of(const struct fields *fields)
{
    switch (fields->map << 8 | fields->opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return CONTROL_BRANCH;
    case 0xe8:
        return CONTROL_CALL;
    case 0xe9:
    case 0xeb:
        return CONTROL_JUMP;
    case 0xc2:
    case 0xc3:
        return CONTROL_RETURN;
    case 0xca ... 0xcc:
    case 0xcf:
    case 0xf4:
    case 0x10b:
    case 0x1b9:
        return CONTROL_TRAP;
    case 0xff:
        return fields->group == 2 ? CONTROL_CALL : fields->group == 4 ? CONTROL_JUMP : CONTROL_NEXT;
    default:
        return CONTROL_NEXT;
    }
}

static bool decode(const uint8_t *bytes, size_t size, struct instruction *instruction)
{
    struct cursor in = cursor_over(bytes, size < INSTRUCTION_MOST_BYTES ? size : INSTRUCTION_MOST_BYTES);
    struct fields fields = {0};
    read_opcode(&in, &fields);
    if ((fields.is_vex && !fields.map) || !read_operands(&in, &fields) || in.failed)
        return false;
    *instruction =
        (struct instruction){.length = (uint8_t)(in.at - bytes), .control = (uint8_t)control_of(&fields)};
    if (instruction->control == CONTROL_RETURN)
        return pop(instruction, PC, fields.immediate & 0xffff);
    if (instruction->control != CONTROL_NEXT) {
        instruction->is_direct = fields.opcode != 0xff;
        instruction->distance = instruction->length + fields.immediate;
        if (instruction->control == CONTROL_JUMP && !instruction->is_direct && !fields.is_memory)
            instruction_add_move(instruction, MOVE_SUM, PC, dwarf_numbers[fields.rm], 0);
    } else if (fields.map || !(describe_stack_operation(&fields, instruction) ||
                               (fields.is_wide && describe_word_operation(&fields, instruction)))) {
        instruction->overwritten = overwritten_by(&fields);
    }
    return true;
}

const struct instruction_set x86_64_instructions = {
    .decode = decode,
    .alignment = 1,
    .stack_pointer = SP,
    .frame_pointer = BP,
    .program_counter = PC,
    .probe_limit = R11,
    .preserved = PRESERVED,
    .plain_return = {.moves = {{MOVE_LOAD, PC, SP, 0}, {MOVE_SUM, SP, SP, 8}}, .move_count = 2},
};
