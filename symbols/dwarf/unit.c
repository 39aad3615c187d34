#include "symbols/dwarf/unit.h"

#include <dwarf.h>

/* Ends a loop over siblings, reporting a list that breaks off. */
static bool goes_on(const struct unit *unit, int status)
{
    if (status < 0)
        reader_complain(unit->reader, unit->offset, dwarf_errmsg(-1));
    return status == 0;
}

/* Lambdas, local classes and Rust's methods put functions inside functions and types. */
static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_namespace || tag == DW_TAG_module ||
           tag == DW_TAG_lexical_block || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_enumeration_type;
}

static void find_functions(struct unit *unit, Dwarf_Die *parent, unsigned depth)
{
    Dwarf_Die die;
    for (int status = dwarf_child(parent, &die); goes_on(unit, status);
         status = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram &&
            (dwarf_hasattr(&die, DW_AT_low_pc) || dwarf_hasattr(&die, DW_AT_ranges))) {
            const uint64_t entry = reader_add_ranges(unit->reader, &die, unit->skeleton_base,
                                                     &unit->function_index, (uint32_t)unit->functions.count);
            vector_push(&unit->functions, (struct function){.die = die, .entry = entry});
        }
        if (may_hold_functions(tag) && depth < DIE_MAX_DEPTH && dwarf_haschildren(&die) > 0)
            find_functions(unit, &die, depth + 1);
    }
}

struct unit *unit_open(struct reader *reader, const struct split_search *search, uint64_t offset)
{
    struct unit *unit = memory_new(1, sizeof *unit);
    unit->reader = reader;
    unit->offset = offset;
    Dwarf_Die die;
    if (!reader_unit(reader, offset, true, &die)) {
        reader_complain(reader, offset, "its header is malformed");
        return unit;
    }
    unit->lines = reader_line_table(reader, &die);
    if (dwarf_hasattr(&die, DW_AT_stmt_list) && !line_table_run(unit->lines, reader->sources->lowest_code))
        reader_complain(reader, offset, "its line table is malformed");
    unit->is_skeleton = split_is_skeleton(&die);
    if (unit->is_skeleton && split_unit_open(&unit->split, reader, search, &die)) {
        dwarf_lowpc(&die, &unit->skeleton_base);
        die = unit->split.die;
    }
    find_functions(unit, &die, 0);
    range_index_sort(&unit->function_index);
    return unit;
}

void unit_close(struct unit *unit)
{
    if (!unit)
        return;
    vector_each(function, &unit->functions) {
        vector_free(&function->expansions);
        range_index_free(&function->expansion_index);
    }
    vector_free(&unit->functions);
    range_index_free(&unit->function_index);
    split_unit_close(&unit->split);
    free(unit);
}

static uint32_t add_call(struct unit *unit, struct function *function, Dwarf_Die *die, uint32_t parent)
{
    const uint32_t id = (uint32_t)function->expansions.count;
    uint64_t file = UINT32_MAX, line = 0;
    die_number(die, DW_AT_call_file, &file);
    die_number(die, DW_AT_call_line, &line);
    vector_push(&function->expansions,
                (struct expansion){*die, parent, NO_ID, {(uint32_t)file, (uint32_t)line}});
    reader_add_ranges(unit->reader, die, unit->skeleton_base, &function->expansion_index, id);
    return id;
}

static void find_calls(struct unit *unit, struct function *function, Dwarf_Die *parent, uint32_t expansion,
                       unsigned depth)
{
    Dwarf_Die die;
    for (int status = dwarf_child(parent, &die); goes_on(unit, status);
         status = dwarf_siblingof(&die, &die)) {
        const int tag = dwarf_tag(&die);
        if (depth == DIE_MAX_DEPTH)
            reader_complain(unit->reader, unit->offset, "it is nested too deeply");
        else if (tag == DW_TAG_inlined_subroutine)
            find_calls(unit, function, &die, add_call(unit, function, &die, expansion), depth + 1);
        else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
            find_calls(unit, function, &die, expansion, depth + 1);
    }
}

struct function *unit_function(struct unit *unit, uint64_t address)
{
    const uint32_t id = range_index_find(&unit->function_index, address);
    if (id == NO_ID)
        return NULL;
    struct function *function = &unit->functions.items[id];
    if (!function->expansions.count) {
        vector_push(&function->expansions,
                    (struct expansion){.die = function->die, .parent = NO_ID, .origin = NO_ID});
        find_calls(unit, function, &function->die, 0, 0);
        range_index_sort(&function->expansion_index);
    }
    return function;
}
