#include "symbols/frame_entries.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "symbols/section_data.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <endian.h>

#define MOST_REGISTER 255
#define MOST_REMEMBERED 64
/* The version of .eh_frame_hdr, and the encodings that linkers use for its pointer, its count and its rows.
 */
#define USUAL_TABLE_FORMAT                                                                                   \
    (1U | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8 | DW_EH_PE_udata4 << 16 |                                  \
     (DW_EH_PE_datarel | DW_EH_PE_sdata4) << 24)
#define TABLE_ROW_BYTES 8

/* What an FDE's CIE says of its layout. */
struct layout {
    Dwarf_Off cie_offset;
    uint8_t encoding;
    bool has_augmentation;
    Dwarf_CIE cie; /* all zero if it cannot be read */
};

struct entry {
    Dwarf_Off offset;
    uint64_t start, size; /* 0 for a CIE */
    struct cursor instructions;
};

struct scan {
    const struct frame_section *section;
    Dwarf_Off next;
    struct layout layout;
};

static uint64_t read_encoded(struct cursor *cursor, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_uleb128:
    case DW_EH_PE_sleb128:
        return cursor_varint(cursor);
    case DW_EH_PE_udata2:
    case DW_EH_PE_sdata2:
        return cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)(int64_t)(int32_t)cursor_u32(cursor);
    default:
        return cursor_u64(cursor);
    }
}

static int read_raw(const struct frame_section *section, Dwarf_Off offset, Dwarf_Off *next,
                    Dwarf_CFI_Entry *raw)
{
    return dwarf_next_cfi(section->elf_ident, section->data, section->is_eh_frame, offset, next, raw);
}

static struct layout read_layout(const struct frame_section *section, Dwarf_Off cie_offset)
{
    const uint8_t pointer = section->elf_ident[EI_CLASS] == ELFCLASS32 ? DW_EH_PE_udata4 : DW_EH_PE_absptr;
    struct layout layout = {.cie_offset = cie_offset, .encoding = pointer};
    Dwarf_CFI_Entry raw;
    Dwarf_Off next;
    if (cie_offset >= section->data->d_size || read_raw(section, cie_offset, &next, &raw) ||
        !dwarf_cfi_cie_p(&raw))
        return layout;
    layout.cie = raw.cie;
    layout.has_augmentation = raw.cie.augmentation[0] == 'z';
    struct cursor data = cursor_over(raw.cie.augmentation_data, raw.cie.augmentation_data_size);
    for (const char *letter = raw.cie.augmentation; *letter && data.left; letter++) {
        if (*letter == 'R')
            layout.encoding = cursor_u8(&data);
        else if (*letter == 'L')
            cursor_u8(&data);
        else if (*letter == 'P')
            read_encoded(&data, cursor_u8(&data));
    }
    return layout;
}

static struct cursor cursor_between(const uint8_t *start, const uint8_t *end)
{
    return cursor_over(start, end > start ? (size_t)(end - start) : 0);
}

static void read_fde(struct scan *scan, const Dwarf_FDE *fde, struct entry *entry)
{
    const struct frame_section *section = scan->section;
    if (fde->CIE_pointer != scan->layout.cie_offset)
        scan->layout = read_layout(section, fde->CIE_pointer);
    entry->instructions = cursor_between(fde->start, fde->end);
    entry->start = read_encoded(&entry->instructions, scan->layout.encoding);
    if ((scan->layout.encoding & 0x70) == DW_EH_PE_pcrel)
        entry->start += section->address + (uint64_t)(fde->start - (const uint8_t *)section->data->d_buf);
    entry->size = read_encoded(&entry->instructions, scan->layout.encoding);
    if (scan->layout.has_augmentation)
        cursor_blob(&entry->instructions);
}

/* An entry that libdw cannot parse comes out empty. */
static bool scan_next(struct scan *scan, struct entry *entry)
{
    *entry = (struct entry){.offset = scan->next};
    if (!scan->section->data || scan->next >= scan->section->data->d_size)
        return false;
    Dwarf_CFI_Entry raw;
    const int result = read_raw(scan->section, entry->offset, &scan->next, &raw);
    if (result == 0 && dwarf_cfi_cie_p(&raw))
        entry->instructions = cursor_between(raw.cie.initial_instructions, raw.cie.initial_instructions_end);
    else if (result == 0)
        read_fde(scan, &raw.fde, entry);
    return result <= 0 && scan->next > entry->offset;
}

static struct scan scan_start(const struct frame_section *section)
{
    return (struct scan){.section = section, .layout.cie_offset = UINT64_MAX};
}

/* r is a register, n a LEB128 number, b a block, a an address, and a digit that many bytes. */
static const char *const operands[] = {
    [DW_CFA_set_loc] = "a",
    [DW_CFA_advance_loc1] = "1",
    [DW_CFA_advance_loc2] = "2",
    [DW_CFA_advance_loc4] = "4",
    [DW_CFA_offset_extended] = "rn",
    [DW_CFA_restore_extended] = "r",
    [DW_CFA_undefined] = "r",
    [DW_CFA_same_value] = "r",
    [DW_CFA_register] = "rr",
    [DW_CFA_def_cfa] = "rn",
    [DW_CFA_def_cfa_register] = "r",
    [DW_CFA_def_cfa_offset] = "n",
    [DW_CFA_def_cfa_expression] = "b",
    [DW_CFA_expression] = "rb",
    [DW_CFA_offset_extended_sf] = "rn",
    [DW_CFA_def_cfa_sf] = "rn",
    [DW_CFA_def_cfa_offset_sf] = "n",
    [DW_CFA_val_offset] = "rn",
    [DW_CFA_val_offset_sf] = "rn",
    [DW_CFA_val_expression] = "rb",
    [DW_CFA_MIPS_advance_loc8] = "8",
    [DW_CFA_GNU_args_size] = "n",
    [DW_CFA_GNU_negative_offset_extended] = "rn",
};

static bool skip_operands(struct cursor *cursor, const char *kinds, uint8_t encoding)
{
    for (; kinds && *kinds; kinds++) {
        if (*kinds == 'r')
            cursor_bounded(cursor, MOST_REGISTER);
        else if (*kinds == 'n')
            cursor_varint(cursor);
        else if (*kinds == 'b')
            cursor_blob(cursor);
        else if (*kinds == 'a')
            read_encoded(cursor, encoding);
        else
            cursor_bytes(cursor, (uint64_t)(*kinds - '0'));
    }
    return !cursor->failed;
}

static bool instructions_are_modest(struct cursor cursor, uint8_t encoding)
{
    int remembered = 0;
    while (cursor.left) {
        const uint8_t opcode = cursor_u8(&cursor);
        remembered += (opcode == DW_CFA_remember_state) - (opcode == DW_CFA_restore_state);
        if ((opcode & 0xc0) == DW_CFA_offset)
            cursor_varint(&cursor);
        else if (opcode < COUNT_OF(operands) && !skip_operands(&cursor, operands[opcode], encoding))
            return false;
        if (remembered > MOST_REMEMBERED)
            return false;
    }
    return true;
}

bool frame_entries_are_modest(const struct frame_section *section)
{
    struct scan scan = scan_start(section);
    for (struct entry entry; scan_next(&scan, &entry);)
        if (!instructions_are_modest(entry.instructions, scan.layout.encoding))
            return false;
    return true;
}

int64_t frame_entries_distance(const uint8_t header[8])
{
    struct cursor in = cursor_over(header, 8);
    const bool is_usual = (cursor_u32(&in) & 0xffff) == (1 | (DW_EH_PE_pcrel | DW_EH_PE_sdata4) << 8);
    return is_usual ? 4 + (int64_t)(int32_t)cursor_u32(&in) : 0;
}

/* A row has the start of a function and the place of its FDE. */
static uint64_t table_address(const struct frame_search_table *table, const uint8_t *rows, size_t row,
                              size_t column)
{
    int32_t distance;
    memcpy(&distance, rows + row * TABLE_ROW_BYTES + column * sizeof distance, sizeof distance);
    return table->address + (uint64_t)(int64_t)(int32_t)le32toh((uint32_t)distance);
}

static bool read_program(const struct frame_section *section, Dwarf_Off offset, struct frame_program *program)
{
    struct scan scan = scan_start(section);
    scan.next = offset;
    struct entry entry;
    const Dwarf_CIE *cie = &scan.layout.cie;
    if (!scan_next(&scan, &entry) || !cie->augmentation || entry.instructions.failed ||
        cie->augmentation[strspn(cie->augmentation, "zPLRB")] ||
        scan.layout.encoding != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
        return false;
    *program =
        (struct frame_program){entry.start,
                               entry.size,
                               cursor_between(cie->initial_instructions, cie->initial_instructions_end),
                               entry.instructions,
                               cie->code_alignment_factor,
                               cie->return_address_register,
                               cie->data_alignment_factor};
    return true;
}

bool frame_entries_search(const struct frame_section *section, const struct frame_search_table *table,
                          uint64_t address, struct frame_program *program)
{
    struct cursor in = table->bytes;
    const uint32_t format = cursor_u32(&in);
    cursor_u32(&in); /* where .eh_frame is */
    const uint32_t count = cursor_u32(&in);
    const uint8_t *rows = cursor_bytes(&in, (uint64_t)count * TABLE_ROW_BYTES);
    if (!rows || !count || format != USUAL_TABLE_FORMAT)
        return false;
    *program = (struct frame_program){0};
    if (address < table_address(table, rows, 0, 0))
        return true;
    size_t row = 0;
    for (size_t left = count; left > 1; left -= left / 2) {
        /* The table is seldom in the CPU's caches, so all rows that the step after next may read are fetched
         * now. */
        for (size_t eighth = 1; eighth < 8; eighth += 2)
            __builtin_prefetch(rows + (row + left / 8 * eighth) * TABLE_ROW_BYTES);
        row += table_address(table, rows, row + left / 2, 0) <= address ? left / 2 : 0;
    }
    return read_program(section, table_address(table, rows, row, 1) - section->address, program);
}

void frame_entries_join(const struct frame_section *section)
{
    if (!section->data)
        return;
    uint8_t *const bytes = section->data->d_buf, *previous = NULL;
    for (struct cursor in = cursor_over(bytes, section->data->d_size); in.left > 4;) {
        uint8_t *const entry = bytes + (section->data->d_size - in.left);
        const uint32_t length = cursor_u32(&in);
        if (length) {
            previous = entry;
            cursor_bytes(&in, length);
        } else if (previous) {
            const size_t joined = (size_t)(entry - previous);
            for (unsigned i = 0; i < 4; i++)
                previous[i] = (uint8_t)(joined >> 8 * i);
        }
    }
}

void frame_entries_index(const struct frame_section *section, struct range_index *index)
{
    struct scan scan = scan_start(section);
    /* The linker leaves the entries of functions that it discarded at address 0. */
    for (struct entry entry; scan_next(&scan, &entry);)
        if (entry.start)
            range_index_add(index, entry.start, entry.start + entry.size, (uint32_t)entry.offset);
    range_index_sort(index);
}

static void index_section(struct elf_file *file, const struct elf_section *section, bool is_eh_frame,
                          struct range_index *index)
{
    struct section_data *data = section_data_open(file, section);
    const size_t size = section_data_span(data).left;
    const struct cursor contents =
        size <= FRAME_SECTION_MOST_BYTES ? section_data_load(data, 0, size) : (struct cursor){0};
    if (contents.left) {
        AUTO_FREE void *copy = memory_copy(contents.at, contents.left);
        const unsigned char ident[EI_NIDENT] = {
            [EI_CLASS] = file->is_64_bit ? ELFCLASS64 : ELFCLASS32, [EI_DATA] = ELFDATA2LSB};
        const struct frame_section frames = {ident, &(Elf_Data){.d_buf = copy, .d_size = contents.left},
                                             section->address, is_eh_frame};
        if (is_eh_frame && file->sections.count)
            frame_entries_join(&frames);
        frame_entries_index(&frames, index);
    }
    section_data_close(data);
}

/* Without section headers, .eh_frame is found through its index, and ends with a zero word. */
static void index_unlisted_entries(struct elf_file *file, struct range_index *index)
{
    uint8_t header[8];
    struct elf_section section = {.name = "", .type = SHT_PROGBITS};
    if (!file->frame_index_offset || !elf_file_read(file, header, sizeof header, file->frame_index_offset) ||
        !frame_entries_distance(header))
        return;
    section.offset = file->frame_index_offset + (uint64_t)frame_entries_distance(header);
    section.size = file->identity.size - section.offset;
    if (section.offset < file->identity.size &&
        identity_address(&file->identity, section.offset, &section.address))
        index_section(file, &section, true, index);
}

void frame_entries_index_file(struct elf_file *file, struct range_index *index)
{
    if (!file || file->is_big_endian)
        return;
    if (!file->sections.count)
        index_unlisted_entries(file, index);
    index_section(file, elf_file_section(file, ".eh_frame"), true, index);
    index_section(file, elf_file_section(file, ".debug_frame"), false, index);
}
