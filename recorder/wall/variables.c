#include "recorder/wall/variables.h"

#include "base/sorted.h"
#include "base/text.h"
#include "symbols/debug_file.h"
#include "symbols/demangle.h"
#include "symbols/elf_symbols.h"

#include <inttypes.h>
#include <sys/param.h>

#define MOST_TABLES 64
#define SYMBOLS_PER_READ 256
/* glibc's rwlock. A futex is somewhere inside its lock, so an offset into one would only confuse. */
#define LARGEST_LOCK_BYTES 56

void variables_free(struct variables *variables)
{
    vector_each(table, &variables->tables) {
        vector_free(&table->variables);
        interner_free(&table->names);
    }
    vector_free(&variables->tables);
}

static bool is_writable_data(const struct elf_file *file, const Elf64_Sym *symbol)
{
    return ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_size &&
           symbol->st_shndx < file->sections.count &&
           file->sections.items[symbol->st_shndx].flags & SHF_WRITE;
}

/* Returns whether the file has symbols of that type. */
static bool add_symbols(struct variable_table *table, struct elf_file *file, uint32_t type)
{
    if (!file)
        return false;
    CLEANUP(elf_symbols_close) struct elf_symbols symbols = elf_symbols_open(file, type);
    Elf64_Sym entries[SYMBOLS_PER_READ];
    for (size_t first = 0, count; (count = elf_symbols_read(&symbols, first, entries, COUNT_OF(entries)));
         first += count) {
        for (const Elf64_Sym *symbol = entries; symbol < entries + count; symbol++) {
            const char *name =
                is_writable_data(file, symbol) ? section_data_text(symbols.names, symbol->st_name) : NULL;
            if (name && *name)
                vector_push(&table->variables, (struct variable){symbol->st_value, symbol->st_size,
                                                                 interner_add_text(&table->names, name)});
        }
    }
    return symbols.count;
}

static int compare_variables(const void *left_pointer, const void *right_pointer)
{
    const struct variable *left = left_pointer, *right = right_pointer;
    return left->start != right->start ? ORDER(left->start, right->start) : ORDER(left->name, right->name);
}

static void read_table(struct variable_table *table, struct image *image, const char *root)
{
    CLEANUP(elf_file_release) struct elf_file *file = NULL;
    const int fd = image_fd(image);
    if (fd >= 0)
        error_free(elf_file_from_fd(fd, image->record.path, &file));
    if (!add_symbols(table, file, SHT_SYMTAB)) {
        CLEANUP(elf_file_release)
        struct elf_file *debug =
            debug_file_find(&(struct debug_search){.root = root}, image->record.path, &table->identity, file);
        if (!add_symbols(table, debug, SHT_SYMTAB))
            add_symbols(table, file, SHT_DYNSYM);
    }
    vector_sort(&table->variables, compare_variables);
}

static const struct variable_table *table_of(struct variables *variables, struct image *image, uint32_t pid)
{
    vector_each(table, &variables->tables)
        if (identity_matches(&table->identity, &image->record.identity))
            return table;
    if (variables->tables.count == MOST_TABLES)
        variables_free(variables);
    vector_push(&variables->tables, (struct variable_table){.identity = image->record.identity});
    AUTO_FREE char *root = host_path(variables->host, "/proc/%" PRIu32 "/root", pid);
    read_table(vector_last(&variables->tables), image, root);
    return vector_last(&variables->tables);
}

/* Only executable mappings are known, but an image's data is loaded just above its code. */
static const struct mapping *code_below(const struct address_space *space, uint64_t address)
{
    for (size_t i = sorted_first_above(&space->mappings, start, address); i--;)
        if (space->mappings.items[i].image && space->mappings.items[i].image->record.kind == IMAGE_FILE)
            return &space->mappings.items[i];
    return NULL;
}

/* A mapping covers whole pages, and so can overlap the segments beside its own. Its own is the one of which
 * it holds most. */
static bool link_address(const struct mapping *code, uint64_t address, uint64_t *result)
{
    const struct identity *identity = &code->image->record.identity;
    const uint64_t end_offset = code->offset + (code->end - code->start);
    const struct load_segment *best = NULL;
    uint64_t best_bytes = 0;
    for (const struct load_segment *load = identity->loads; load < identity->loads + identity->load_count;
         load++) {
        const uint64_t from = MAX(load->offset, code->offset),
                       to = MIN(load->offset + load->size, end_offset);
        if (to > from && to - from > best_bytes) {
            best = load;
            best_bytes = to - from;
        }
    }
    if (best)
        *result = address - code->start + code->offset - best->offset + best->address;
    return best;
}

char *variables_name(struct variables *variables, const struct process *process, uint64_t address)
{
    const struct mapping *code = code_below(&process->space, address);
    uint64_t linked;
    if (!code || !link_address(code, address, &linked))
        return NULL;
    const struct variable_table *table = table_of(variables, code->image, process->pid);
    const size_t above = sorted_first_above(&table->variables, start, linked);
    const struct variable *variable = above ? &table->variables.items[above - 1] : NULL;
    if (!variable || linked - variable->start >= variable->size)
        return NULL;
    char *name = demangle(table->names.entries.items[variable->name].bytes, DEMANGLE_NORMAL);
    if (variable->size > LARGEST_LOCK_BYTES && linked != variable->start)
        text_append(&name, "", "+0x%" PRIx64, linked - variable->start);
    return name;
}
