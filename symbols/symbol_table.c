#include "symbols/symbol_table.h"

#include "symbols/elf_symbols.h"
#include "symbols/mini_debug_info.h"
#include "symbols/plt.h"
#include "symbols/range_index.h"
#include "symbols/vdso.h"

#include <pthread.h>

#define READ_BATCH 2048

enum symtab_kind {
    SYMTAB_FULL,
    SYMTAB_DYNAMIC,
    SYMTAB_MINI,
    SYMTAB_COUNT
};

/* In the order of search. */
enum layer {
    LAYER_SIZED,
    LAYER_ADDED,
    LAYER_LABELS,
    LAYER_DEDUCED,
    LAYER_COUNT
};

struct entry {
    const char *name; /* NULL until it is first needed */
    uint32_t name_offset, source_file;
    uint8_t symtab; /* SYMTAB_COUNT for one that came with its name */
    uint8_t type;
    bool is_global : 1, is_thumb : 1, has_obsolete_version : 1;
};

struct symbol_table {
    struct elf_file *image, *mini;
    struct elf_symbols symtabs[SYMTAB_COUNT];
    VECTOR(struct entry) entries;
    struct range_index layers[LAYER_COUNT];
    bool has_deduced;
    struct interner texts;
    pthread_mutex_t alias_lock;
};

/* The entry's name, including any @VERSION. NULL if it cannot be read, or is empty. */
static const char *entry_name(struct symbol_table *table, struct entry *entry)
{
    if (!entry->name)
        entry->name = section_data_text(table->symtabs[entry->symtab].names, entry->name_offset);
    return entry->name && *entry->name ? entry->name : NULL;
}

static const char *plain_name(struct symbol_table *table, const struct entry *entry)
{
    const char *version = entry->symtab < SYMTAB_COUNT ? strchr(entry->name, '@') : NULL;
    if (!version)
        return entry->name;
    const uint32_t id = interner_add(&table->texts, entry->name, (size_t)(version - entry->name));
    return table->texts.entries.items[id].bytes;
}

/* One ELF symbol table being read. */
struct reading {
    struct symbol_table *table;
    enum symtab_kind symtab;
    struct range_index code;    /* the sections that hold functions */
    struct range_index *labels; /* gets the symbols without a size, each up to its section's end */
    uint32_t
        source_file; /* the index of the last STT_FILE symbol, which the static ones of that file follow */
};

static void read_symbol(struct reading *reading, const Elf64_Sym *symbol, size_t index)
{
    struct symbol_table *table = reading->table;
    const struct elf_symbols *symbols = &table->symtabs[reading->symtab];
    const uint8_t type = ELF64_ST_TYPE(symbol->st_info);
    /* Symbols that the linker has made local follow an STT_FILE symbol without a name. */
    if (type == STT_FILE)
        reading->source_file = symbol->st_name ? (uint32_t)index : 0;
    const bool is_global = ELF64_ST_BIND(symbol->st_info) != STB_LOCAL;
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) || symbol->st_shndx == SHN_UNDEF ||
        symbol->st_shndx == SHN_ABS || (!symbol->st_size && reading->symtab != SYMTAB_FULL))
        return;
    const bool is_thumb = symbols->file->machine == EM_ARM && type != STT_NOTYPE && symbol->st_value & 1;
    const uint64_t start = symbol->st_value - is_thumb;
    const struct range *section = range_index_next(&reading->code, start, NULL);
    if (!section)
        return;
    const bool fits = symbol->st_size && symbol->st_size < section->end - start;
    range_index_add(symbol->st_size ? &table->layers[LAYER_SIZED] : reading->labels, start,
                    fits ? start + symbol->st_size : section->end, (uint32_t)table->entries.count);
    vector_push(&table->entries,
                (struct entry){.name_offset = symbol->st_name,
                               .symtab = (uint8_t)reading->symtab,
                               .type = type,
                               .source_file = is_global || ELF64_ST_VISIBILITY(symbol->st_other)
                                                  ? 0
                                                  : reading->source_file,
                               .is_global = is_global,
                               .is_thumb = is_thumb,
                               .has_obsolete_version = elf_symbols_is_obsolete(symbols, index)});
}

static void read_symtab(struct symbol_table *table, enum symtab_kind symtab, struct range_index *labels)
{
    const struct elf_symbols *symbols = &table->symtabs[symtab];
    if (!symbols->count)
        return;
    struct reading reading = {.table = table, .symtab = symtab, .labels = labels};
    vector_each(section, &symbols->file->sections)
        if (section->flags & SHF_EXECINSTR && !plt_is_section(symbols->file, section))
            range_index_add(&reading.code, section->address, section->address + section->size, 0);
    range_index_sort(&reading.code);

    AUTO_FREE Elf64_Sym *batch = memory_resize(NULL, READ_BATCH, sizeof *batch);
    for (size_t first = 0, count; (count = elf_symbols_read(symbols, first, batch, READ_BATCH));
         first += count)
        for (size_t i = 0; i < count; i++)
            read_symbol(&reading, &batch[i], first + i);
    range_index_free(&reading.code);
}

/* $x, $t and $d mark kinds of bytes on ARM and RISC-V; .L and .annobin are the compiler's own. */
static bool is_marker(struct symbol_table *table, struct entry *entry)
{
    if (entry->type != STT_NOTYPE)
        return false;
    const char *name = entry_name(table, entry);
    return !name || *name == '$' || *name == '.';
}

static void cut_at_next(struct range *label, const struct range_index *index)
{
    const size_t next = range_index_above(index, label->start);
    if (next < index->ranges.count && index->ranges.items[next].start < label->end)
        label->end = index->ranges.items[next].start;
}

static void size_labels(struct symbol_table *table, const struct range_index *candidates)
{
    const struct range_index *sized = &table->layers[LAYER_SIZED];
    struct range_index *labels = &table->layers[LAYER_LABELS];
    vector_each(label, &candidates->ranges)
        if (!range_index_next(sized, label->start, NULL) &&
            !is_marker(table, &table->entries.items[label->id]))
            range_index_add(labels, label->start, label->end, label->id);
    range_index_sort(labels);
    vector_each(label, &labels->ranges) {
        cut_at_next(label, sized);
        cut_at_next(label, labels);
    }
    range_index_sort(labels);
}

static struct symbol_table *table_new(void)
{
    struct symbol_table *table = memory_new(1, sizeof *table);
    pthread_mutex_init(&table->alias_lock, NULL);
    return table;
}

struct symbol_table *symbol_table_read(struct elf_file *image, struct elf_file *debug,
                                       struct problems *problems)
{
    struct symbol_table *table = table_new();
    table->image = image;
    const bool debug_has_table = debug && elf_file_section(debug, ".symtab");
    table->symtabs[SYMTAB_FULL] = elf_symbols_open(debug_has_table ? debug : image, SHT_SYMTAB);
    table->symtabs[SYMTAB_DYNAMIC] = elf_symbols_open(image, SHT_DYNSYM);
    if (image && !table->symtabs[SYMTAB_FULL].count) {
        table->mini = mini_debug_info_open(image, problems);
        table->symtabs[SYMTAB_MINI] = elf_symbols_open(table->mini, SHT_SYMTAB);
    }
    struct range_index labels = {0};
    for (enum symtab_kind symtab = 0; symtab < SYMTAB_COUNT; symtab++)
        read_symtab(table, symtab, &labels);
    range_index_sort(&table->layers[LAYER_SIZED]);
    size_labels(table, &labels);
    range_index_free(&labels);
    return table;
}

static void add_named(struct symbol_table *table, enum layer layer, const symbol_vector *symbols)
{
    vector_each(symbol, symbols) {
        range_index_add(&table->layers[layer], symbol->start, symbol->start + symbol->size,
                        (uint32_t)table->entries.count);
        vector_push(&table->entries, (struct entry){.name = symbol->name,
                                                    .symtab = SYMTAB_COUNT,
                                                    .is_thumb = symbol->thumb,
                                                    .source_file = symbol->source_file});
    }
    range_index_sort(&table->layers[layer]);
}

struct symbol_table *symbol_table_from_list(const symbol_vector *symbols)
{
    struct symbol_table *table = table_new();
    add_named(table, LAYER_SIZED, symbols);
    return table;
}

void symbol_table_add(struct symbol_table *table, const symbol_vector *symbols)
{
    add_named(table, LAYER_ADDED, symbols);
}

void symbol_table_free(struct symbol_table *table)
{
    if (!table)
        return;
    for (enum symtab_kind symtab = 0; symtab < SYMTAB_COUNT; symtab++)
        elf_symbols_close(&table->symtabs[symtab]);
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++)
        range_index_free(&table->layers[layer]);
    elf_file_close(table->mini);
    vector_free(&table->entries);
    interner_free(&table->texts);
    free(table);
}

/* name@VERSION is kept for old programs; name@@VERSION is the one in use. */
static bool is_obsolete(const struct entry *entry)
{
    const char *version = strchr(entry->name, '@');
    return entry->has_obsolete_version || (version && version[1] != '@');
}

/* Negative if left is the better name for the code that both have. */
static int compare_aliases(const struct entry *left, const struct entry *right, const char *known_name)
{
    int order = ORDER(right->is_global, left->is_global);
    if (!order)
        order = ORDER(right->type, left->type); /* an indirect function, then its resolver, then a label */
    if (!order)
        order = ORDER(is_obsolete(left), is_obsolete(right));
    if (!order)
        order = ORDER(strspn(left->name, "_"), strspn(right->name, "_"));
    if (!order && known_name)
        order = ORDER(strcmp(left->name, known_name) != 0, strcmp(right->name, known_name) != 0);
    if (!order)
        order = ORDER(strcspn(left->name, "@"), strcspn(right->name, "@"));
    return order ? order : strcmp(left->name, right->name);
}

/* The innermost range at the address, and of its aliases the best. NULL if there is none, and also if a name
 * cannot be read, since the choice must not depend on which could. */
static const struct range *best_range(struct symbol_table *table, enum layer layer, uint64_t address,
                                      const char *known_name)
{
    const struct range *best = NULL;
    for (const struct range *range = NULL;
         (range = range_index_next(&table->layers[layer], address, range)) &&
         (!best || range->start == best->start);) {
        struct entry *entry = &table->entries.items[range->id];
        if (!entry_name(table, entry))
            return NULL;
        if (!best || range->end < best->end ||
            (range->end == best->end &&
             compare_aliases(entry, &table->entries.items[best->id], known_name) < 0))
            best = range;
    }
    return best;
}

static bool find_in_layer(struct symbol_table *table, enum layer layer, uint64_t address,
                          struct symbol *symbol)
{
    const struct range *range = best_range(table, layer, address, NULL);
    if (!range)
        return false;
    const struct entry *entry = &table->entries.items[range->id];
    *symbol = (struct symbol){plain_name(table, entry), range->start, range->end - range->start,
                              entry->is_thumb, entry->source_file};
    return true;
}

static const char *name_at(void *table, uint64_t address)
{
    bool is_global;
    return symbol_table_alias(table, address, NULL, &is_global);
}

/* Names for code that has no symbol. They cost a pass over the relocations, so they wait until needed. */
static void deduce_symbols(struct symbol_table *table)
{
    if (table->has_deduced || !table->image)
        return;
    table->has_deduced = true;
    symbol_vector symbols = {0};
    const struct function_namer namer = {name_at, table};
    if (table->image->bytes)
        vdso_name_jump_targets(table->image, namer, &symbols);
    plt_name_stubs(table->image, namer, &table->symtabs[SYMTAB_DYNAMIC], &table->texts, &symbols);
    add_named(table, LAYER_DEDUCED, &symbols);
    vector_free(&symbols);
}

bool symbol_table_find(struct symbol_table *table, uint64_t address, struct symbol *symbol)
{
    if (find_in_layer(table, LAYER_SIZED, address, symbol) ||
        find_in_layer(table, LAYER_ADDED, address, symbol) ||
        find_in_layer(table, LAYER_LABELS, address, symbol))
        return true;
    deduce_symbols(table);
    return find_in_layer(table, LAYER_DEDUCED, address, symbol);
}

const char *symbol_table_alias(struct symbol_table *table, uint64_t address, const char *known_name,
                               bool *is_global)
{
    const char *name = NULL;
    pthread_mutex_lock(&table->alias_lock);
    const struct range *range = best_range(table, LAYER_SIZED, address, known_name);
    if (range && range->start == address) {
        *is_global = table->entries.items[range->id].is_global;
        name = plain_name(table, &table->entries.items[range->id]);
    }
    pthread_mutex_unlock(&table->alias_lock);
    return name;
}

static int compare_extents(const void *left_item, const void *right_item)
{
    const struct symbol *left = left_item, *right = right_item;
    return left->start != right->start ? ORDER(left->start, right->start) : ORDER(left->size, right->size);
}

void symbol_table_list(struct symbol_table *table, symbol_vector *symbols)
{
    deduce_symbols(table);
    /* The symbol at an address changes only where a range starts or ends, so only those addresses are looked
     * up. */
    symbol_vector found = {0};
    struct symbol symbol;
    for (enum layer layer = 0; layer < LAYER_COUNT; layer++) {
        vector_each(range, &table->layers[layer].ranges) {
            if (symbol_table_find(table, range->start, &symbol))
                vector_push(&found, symbol);
            if (symbol_table_find(table, range->end, &symbol) && symbol.start != range->end)
                vector_push(&found, symbol);
        }
    }
    vector_sort(&found, compare_extents);
    for (size_t i = 0; i < found.count; i++)
        if (!i || compare_extents(&found.items[i - 1], &found.items[i]) != 0)
            vector_push(symbols, found.items[i]);
    vector_free(&found);
}
