#include "symbols/vdso.h"

#include "base/cursor.h"
#include "base/id_map.h"

/* Version 1, then the encodings that every linker uses: the table is of 32-bit offsets from its header. */
#define FRAME_TABLE_HEADER 0x3b031b01U
#define ENDBR64 0xfa1e0ff3U
#define JMP_REL8 0xeb
#define JMP_REL32 0xe9

static struct cursor bytes_at(const struct elf_file *image, uint64_t address)
{
    uint64_t offset = 0;
    struct cursor bytes = cursor_over(image->bytes, (size_t)image->identity.size);
    if (!identity_offset(&image->identity, address, &offset))
        cursor_fail(&bytes);
    cursor_bytes(&bytes, offset);
    return bytes;
}

static uint64_t read_distance(struct cursor *bytes)
{
    return (uint64_t)(int32_t)cursor_u32(bytes);
}

/* The extents of all functions, from the unwinding tables. */
static void list_functions(const struct elf_file *image, symbol_vector *functions)
{
    const struct elf_section *section = elf_file_section(image, ".eh_frame_hdr");
    if (!section)
        return;
    struct cursor table = bytes_at(image, section->address);
    if (cursor_u32(&table) != FRAME_TABLE_HEADER)
        return;
    cursor_u32(&table);
    for (uint32_t left = cursor_u32(&table); left && !table.failed; left--) {
        const uint64_t start = section->address + read_distance(&table);
        struct cursor entry = bytes_at(image, section->address + read_distance(&table));
        cursor_bytes(&entry, 12); /* its length, its CIE and the start again */
        vector_push(functions, (struct symbol){.start = start, .size = cursor_u32(&entry)});
    }
}

/* Where the function's first instruction jumps to, or 0. */
static uint64_t jump_target(const struct elf_file *image, uint64_t address)
{
    struct cursor code = bytes_at(image, address);
    if (cursor_u32(&code) == ENDBR64)
        address += 4;
    code = bytes_at(image, address);
    const uint8_t opcode = cursor_u8(&code);
    if (opcode == JMP_REL8)
        return address + 2 + (uint64_t)(int8_t)cursor_u8(&code);
    return opcode == JMP_REL32 ? address + 5 + read_distance(&code) : 0;
}

void vdso_name_jump_targets(struct elf_file *image, struct function_namer namer, symbol_vector *symbols)
{
    symbol_vector functions = {0};
    if (image->machine == EM_X86_64)
        list_functions(image, &functions);
    struct id_map caller_by_target = {0};
    const uint32_t several = NO_ID - 1;
    for (uint32_t i = 0; i < functions.count; i++) {
        struct symbol *function = &functions.items[i];
        function->name = namer.name_at(namer.context, function->start);
        const uint64_t target = function->name ? jump_target(image, function->start) : 0;
        if (target && id_map_intern(&caller_by_target, target, i) != i)
            id_map_put(&caller_by_target, target, several);
    }
    vector_each(function, &functions) {
        const uint32_t caller = id_map_get(&caller_by_target, function->start);
        if (!function->name && caller < several)
            vector_push(symbols, (struct symbol){functions.items[caller].name, function->start,
                                                 function->size, .thumb = false});
    }
    id_map_free(&caller_by_target);
    vector_free(&functions);
}
