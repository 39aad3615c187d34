#include "symbols/binary/lineage.h"

#include "symbols/demangle.h"

/* Sets the variants that are numbers of source files apart from those that are addresses. */
#define BY_SOURCE_FILE (UINT64_C(1) << 63)
/* A program may have thousands of static functions called init. */
#define MOST_NAMESAKES 4096

static void make_index(struct lineage *lineage, struct symbol_table *table)
{
    lineage->is_made = true;
    symbol_table_list(table, &lineage->symbols);
    vector_each(symbol, &lineage->symbols) {
        const uint64_t hash = interner_hash(symbol->name, strlen(symbol->name));
        vector_push(&lineage->earlier, id_map_get(&lineage->last_by_name, hash));
        id_map_put(&lineage->last_by_name, hash, (uint32_t)lineage->earlier.count - 1);
    }
}

/* The one symbol, named by the start of the clone's name, that code in the clone's source file would mean. */
static const struct symbol *find_parent(const struct lineage *lineage, const struct symbol *clone,
                                        size_t length)
{
    const struct symbol *local = NULL, *global = NULL;
    unsigned locals = 0, globals = 0, seen = 0;
    for (uint32_t id = id_map_get(&lineage->last_by_name, interner_hash(clone->name, length));
         id != NO_ID && seen++ < MOST_NAMESAKES; id = lineage->earlier.items[id]) {
        const struct symbol *symbol = &lineage->symbols.items[id];
        if (!symbol->source_file) {
            global = symbol;
            globals++;
        } else if (symbol->source_file == clone->source_file) {
            local = symbol;
            locals++;
        }
    }
    return locals == 1 ? local : !locals && globals == 1 ? global : NULL;
}

uint64_t lineage_variant(struct lineage *lineage, struct symbol_table *table, const struct symbol *symbol)
{
    size_t length = strlen(symbol->name);
    const struct symbol *parent = symbol;
    uint64_t start = symbol->start;
    for (size_t shorter; (shorter = name_length_of_parent(symbol->name, length)) < length; length = shorter) {
        if (!lineage->is_made)
            make_index(lineage, table);
        parent = find_parent(lineage, symbol, shorter);
        start = parent ? parent->start : start;
    }
    /* A static function may be left with nothing but clones. */
    return !parent && symbol->source_file ? BY_SOURCE_FILE | symbol->source_file : start;
}

void lineage_free(struct lineage *lineage)
{
    vector_free(&lineage->symbols);
    id_map_free(&lineage->last_by_name);
    vector_free(&lineage->earlier);
}
