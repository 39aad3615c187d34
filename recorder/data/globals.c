#include "recorder/data/globals.h"

#include "base/sorted.h"
#include "symbols/elf_symbols.h"

#define SYMBOLS_AT_ONCE 256
/* How many symbols that start before an address are tried, where they nest. */
#define MOST_NESTED 8

/* Of aliases, the one that a programmer would write comes last, where a search meets it first. */
static int compare_globals(const void *left_global, const void *right_global)
{
    const struct global *left = left_global, *right = right_global;
    return ORDER(left->start, right->start) ?: ORDER(right->size, left->size) ?: ORDER(strspn(right->name, "_"), strspn(left->name, "_")) ?: strcmp(right->name, left->name);
}

/* False if the file has no such table. */
static bool add_symbols(struct globals *globals, struct elf_file *file, uint32_t type)
{
    struct elf_symbols table = elf_symbols_open(file, type);
    Elf64_Sym entries[SYMBOLS_AT_ONCE];
    for (size_t first = 0, count;
         first < table.count && (count = elf_symbols_read(&table, first, entries, SYMBOLS_AT_ONCE));
         first += count) {
        for (const Elf64_Sym *entry = entries; entry < entries + count; entry++) {
            const bool is_variable = ELF64_ST_TYPE(entry->st_info) == STT_OBJECT && entry->st_size &&
                                     entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS;
            const char *name = is_variable ? section_data_text(table.names, entry->st_name) : NULL;
            if (!name || !*name)
                continue;
            /* A variable that was copied from a library has its version after its name. */
            const uint32_t id = interner_add(&globals->names, name, strcspn(name, "@"));
            vector_push(&globals->symbols, (struct global){entry->st_value, entry->st_size,
                                                           globals->names.entries.items[id].bytes});
        }
    }
    const bool has_table = table.count;
    elf_symbols_close(&table);
    return has_table;
}

void globals_read(struct globals *globals, struct elf_file *file, struct elf_file *debug)
{
    *globals = (struct globals){0};
    for (size_t i = 0; i < file->identity.load_count; i++)
        if (file->executable_loads >> i & 1)
            vector_push(&globals->code, file->identity.loads[i]);
    vector_each(section, &file->sections)
        if (section->size && (section->flags & (SHF_ALLOC | SHF_EXECINSTR | SHF_TLS)) == SHF_ALLOC)
            vector_push(&globals->sections, (struct global){section->address, section->size, ""});
    if (!add_symbols(globals, file, SHT_SYMTAB) && !add_symbols(globals, debug, SHT_SYMTAB))
        add_symbols(globals, file, SHT_DYNSYM);
    vector_sort(&globals->symbols, compare_globals);
    vector_sort(&globals->sections, compare_globals);
}

void globals_free(struct globals *globals)
{
    vector_free(&globals->symbols);
    vector_free(&globals->sections);
    vector_free(&globals->code);
    interner_free(&globals->names);
}

bool globals_bias(const struct globals *globals, uint64_t address, uint64_t offset, uint64_t size,
                  uint64_t *bias)
{
    vector_each(load, &globals->code) {
        if (load->offset < offset + size && offset < load->offset + load->size) {
            *bias = address - offset + load->offset - load->address;
            return true;
        }
    }
    return false;
}

static const struct global *find_in(const global_vector *globals, uint64_t address)
{
    const size_t above = sorted_first_above(globals, start, address);
    for (size_t i = above; i > 0 && above - i < MOST_NESTED; i--)
        if (address - globals->items[i - 1].start < globals->items[i - 1].size)
            return &globals->items[i - 1];
    return NULL;
}

const struct global *globals_find(const struct globals *globals, uint64_t address)
{
    const struct global *section = find_in(&globals->sections, address);
    return section ? find_in(&globals->symbols, address) ?: section : NULL;
}
