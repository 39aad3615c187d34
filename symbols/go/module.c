#include "symbols/go/module.h"

#include "base/buffer.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
/* The linker puts the record near the start of a data section. */
#define MOST_SEARCHED_BYTES (UINT64_C(64) << 20)

/* The words of runtime.moduledata that matter here. A slice takes three: address, length and capacity. */
enum {
    MODULE_TABLE = 0,
    MODULE_NAMES = 1,
    MODULE_UNIT_FILES = 4,
    MODULE_FUNCTIONS = 13,
    MODULE_TEXT = 22,
    MODULE_FUNCTION_DATA_1_18 = 38,
    MODULE_FUNCTION_DATA_1_20 = 40,
    MODULE_WORDS = 41
};

struct data {
    uint64_t address;
    byte_buffer bytes;
};

static size_t word_size(const struct elf_file *file)
{
    return file->is_64_bit ? 8 : 4;
}

static uint64_t word_at(const struct elf_file *file, const uint8_t *words, size_t index)
{
    return elf_file_number(file, words + index * word_size(file), word_size(file));
}

/* In a position-independent file, some linkers leave pointers zero and keep them only in the relocations. */
static void relocate(struct elf_file *file, struct data *data)
{
    const size_t size = word_size(file);
    vector_each(section, &file->sections) {
        AUTO_FREE uint8_t *entries =
            section->type == SHT_RELA && section->flags & SHF_ALLOC ? elf_file_contents(file, section) : NULL;
        for (size_t i = 0; entries && (i + 3) * size <= section->size; i += 3) {
            const uint64_t at = word_at(file, entries, i) - data->address;
            if (at < data->bytes.count && data->bytes.count - at >= size &&
                !word_at(file, data->bytes.items + at, 0))
                memcpy(data->bytes.items + at, entries + (i + 2) * size, size);
        }
    }
}

/* The record is known by its first pointers: one to a table's header, and then those to the parts that the
 * header lists. */
static bool read_module(struct elf_file *file, const uint8_t *record, struct go_module *module)
{
    const uint64_t table = word_at(file, record, MODULE_TABLE), names = word_at(file, record, MODULE_NAMES);
    const size_t header_size = 8 + GO_HEADER_WORDS * word_size(file);
    uint8_t header[8 + GO_HEADER_WORDS * 8];
    if (names - table - header_size >= 64 ||
        word_at(file, record, MODULE_UNIT_FILES) - names - word_at(file, record, MODULE_NAMES + 1) >= 64 ||
        !identity_offset(&file->identity, table, &module->table_offset) ||
        !elf_file_read(file, header, header_size, module->table_offset))
        return false;
    const uint64_t magic = elf_file_number(file, header, 4),
                   functions = word_at(file, header + 8, GO_FUNCTIONS);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || header[7] != word_size(file) ||
        table + functions != word_at(file, record, MODULE_FUNCTIONS))
        return false;
    module->table_size = functions + word_at(file, record, MODULE_FUNCTIONS + 1);
    module->text = word_at(file, record, MODULE_TEXT);
    module->has_start_lines = magic == MAGIC_1_20;
    module->function_data = word_at(
        file, record, module->has_start_lines ? MODULE_FUNCTION_DATA_1_20 : MODULE_FUNCTION_DATA_1_18);
    return module->table_size >= header_size && module->table_size <= GO_TABLE_MOST_BYTES &&
           module->table_size <= file->identity.size;
}

static bool search(struct elf_file *file, struct load_segment part, struct go_module *module)
{
    if (part.size > file->identity.size)
        return false;
    struct data data = {.address = part.address};
    vector_resize(&data.bytes, (size_t)(part.size < MOST_SEARCHED_BYTES ? part.size : MOST_SEARCHED_BYTES));
    bool is_found = false;
    if (elf_file_read(file, data.bytes.items, data.bytes.count, part.offset)) {
        relocate(file, &data);
        const size_t size = word_size(file);
        for (size_t at = 0; !is_found && at + MODULE_WORDS * size <= data.bytes.count; at += size)
            is_found = read_module(file, data.bytes.items + at, module);
    }
    buffer_free(&data.bytes);
    return is_found;
}

bool go_module_find(struct elf_file *file, struct go_module *module)
{
    const struct elf_section *section = elf_file_section(file, ".go.module");
    if (!section)
        section = elf_file_section(file, ".noptrdata");
    if (section)
        return search(file, (struct load_segment){section->offset, section->address, section->size}, module);
    /* Without section headers, the data is the last segment. */
    const struct identity *identity = &file->identity;
    return !file->sections.count && identity->load_count &&
           search(file, identity->loads[identity->load_count - 1], module);
}
