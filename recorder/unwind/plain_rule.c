#include "recorder/unwind/plain_rule.h"

#include <dwarf.h>

#define MOST_REMEMBERED 4
#define PRIMARY_OPCODE 0xc0
/* No true slot is odd. */
#define SLOT_UNMENTIONED 1
#define SLOT_UNDEFINED 3
/* A larger operand is left to libdw, so that no product here can overflow. */
#define MOST_OPERAND (1U << 24)
#define MOST_ALIGNMENT 8

/* One row of DWARF's table. */
struct row {
    uint32_t cfa_register, cfa_offset;
    int32_t slots[REGISTER_COUNT];
};

struct machine {
    const struct frame_program *program;
    struct cursor code; /* it is failed at anything that is not plain */
    uint64_t distance;  /* from the row's address to the wanted one */
    bool is_past;       /* the next row starts beyond the wanted address */
    struct row row, initial, remembered[MOST_REMEMBERED];
    size_t remembered_count;
};

static uint32_t take_operand(struct machine *machine)
{
    const uint64_t operand = cursor_varint(&machine->code);
    if (operand <= MOST_OPERAND)
        return (uint32_t)operand;
    cursor_fail(&machine->code);
    return 0;
}

static void advance(struct machine *machine, uint64_t steps)
{
    const uint64_t bytes = steps * machine->program->code_alignment;
    machine->is_past = bytes > machine->distance;
    machine->distance -= bytes;
}

/* Registers beyond ours, such as those for floating point, play no part in a walk. */
static void set_slot(struct machine *machine, uint32_t number, int32_t slot)
{
    if (number < REGISTER_COUNT)
        machine->row.slots[number] = slot;
}

static void save(struct machine *machine, uint32_t number)
{
    const int32_t slot = (int32_t)take_operand(machine) * (int32_t)machine->program->data_alignment;
    if (!slot || slot % 2)
        cursor_fail(&machine->code);
    set_slot(machine, number, slot);
}

static void restore(struct machine *machine, uint32_t number)
{
    if (number < REGISTER_COUNT)
        machine->row.slots[number] = machine->initial.slots[number];
}

static void execute_extended(struct machine *machine, uint8_t opcode)
{
    struct cursor *code = &machine->code;
    if (opcode == DW_CFA_def_cfa_offset) {
        machine->row.cfa_offset = take_operand(machine);
    } else if (opcode == DW_CFA_remember_state && machine->remembered_count < MOST_REMEMBERED) {
        machine->remembered[machine->remembered_count++] = machine->row;
    } else if (opcode == DW_CFA_restore_state && machine->remembered_count) {
        machine->row = machine->remembered[--machine->remembered_count];
    } else if (opcode >= DW_CFA_advance_loc1 && opcode <= DW_CFA_advance_loc4) {
        advance(machine, opcode == DW_CFA_advance_loc1   ? cursor_u8(code)
                         : opcode == DW_CFA_advance_loc2 ? cursor_u16(code)
                                                         : cursor_u32(code));
    } else if (opcode == DW_CFA_def_cfa || opcode == DW_CFA_def_cfa_register) {
        machine->row.cfa_register = take_operand(machine);
        if (opcode == DW_CFA_def_cfa)
            machine->row.cfa_offset = take_operand(machine);
    } else if (opcode == DW_CFA_offset_extended) {
        save(machine, take_operand(machine));
    } else if (opcode == DW_CFA_restore_extended) {
        restore(machine, take_operand(machine));
    } else if (opcode == DW_CFA_undefined) {
        set_slot(machine, take_operand(machine), SLOT_UNDEFINED);
    } else if (opcode == DW_CFA_GNU_args_size) {
        take_operand(machine);
    } else if (opcode != DW_CFA_nop &&
               /* On aarch64 this says that the return address is signed, which code_address undoes anyway. */
               !(opcode == DW_CFA_GNU_window_save && NATIVE_MACHINE == EM_AARCH64)) {
        cursor_fail(code);
    }
}

static bool execute(struct machine *machine, struct cursor code)
{
    for (machine->code = code; machine->code.left && !machine->is_past;) {
        const uint8_t opcode = *machine->code.at++, low_bits = opcode & (uint8_t)~PRIMARY_OPCODE;
        machine->code.left--;
        if ((opcode & PRIMARY_OPCODE) == DW_CFA_advance_loc)
            advance(machine, low_bits);
        else if ((opcode & PRIMARY_OPCODE) == DW_CFA_offset)
            save(machine, low_bits);
        else if ((opcode & PRIMARY_OPCODE) == DW_CFA_restore)
            restore(machine, low_bits);
        else
            execute_extended(machine, opcode);
    }
    return !machine->code.failed;
}

static bool is_saved(int32_t slot)
{
    return slot % 2 == 0;
}

static bool rule_of_row(const struct row *row, struct rule *rule)
{
    const int32_t back = row->slots[REGISTER_RETURN];
    if (row->cfa_register >= REGISTER_COUNT || row->slots[REGISTER_SP] != SLOT_UNMENTIONED ||
        (back == SLOT_UNMENTIONED && CALL_BYTES != 0))
        return false;
    if (back == SLOT_UNDEFINED) {
        rule->kind = RULE_OUTERMOST;
        return true;
    }
    rule->kind = RULE_OFFSETS;
    rule->cfa_register = (uint8_t)row->cfa_register;
    rule->cfa_offset = (int32_t)row->cfa_offset;
    if (is_saved(back))
        rule->return_slot = back;
    else
        rule->return_register = REGISTER_RETURN;
    for (size_t i = 0; i < PRESERVED_COUNT; i++)
        rule->slots[i] =
            is_saved(row->slots[preserved_registers[i]]) ? row->slots[preserved_registers[i]] : 0;
    return true;
}

bool plain_rule_read(const struct frame_section *section, const struct frame_search_table *table,
                     uint64_t address, struct rule *rule)
{
    *rule = (struct rule){.kind = RULE_NONE};
    struct frame_program program;
    if (!frame_entries_search(section, table, address, &program))
        return false;
    if (address - program.start >= program.size)
        return true;
    if (program.return_register != REGISTER_RETURN || program.code_alignment > MOST_ALIGNMENT ||
        program.data_alignment < -MOST_ALIGNMENT || program.data_alignment > MOST_ALIGNMENT)
        return false;

    struct machine machine = {.program = &program, .row.cfa_register = REGISTER_COUNT};
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        machine.row.slots[i] = SLOT_UNMENTIONED;
    machine.initial = machine.row;
    if (!execute(&machine, program.initial) || machine.is_past || machine.remembered_count)
        return false;
    machine.initial = machine.row;
    machine.distance = address - program.start;
    return execute(&machine, program.instructions) && rule_of_row(&machine.row, rule);
}
