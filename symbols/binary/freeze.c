/* Writes what frozen.c reads. */
#include "base/quantity.h"
#include "symbols/binary/binary_private.h"
#include "symbols/binary/frozen.h"

#define NEIGHBOURHOOD_BYTES 64
/* A larger symbol is data in the wrong place; only the neighbourhoods of its samples are kept. */
#define FUNCTION_MAX_BYTES (16 * MIB)

struct list {
    uint64_t count;
    uint64_t position; /* what the next address is counted from */
    byte_buffer bytes;
};

struct freezer {
    struct binary *binary;
    struct interner texts;
    struct id_map number_by_pointer; /* a binary's strings stay put, and hashing them is the slow part */
    struct interner level_keys;
    struct list symbols, levels, runs, code, problems, unnamed_functions, variants;
};

/* From 1, with 0 for NULL. */
static uint32_t text_number(struct freezer *freezer, const char *text)
{
    uint32_t number = text ? id_map_get(&freezer->number_by_pointer, (uintptr_t)text) : 0;
    if (number == NO_ID) {
        number = interner_add_text(&freezer->texts, text) + 1;
        id_map_put(&freezer->number_by_pointer, (uintptr_t)text, number);
    }
    return number;
}

static void begin_item(struct list *list, uint64_t address, uint64_t next_position)
{
    list->count++;
    buffer_varint(&list->bytes, address - list->position);
    list->position = next_position;
}

static void freeze_symbols(struct freezer *freezer)
{
    symbol_vector symbols = {0};
    symbol_table_list(binary_symbol_table(freezer->binary), &symbols);
    struct list *list = &freezer->symbols;
    vector_each(symbol, &symbols) {
        begin_item(list, symbol->start, symbol->start);
        buffer_varint(&list->bytes, symbol->size);
        buffer_varint(&list->bytes, text_number(freezer, symbol->name));
        buffer_varint(&list->bytes, (uint64_t)symbol->source_file << 1 | symbol->thumb);
    }
    vector_free(&symbols);
}

/* That of the innermost level, from 1; 0 for an empty chain. */
static uint32_t chain_number(struct freezer *freezer, const inline_chain *chain)
{
    uint32_t number = 0;
    vector_each(level, chain) {
        uint64_t fields[] = {number, 0, 0, level->declared_line, 0, level->line, level->variant};
        fields[1] = text_number(freezer, level->function);
        fields[2] = text_number(freezer, level->declared_in);
        fields[4] = text_number(freezer, level->file);
        number = interner_add(&freezer->level_keys, fields, sizeof fields) + 1;
        if (number <= freezer->levels.count)
            continue;
        freezer->levels.count++;
        for (size_t i = 0; i < COUNT_OF(fields) - 1; i++)
            buffer_varint(&freezer->levels.bytes, fields[i]);
        if (level->variant) {
            freezer->variants.count++;
            buffer_varint(&freezer->variants.bytes, number);
            buffer_varint(&freezer->variants.bytes, level->variant);
        }
    }
    return number;
}

static void freeze_chains(struct freezer *freezer, uint64_t start, uint64_t end)
{
    inline_chain chain = {0};
    uint32_t current = 0;
    for (uint64_t at = start;; at++) {
        if (at < end)
            binary_debug_chain(freezer->binary, at, &chain);
        const uint32_t number = at < end ? chain_number(freezer, &chain) : 0;
        if (number != current && current) {
            begin_item(&freezer->runs, start, at);
            buffer_varint(&freezer->runs.bytes, at - start);
            buffer_varint(&freezer->runs.bytes, current);
        }
        start = number != current ? at : start;
        current = number;
        if (at == end)
            break;
    }
    vector_free(&chain);
}

static void freeze_code(struct freezer *freezer, uint64_t start, uint64_t end)
{
    const struct identity *identity = binary_identity(freezer->binary);
    for (const struct load_segment *load = identity->loads; load < identity->loads + identity->load_count;
         load++) {
        const uint64_t from = start > load->address ? start : load->address;
        const uint64_t to = end < load->address + load->size ? end : load->address + load->size;
        const uint8_t *code = from < to && from >= freezer->code.position
                                  ? binary_code(freezer->binary, from, to - from)
                                  : NULL;
        if (!code)
            continue;
        begin_item(&freezer->code, from, to);
        buffer_blob(&freezer->code.bytes, code, (size_t)(to - from));
    }
}

static void freeze_unnamed_functions(struct freezer *freezer, struct range_index *functions)
{
    range_index_sort(functions);
    struct list *list = &freezer->unnamed_functions;
    vector_each(function, &functions->ranges) {
        if (list->count && function->start == list->position)
            continue;
        begin_item(list, function->start, function->start);
        buffer_varint(&list->bytes, function->end - function->start);
    }
}

static void freeze_surroundings(struct freezer *freezer, const uint64_t *addresses, size_t count)
{
    struct range_index wanted = {0}, unnamed = {0};
    for (const uint64_t *address = addresses; address < addresses + count; address++) {
        struct symbol symbol;
        const bool is_bounded = symbol_table_find(binary_symbol_table(freezer->binary), *address, &symbol) ||
                                binary_unnamed_function(freezer->binary, *address, &symbol);
        if (is_bounded && !symbol.name)
            range_index_add(&unnamed, symbol.start, symbol.start + symbol.size, 0);
        if (is_bounded && symbol.size <= FUNCTION_MAX_BYTES)
            range_index_add(&wanted, symbol.start, symbol.start + symbol.size, 0);
        else
            range_index_add(&wanted, *address > NEIGHBOURHOOD_BYTES ? *address - NEIGHBOURHOOD_BYTES : 0,
                            *address + NEIGHBOURHOOD_BYTES + 1, 0);
    }
    range_index_sort(&wanted);
    for (size_t first = 0, last = 0; last < wanted.ranges.count; last++) {
        const uint64_t end = wanted.ranges.items[last].reach;
        if (last + 1 < wanted.ranges.count && wanted.ranges.items[last + 1].start <= end)
            continue;
        freeze_chains(freezer, wanted.ranges.items[first].start, end);
        freeze_code(freezer, wanted.ranges.items[first].start, end);
        first = last + 1;
    }
    freeze_unnamed_functions(freezer, &unnamed);
    range_index_free(&unnamed);
    range_index_free(&wanted);
}

static void write_head(struct binary *binary, byte_buffer *frozen)
{
    const struct identity *identity = binary_identity(binary);
    buffer_varint(frozen, FROZEN_VERSION);
    buffer_varint(frozen, binary_machine(binary));
    buffer_varint(frozen, binary_has_debug_info(binary) ? FROZEN_HAS_DEBUG_INFO : 0);
    buffer_blob(frozen, identity->build_id, identity->build_id_size);
    buffer_varint(frozen, identity->size);
    buffer_varint(frozen, identity->modified_ns);
    buffer_varint(frozen, identity->load_count);
    for (const struct load_segment *load = identity->loads; load < identity->loads + identity->load_count;
         load++) {
        buffer_varint(frozen, load->offset);
        buffer_varint(frozen, load->address);
        buffer_varint(frozen, load->size);
    }
}

void binary_freeze(struct binary *binary, const uint64_t *addresses, size_t count, byte_buffer *frozen)
{
    struct freezer freezer = {.binary = binary};
    binary_prepare(binary, addresses, count);
    freeze_symbols(&freezer);
    freeze_surroundings(&freezer, addresses, count);
    for (const char *sentence; (sentence = binary_problem(binary, (size_t)freezer.problems.count));) {
        buffer_varint(&freezer.problems.bytes, text_number(&freezer, sentence));
        freezer.problems.count++;
    }

    write_head(binary, frozen);
    buffer_varint(frozen, freezer.texts.entries.count);
    vector_each(text, &freezer.texts.entries)
        buffer_blob(frozen, text->bytes, text->size);
    struct list *lists[] = {&freezer.symbols, &freezer.levels,   &freezer.runs,
                            &freezer.code,    &freezer.problems, &freezer.unnamed_functions,
                            &freezer.variants};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        buffer_varint(frozen, lists[i]->count);
        buffer_bytes(frozen, lists[i]->bytes.items, lists[i]->bytes.count);
        buffer_free(&lists[i]->bytes);
    }
    interner_free(&freezer.texts);
    interner_free(&freezer.level_keys);
    id_map_free(&freezer.number_by_pointer);
}
