#include "symbols/binary/clones.h"

#include "symbols/demangle.h"

/* Sets the variants that are numbers of source files apart from those that are addresses. */
#define BY_SOURCE_FILE (UINT64_C(1) << 63)
/* A program may have thousands of static functions called init. */
#define MOST_NAMESAKES 4096

static void make_index(struct clones *clones, struct symbol_table *table)
{
    clones->is_made = true;
    symbol_table_list(table, &clones->symbols);
    vector_each(symbol, &clones->symbols) {
        const uint64_t hash = interner_hash(symbol->name, strlen(symbol->name));
        vector_push(&clones->earlier, id_map_get(&clones->last_by_name, hash));
        id_map_put(&clones->last_by_name, hash, (uint32_t)clones->earlier.count - 1);
    }
}

/* The one symbol, named by the start of the clone's name, that code in the clone's source file would mean. */
static const struct symbol *find_parent(const struct clones *clones, const struct symbol *clone,
                                        size_t length)
{
    const struct symbol *local = NULL, *global = NULL;
    unsigned locals = 0, globals = 0, seen = 0;
    for (uint32_t id = id_map_get(&clones->last_by_name, interner_hash(clone->name, length));
         id != NO_ID && seen++ < MOST_NAMESAKES; id = clones->earlier.items[id]) {
        const struct symbol *symbol = &clones->symbols.items[id];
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

uint64_t clones_variant(struct clones *clones, struct symbol_table *table, const struct symbol *symbol)
{
    size_t length = strlen(symbol->name);
    const struct symbol *parent = symbol;
    uint64_t start = symbol->start;
    for (size_t shorter; (shorter = name_length_of_parent(symbol->name, length)) < length; length = shorter) {
        if (!clones->is_made)
            make_index(clones, table);
        parent = find_parent(clones, symbol, shorter);
        start = parent ? parent->start : start;
    }
    /* A static function may be left with nothing but clones. */
    return !parent && symbol->source_file ? BY_SOURCE_FILE | symbol->source_file : start;
}

void clones_free(struct clones *clones)
{
    vector_free(&clones->symbols);
    id_map_free(&clones->last_by_name);
    vector_free(&clones->earlier);
}
