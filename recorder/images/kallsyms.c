#include "recorder/images/kallsyms.h"

#include "base/interner.h"
#include "base/sorted.h"
#include "base/text.h"

/* Outside the kernel proper, the next symbol may be far beyond a function's end. */
#define MOST_LOOSE_BYTES 65536

enum rank {
    RANK_GLOBAL,
    RANK_LOCAL = 8,
    RANK_MARKER = 16, /* the start of a section, which a function shares */
    RANK_NO_CODE,     /* only ends the function before it */
};

static uint32_t rank_of(char type, const char *name)
{
    if (!strchr("tTwW", type) || !strcmp(name, "_etext") || !strcmp(name, "_einittext"))
        return RANK_NO_CODE;
    if (!strcmp(name, "_text") || !strcmp(name, "_stext") || text_ends_with(name, "text_start") ||
        text_ends_with(name, "text_end"))
        return RANK_MARKER;
    const size_t underscores = strspn(name, "_");
    return (type == 'T' ? RANK_GLOBAL : RANK_LOCAL) + (uint32_t)(underscores < 7 ? underscores : 7);
}

#define MODULE_HASH(name, length) ((uint32_t)interner_hash(name, length) & 0xffffffU)

/* ADDRESS TYPE NAME, and for a module a tab and [MODULE] */
void kallsyms_add(struct kallsyms *table, char *line)
{
    char *at;
    const uint64_t address = strtoull(line, &at, 16);
    if (!address || at[0] != ' ' || !at[1] || at[2] != ' ')
        return;
    char *name = at + 3;
    const char *module = strchr(name, '[');
    const uint32_t module_hash = module ? MODULE_HASH(module + 1, strcspn(module + 1, "]")) : 0;
    name[strcspn(name, "\t\n")] = '\0';
    /* ARM marks the kind of instructions with symbols such as $x. */
    if (!*name || *name == '$')
        return;
    if (!strcmp(name, "_stext"))
        table->text_start = address;
    if (!strcmp(name, "_etext"))
        table->text_end = address;
    const uint32_t rank = rank_of(at[1], name);
    vector_push(&table->symbols, (struct kernel_symbol){address, (uint32_t)table->names.count, (uint8_t)rank,
                                                        module_hash & 0xffffffU});
    if (rank != RANK_NO_CODE)
        buffer_bytes(&table->names, name, strlen(name) + 1);
}

static int compare_symbols(const void *left, const void *right)
{
    return ORDER(((const struct kernel_symbol *)left)->address,
                 ((const struct kernel_symbol *)right)->address);
}

void kallsyms_sort(struct kallsyms *table)
{
    /* Only modules and generated code come out of order. */
    for (size_t i = 1; i < table->symbols.count; i++) {
        if (table->symbols.items[i].address < table->symbols.items[i - 1].address) {
            vector_sort(&table->symbols, compare_symbols);
            break;
        }
    }
    size_t kept = 0;
    vector_each(symbol, &table->symbols) {
        if (!kept || symbol->address != table->symbols.items[kept - 1].address)
            table->symbols.items[kept++] = *symbol;
        else if (symbol->rank < table->symbols.items[kept - 1].rank)
            table->symbols.items[kept - 1] = *symbol;
    }
    table->symbols.count = kept;
}

const char *kallsyms_name(const struct kallsyms *table, const struct kernel_symbol *symbol)
{
    return symbol->rank == RANK_NO_CODE ? "" : (const char *)table->names.items + symbol->name;
}

bool kallsyms_find(const struct kallsyms *table, uint64_t address, struct name_record *name)
{
    const size_t next = sorted_first_above(&table->symbols, address, address);
    if (!next || table->symbols.items[next - 1].rank == RANK_NO_CODE)
        return false;
    const struct kernel_symbol *symbol = &table->symbols.items[next - 1];
    const bool is_last = next == table->symbols.count;
    uint64_t size = is_last ? MOST_LOOSE_BYTES : symbol[1].address - symbol->address;
    if (size > MOST_LOOSE_BYTES &&
        (symbol->address < table->text_start || symbol->address >= table->text_end))
        size = MOST_LOOSE_BYTES;
    *name = (struct name_record){symbol->address, size, .text = kallsyms_name(table, symbol)};
    return address - symbol->address < size;
}

bool kallsyms_find_in(const struct kallsyms *table, const char *module, uint64_t address,
                      struct name_record *name)
{
    const size_t next = sorted_first_above(&table->symbols, address, address);
    return next && table->symbols.items[next - 1].module == MODULE_HASH(module, strlen(module)) &&
           kallsyms_find(table, address, name);
}

void kallsyms_free(struct kallsyms *table)
{
    vector_free(&table->symbols);
    buffer_free(&table->names);
    *table = (struct kallsyms){0};
}
