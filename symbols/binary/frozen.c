#include "symbols/binary/frozen.h"

#include "base/cursor.h"

#include <inttypes.h>

/* Every item takes a byte at least. */
static uint32_t read_count(struct cursor *bytes)
{
    return cursor_bounded(bytes, bytes->left < FROZEN_MAX_ITEMS ? (uint32_t)bytes->left : FROZEN_MAX_ITEMS);
}

static const char *read_text(const struct frozen *frozen, struct cursor *bytes)
{
    const uint32_t number = cursor_bounded(bytes, (uint32_t)frozen->texts.count);
    return number ? frozen->texts.items[number - 1] : NULL;
}

/* Adds an amount, which must not carry the address past the last. */
static uint64_t advance(struct cursor *bytes, uint64_t address, uint64_t amount)
{
    if (amount > UINT64_MAX - address)
        cursor_fail(bytes);
    return address + amount;
}

static void read_identity(struct identity *identity, struct cursor *bytes)
{
    identity->build_id_size = cursor_bounded(bytes, BUILD_ID_MAX_BYTES);
    cursor_copy(bytes, identity->build_id, identity->build_id_size);
    identity->size = cursor_varint(bytes);
    identity->modified_ns = cursor_varint(bytes);
    identity->load_count = cursor_bounded(bytes, IDENTITY_MAX_LOADS);
    for (struct load_segment *load = identity->loads; load < identity->loads + identity->load_count; load++) {
        load->offset = cursor_varint(bytes);
        load->address = cursor_varint(bytes);
        load->size = cursor_varint(bytes);
    }
}

static void read_texts(struct frozen *frozen, struct cursor *bytes)
{
    for (uint32_t left = read_count(bytes); left && !bytes->failed; left--) {
        const struct cursor text = cursor_blob(bytes);
        vector_push(&frozen->texts, memory_copy(text.left ? text.at : (const uint8_t *)"", text.left));
    }
}

static void read_symbols(struct frozen *frozen, struct cursor *bytes)
{
    struct symbol symbol = {0};
    for (uint32_t left = read_count(bytes); left && !bytes->failed; left--) {
        symbol.start = advance(bytes, symbol.start, cursor_varint(bytes));
        symbol.size = advance(bytes, symbol.start, cursor_varint(bytes)) - symbol.start;
        symbol.name = read_text(frozen, bytes);
        const uint64_t flags = cursor_varint(bytes);
        symbol.thumb = flags & 1;
        symbol.source_file = (uint32_t)(flags >> 1);
        if (!symbol.name)
            cursor_fail(bytes);
        vector_push(&frozen->symbols, symbol);
    }
}

static void read_levels(struct frozen *frozen, struct cursor *bytes)
{
    for (uint32_t left = read_count(bytes); left && !bytes->failed; left--) {
        struct frozen_level next = {.outer = cursor_bounded(bytes, (uint32_t)frozen->levels.count) - 1};
        next.depth = next.outer == NO_ID ? 1 : frozen->levels.items[next.outer].depth + 1;
        next.level.function = read_text(frozen, bytes);
        next.level.declared_in = read_text(frozen, bytes);
        next.level.declared_line = cursor_bounded(bytes, UINT32_MAX);
        next.level.file = read_text(frozen, bytes);
        next.level.line = cursor_bounded(bytes, UINT32_MAX);
        if (next.depth > FROZEN_MAX_DEPTH)
            cursor_fail(bytes);
        vector_push(&frozen->levels, next);
    }
}

static void read_runs(struct frozen *frozen, struct cursor *bytes)
{
    uint64_t end = 0;
    for (uint32_t left = read_count(bytes); left && !bytes->failed; left--) {
        const uint64_t start = advance(bytes, end, cursor_varint(bytes));
        end = advance(bytes, start, cursor_varint(bytes));
        const uint32_t level = cursor_bounded(bytes, (uint32_t)frozen->levels.count);
        if (!level)
            cursor_fail(bytes);
        range_index_add(&frozen->runs, start, end, level - 1);
    }
    range_index_sort(&frozen->runs);
}

static void read_code(struct frozen *frozen, struct cursor *bytes)
{
    uint64_t end = 0;
    for (uint32_t left = read_count(bytes); left && !bytes->failed; left--) {
        const uint64_t start = advance(bytes, end, cursor_varint(bytes));
        const struct cursor code = cursor_blob(bytes);
        end = advance(bytes, start, code.left);
        if (!code.left || code.left >= NO_ID - frozen->code.count) {
            cursor_fail(bytes);
            return;
        }
        range_index_add(&frozen->pieces, start, end, (uint32_t)frozen->code.count);
        buffer_bytes(&frozen->code, code.at, code.left);
    }
    range_index_sort(&frozen->pieces);
}

static void read_unnamed_functions(struct frozen *frozen, struct cursor *bytes)
{
    uint64_t start = 0;
    for (uint32_t left = read_count(bytes); left && !bytes->failed; left--) {
        start = advance(bytes, start, cursor_varint(bytes));
        range_index_add(&frozen->unnamed_functions, start, advance(bytes, start, cursor_varint(bytes)), 0);
    }
    range_index_sort(&frozen->unnamed_functions);
}

static void read_variants(struct frozen *frozen, struct cursor *bytes)
{
    for (uint32_t left = read_count(bytes); left && !bytes->failed; left--) {
        const uint32_t level = cursor_bounded(bytes, (uint32_t)frozen->levels.count);
        const uint64_t variant = cursor_varint(bytes);
        if (level)
            frozen->levels.items[level - 1].level.variant = variant;
    }
}

struct error *frozen_read(struct frozen *frozen, const void *bytes, size_t size, struct problems *problems)
{
    struct cursor cursor = cursor_over(bytes, size);
    const uint64_t version = cursor_varint(&cursor);
    if (version > FROZEN_VERSION)
        return error_new("a binary in it is frozen in version %" PRIu64 " of the format, and this prec reads "
                         "version %d. Use a newer prec",
                         version, FROZEN_VERSION);
    frozen->machine = (uint16_t)cursor_bounded(&cursor, UINT16_MAX);
    frozen->has_debug_info = cursor_varint(&cursor) & FROZEN_HAS_DEBUG_INFO;
    read_identity(&frozen->identity, &cursor);
    read_texts(frozen, &cursor);
    read_symbols(frozen, &cursor);
    read_levels(frozen, &cursor);
    read_runs(frozen, &cursor);
    read_code(frozen, &cursor);
    for (uint32_t left = cursor_bounded(&cursor, PROBLEMS_MAX); left; left--) {
        const char *sentence = read_text(frozen, &cursor);
        if (sentence)
            interner_add_text(&problems->sentences, sentence);
    }
    /* The archives of release 1.0 end here. */
    if (cursor.left) {
        read_unnamed_functions(frozen, &cursor);
        read_variants(frozen, &cursor);
    }
    if (cursor.failed || !version)
        return error_new(
            "a binary in it is damaged, or beyond the limits of the format. Make the archive again");
    return NULL;
}

void frozen_deinit(struct frozen *frozen)
{
    text_vector_free(&frozen->texts);
    vector_free(&frozen->symbols);
    vector_free(&frozen->levels);
    range_index_free(&frozen->runs);
    buffer_free(&frozen->code);
    range_index_free(&frozen->pieces);
    range_index_free(&frozen->unnamed_functions);
}

void frozen_chain(const struct frozen *frozen, uint64_t address, inline_chain *chain)
{
    uint32_t id = range_index_find(&frozen->runs, address);
    if (id != NO_ID)
        vector_resize(chain, frozen->levels.items[id].depth);
    for (; id != NO_ID; id = frozen->levels.items[id].outer)
        chain->items[frozen->levels.items[id].depth - 1] = frozen->levels.items[id].level;
}

const uint8_t *frozen_code(const struct frozen *frozen, uint64_t address, uint64_t size)
{
    const struct range *piece = range_index_next(&frozen->pieces, address, NULL);
    return piece && size <= piece->end - address ? frozen->code.items + piece->id + (address - piece->start)
                                                 : NULL;
}
