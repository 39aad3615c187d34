#include "symbols/dwarf/reader.h"

#include <dwarf.h>
#include <inttypes.h>

/* An upper bound on the bytes that libdw reads for one entry of a range list. */
#define RANGE_STEP_BYTES 512

static struct dwarf_handle open_whole(const struct dwarf_file *file)
{
    const struct dwarf_view view = dwarf_file_view(file);
    return dwarf_handle_open(file, &view);
}

struct reader *reader_new(const struct dwarf_sources *sources)
{
    struct reader *reader = memory_new(1, sizeof *reader);
    reader->sources = sources;
    reader->main = open_whole(sources->main);
    if (sources->shared) {
        /* A dwz file may have nothing but strings, and libdw wants a unit section in every file. */
        struct dwarf_view view = dwarf_file_view(sources->shared);
        if (!view.sections[DWARF_INFO].left)
            view.sections[DWARF_INFO] = cursor_over("", 1);
        reader->shared = dwarf_handle_open(sources->shared, &view);
    }
    if (reader->main.dwarf && reader->shared.dwarf)
        dwarf_setalt(reader->main.dwarf, reader->shared.dwarf);
    return reader;
}

void reader_free(struct reader *reader)
{
    vector_each(table, &reader->line_tables)
        line_table_close(*table);
    vector_free(&reader->line_tables);
    id_map_free(&reader->table_by_offset);
    id_map_free(&reader->entered);
    interner_free(&reader->texts);
    dwarf_handle_close(&reader->main);
    dwarf_handle_close(&reader->shared);
    free(reader);
}

/* NULL for a split unit, which is loaded whole when it is opened. */
static struct dwarf_file *file_of(const struct reader *reader, const Dwarf_Die *die)
{
    const Dwarf *dwarf = dwarf_cu_getdwarf(die->cu);
    if (dwarf == reader->main.dwarf)
        return reader->sources->main;
    return dwarf == reader->shared.dwarf ? reader->sources->shared : NULL;
}

bool reader_is_split(const struct reader *reader, const Dwarf_Die *die)
{
    return !file_of(reader, die);
}

bool die_number(Dwarf_Die *die, unsigned name, uint64_t *number)
{
    Dwarf_Attribute attribute;
    return dwarf_formudata(dwarf_attr(die, name, &attribute), number) == 0;
}

/* Loads the tables of strings, addresses and range lists that the DIE's unit refers to by index. */
static void enter_unit(struct reader *reader, Dwarf_Die *die)
{
    static const struct {
        unsigned base;
        enum dwarf_section section;
        unsigned header_rest; /* between the table's length and its base */
    } tables[] = {{DW_AT_str_offsets_base, DWARF_STR_OFFSETS, 4},
                  {DW_AT_addr_base, DWARF_ADDR, 4},
                  {DW_AT_rnglists_base, DWARF_RNGLISTS, 8}};
    struct dwarf_file *file = file_of(reader, die);
    const size_t known = reader->entered.count;
    Dwarf_Die unit;
    uint8_t unit_offset_size;
    if (!file || id_map_intern(&reader->entered, (uintptr_t)die->cu, known) != known ||
        !dwarf_diecu(die, &unit, NULL, &unit_offset_size))
        return;
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        uint64_t base;
        size_t offset_size;
        if (die_number(&unit, tables[i].base, &base))
            dwarf_file_load_table(file, tables[i].section,
                                  base - tables[i].header_rest - (unit_offset_size == 8 ? 12 : 4),
                                  &offset_size);
    }
    /* Before DWARF 5 this table has no lengths. */
    if (dwarf_hasattr(&unit, DW_AT_GNU_addr_base))
        section_data_load(file->sections[DWARF_ADDR], 0, UINT64_MAX);
}

bool reader_unit(struct reader *reader, uint64_t offset, bool whole, Dwarf_Die *unit)
{
    if (!dwarf_file_load_unit(reader->sources->main, offset, whole) ||
        !dwarf_handle_unit(&reader->main, offset, unit) || dwarf_tag(unit) == DW_TAG_invalid)
        return false;
    enter_unit(reader, unit);
    return true;
}

const char *reader_text(struct reader *reader, Dwarf_Die *die, unsigned name)
{
    Dwarf_Attribute attribute;
    const char *text = dwarf_formstring(dwarf_attr(die, name, &attribute));
    if (!text)
        return NULL;
    const struct dwarf_file *files[] = {reader->sources->main, reader->sources->shared,
                                        reader->sources->package};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        for (enum dwarf_section section = DWARF_STR; files[i] && section <= DWARF_LINE_STR; section++) {
            const struct cursor span = section_data_span(files[i]->sections[section]);
            const uintptr_t offset = (uintptr_t)text - (uintptr_t)span.at;
            if (offset < span.left)
                return section_data_text(files[i]->sections[section], offset);
        }
    }
    return text;
}

/* Loads the unit that a reference leads to, if that can be another than its own. */
static bool load_target(struct reader *reader, Dwarf_Die *die, const Dwarf_Attribute *reference)
{
    if (reference->form == DW_FORM_ref_sig8 || reference->form == DW_FORM_ref_sup4 ||
        reference->form == DW_FORM_ref_sup8)
        return false;
    if (reference->form != DW_FORM_ref_addr && reference->form != DW_FORM_GNU_ref_alt)
        return true;
    struct dwarf_file *own = file_of(reader, die);
    if (!own)
        return true;
    Dwarf_Half version;
    uint8_t address_size, offset_size;
    dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, &address_size, &offset_size);
    const bool is_shared = reference->form == DW_FORM_GNU_ref_alt;
    struct cursor value = section_data_span(own->sections[DWARF_INFO]);
    cursor_bytes(&value, (uint64_t)(reference->valp - value.at));
    const uint64_t offset =
        dwarf_file_number(own, &value, version == 2 && !is_shared ? address_size : offset_size);
    struct dwarf_file *file = is_shared ? reader->sources->shared : own;
    return file && dwarf_file_load_unit(file, offset, true);
}

bool reader_follow(struct reader *reader, Dwarf_Die *die, unsigned name, Dwarf_Die *target)
{
    Dwarf_Attribute reference;
    Dwarf_Die found;
    if (!dwarf_attr(die, name, &reference) || !load_target(reader, die, &reference) ||
        !dwarf_formref_die(&reference, &found))
        return false;
    if (found.cu != die->cu)
        enter_unit(reader, &found);
    *target = found;
    return true;
}

/* The section of the DIE's range list, if it must be loaded as the list is read. */
static struct section_data *find_range_list(struct reader *reader, Dwarf_Die *die, uint64_t *offset)
{
    const struct dwarf_file *file = file_of(reader, die);
    Dwarf_Attribute attribute;
    Dwarf_Half version;
    if (!file || !dwarf_attr(die, DW_AT_ranges, &attribute) || attribute.form == DW_FORM_rnglistx ||
        dwarf_formudata(&attribute, offset) != 0)
        return NULL;
    dwarf_cu_info(die->cu, &version, NULL, NULL, NULL, NULL, NULL, NULL);
    return file->sections[version >= 5 ? DWARF_RNGLISTS : DWARF_RANGES];
}

uint64_t reader_add_ranges(struct reader *reader, Dwarf_Die *die, uint64_t skeleton_base,
                           struct range_index *index, uint32_t id)
{
    uint64_t offset = 0, first = 0;
    struct section_data *list = find_range_list(reader, die, &offset);
    const bool may_be_relative = skeleton_base && dwarf_hasattr(die, DW_AT_ranges);
    Dwarf_Addr base = 0, start, end;
    for (ptrdiff_t next = 0;; offset = (uint64_t)next) {
        section_data_load(list, offset, RANGE_STEP_BYTES);
        next = dwarf_ranges(die, next, &base, &start, &end);
        if (next <= 0)
            return first;
        /* libdw does not know of the skeleton, and so counts from 0 until the list sets a base. */
        const uint64_t shift = may_be_relative && !base ? skeleton_base : 0;
        if (start + shift < reader->sources->lowest_code || start >= end)
            continue;
        range_index_add(index, start + shift, end + shift, id);
        first = first ? first : start + shift;
    }
}

struct line_table *reader_line_table(struct reader *reader, Dwarf_Die *die)
{
    struct dwarf_file *file = file_of(reader, die);
    Dwarf_Die unit;
    uint64_t offset;
    if (!file || !dwarf_diecu(die, &unit, NULL, NULL) || !die_number(&unit, DW_AT_stmt_list, &offset))
        return NULL;
    const uint64_t key = offset << 1 | (file == reader->sources->shared);
    const uint32_t id = id_map_intern(&reader->table_by_offset, key, reader->line_tables.count);
    if (id == reader->line_tables.count)
        vector_push(&reader->line_tables,
                    line_table_open(file, offset, reader_text(reader, &unit, DW_AT_comp_dir)));
    return reader->line_tables.items[id];
}

void reader_complain(const struct reader *reader, uint64_t offset, const char *reason)
{
    if (dwarf_file_is_intact(reader->sources->main))
        problems_add(reader->sources->problems,
                     "cannot read the DWARF unit at 0x%" PRIx64
                     " of %s (%s), so its lines or inlined functions "
                     "are missing. Rebuild it with -g, or reinstall its debug package",
                     offset, reader->sources->main->elf->path, reason);
}
