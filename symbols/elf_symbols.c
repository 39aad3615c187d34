#include "symbols/elf_symbols.h"

#include <libelf.h>

#define VERSION_IS_HIDDEN 0x8000

static size_t entry_size(const struct elf_file *file)
{
    return file->is_64_bit ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

static const struct elf_section *find_type(const struct elf_file *file, uint32_t type)
{
    vector_each(section, &file->sections)
        if (section->type == type && section->link < file->sections.count)
            return section;
    return NULL;
}

struct elf_symbols elf_symbols_open(struct elf_file *file, uint32_t type)
{
    const struct elf_section *section = file ? find_type(file, type) : NULL;
    if (!section)
        return (struct elf_symbols){0};
    struct elf_symbols symbols = {.file = file, .entries = section_data_open(file, section)};
    symbols.names = section_data_open(file, &file->sections.items[section->link]);
    symbols.versions = section_data_open(file, type == SHT_DYNSYM ? find_type(file, SHT_GNU_versym) : NULL);
    symbols.count = section_data_span(symbols.entries).left / entry_size(file);
    return symbols;
}

void elf_symbols_close(struct elf_symbols *symbols)
{
    section_data_close(symbols->entries);
    section_data_close(symbols->names);
    section_data_close(symbols->versions);
}

size_t elf_symbols_read(const struct elf_symbols *symbols, size_t first, Elf64_Sym *entries, size_t count)
{
    if (first >= symbols->count)
        return 0;
    const size_t size = entry_size(symbols->file);
    const struct cursor stored = section_data_load(symbols->entries, first * size, count * size);
    count = stored.left / size;
    const Elf_Data from = {
        .d_buf = (void *)stored.at, .d_type = ELF_T_SYM, .d_version = EV_CURRENT, .d_size = count * size};
    Elf_Data to = {.d_buf = entries, .d_version = EV_CURRENT, .d_size = count * size};
    const unsigned order = symbols->file->is_big_endian ? ELFDATA2MSB : ELFDATA2LSB;
    if (!count || !(symbols->file->is_64_bit ? elf64_xlatetom : elf32_xlatetom)(&to, &from, order))
        return 0;
    /* The entries grow in place, so the last is converted first. */
    for (size_t i = count; !symbols->file->is_64_bit && i--;) {
        Elf32_Sym narrow;
        memcpy(&narrow, (const char *)entries + i * size, size);
        entries[i] = (Elf64_Sym){narrow.st_name,  narrow.st_info,  narrow.st_other,
                                 narrow.st_shndx, narrow.st_value, narrow.st_size};
    }
    return count;
}

bool elf_symbols_is_obsolete(const struct elf_symbols *symbols, size_t index)
{
    const struct cursor version = section_data_load(symbols->versions, index * 2, 2);
    return version.left == 2 && elf_file_number(symbols->file, version.at, 2) & VERSION_IS_HIDDEN;
}
