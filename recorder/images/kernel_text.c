#include "recorder/images/kernel_text.h"

#include "base/file.h"
#include "base/interner.h"
#include "base/sorted.h"
#include "symbols/cache/cache.h"

#include <fcntl.h>
#include <sys/param.h>

/* The kernel prints a page for each read, of whole lines. */
#define HEAD_BYTES 3072
#define SLICE_SYMBOLS ((size_t)4096)
/* Change it with the layout of the entries, or with which names kallsyms.c chooses. */
#define LAYOUT_VERSION 2

/* Entry 0 has the address at which each slice starts, and that at which the last ends. Entry N + 1 has slice
 * N: a count, that many symbols, and their names. The last symbol only bounds the one before. Every entry
 * starts with the hash of the head, which is left out of the key because a file's name would then give the
 * addresses away. */

struct slice {
    uint64_t start, end;
    struct kallsyms table;
    bool was_sought;
};

struct kernel_text {
    struct cache *cache; /* NULL if there is none, or the boot cannot be told from others */
    char *boot_id;
    uint64_t head_hash;
    VECTOR(struct slice) slices;
    bool is_lacking;
};

static struct kernel_text *open_cache(const struct host *host)
{
    struct kernel_text *text = memory_new(1, sizeof *text);
    text->boot_id = host_read_text(host, "/proc/sys/kernel/random/boot_id");
    AUTO_CLOSE int fd = text->boot_id && *text->boot_id ? host_open(host, O_RDONLY, "/proc/kallsyms") : -1;
    char head[HEAD_BYTES];
    const ssize_t size = fd < 0 ? -1 : file_read_at(fd, head, sizeof head, 0);
    if (size > 0) {
        text->head_hash = interner_hash(head, (size_t)size);
        /* A malformed setting is no reason not to record. Reports point it out. */
        error_free(cache_from_environment(&text->cache));
    }
    return text;
}

void kernel_text_close(struct kernel_text *text)
{
    if (!text)
        return;
    cache_close(text->cache);
    vector_each(slice, &text->slices)
        kallsyms_free(&slice->table);
    vector_free(&text->slices);
    free(text->boot_id);
    free(text);
}

static struct cache_key key_of(const struct kernel_text *text, size_t number)
{
    struct cache_key key = cache_key_new("kernel-%zu", number);
    buffer_varint(&key.bytes, LAYOUT_VERSION);
    buffer_blob(&key.bytes, text->boot_id, strlen(text->boot_id));
    return key;
}

/* Gives a cursor over what follows the hash, which is empty if there is no such entry. */
static struct cursor load_entry(const struct kernel_text *text, size_t number, byte_buffer *entry)
{
    CLEANUP(cache_key_free) struct cache_key key = key_of(text, number);
    cache_load(text->cache, &key, entry);
    struct cursor in = cursor_over(entry->items, entry->count);
    return cursor_u64(&in) == text->head_hash ? in : (struct cursor){0};
}

struct kernel_text *kernel_text_open(const struct host *host)
{
    struct kernel_text *text = open_cache(host);
    if (!text->cache)
        return text;
    CLEANUP(buffer_free) byte_buffer entry = {0};
    struct cursor in = load_entry(text, 0, &entry);
    for (uint64_t start = cursor_u64(&in); in.left; start = vector_last(&text->slices)->end)
        vector_push(&text->slices, (struct slice){.start = start, .end = cursor_u64(&in)});
    text->is_lacking = !text->slices.count;
    return text;
}

static bool read_slice(struct cursor in, struct slice *slice)
{
    const uint32_t count = cursor_u32(&in);
    const uint8_t *symbols = cursor_bytes(&in, (uint64_t)count * sizeof(struct kernel_symbol));
    if (!symbols || !count || !in.left || in.at[in.left - 1])
        return false;
    struct kallsyms *table = &slice->table;
    *table = (struct kallsyms){.text_start = slice->start, .text_end = slice->end};
    vector_resize(&table->symbols, count);
    memcpy(table->symbols.items, symbols, count * sizeof(struct kernel_symbol));
    buffer_bytes(&table->names, in.at, in.left);
    vector_each(symbol, &table->symbols)
        if (symbol->name >= in.left)
            return false;
    return true;
}

const struct kallsyms *kernel_text_slice(struct kernel_text *text, uint64_t address)
{
    const size_t index = sorted_first_above(&text->slices, end, address);
    if (index == text->slices.count || address < text->slices.items[index].start)
        return NULL;
    struct slice *slice = &text->slices.items[index];
    if (!slice->was_sought) {
        CLEANUP(buffer_free) byte_buffer entry = {0};
        if (!read_slice(load_entry(text, index + 1, &entry), slice)) {
            kallsyms_free(&slice->table);
            text->is_lacking = true;
        }
        slice->was_sought = true;
    }
    return slice->table.symbols.count ? &slice->table : NULL;
}

bool kernel_text_is_lacking(const struct kernel_text *text)
{
    return text->is_lacking;
}

static void store_entry(const struct kernel_text *text, size_t number, const byte_buffer *first,
                        const byte_buffer *second)
{
    CLEANUP(buffer_free) byte_buffer hash = {0};
    buffer_fixed(&hash, text->head_hash, sizeof text->head_hash);
    const struct cursor parts[] = {cursor_over(hash.items, hash.count),
                                   cursor_over(first->items, first->count),
                                   cursor_over(second->items, second->count)};
    CLEANUP(cache_key_free) struct cache_key key = key_of(text, number);
    cache_store(text->cache, &key, parts, COUNT_OF(parts));
}

static void store_slice(const struct kernel_text *text, size_t index, const struct kallsyms *reading,
                        size_t first, size_t last)
{
    CLEANUP(buffer_free) byte_buffer symbols = {0};
    CLEANUP(buffer_free) byte_buffer names = {0};
    buffer_fixed(&symbols, last - first + 1, sizeof(uint32_t));
    for (size_t i = first; i <= last; i++) {
        struct kernel_symbol symbol = reading->symbols.items[i];
        const char *name = kallsyms_name(reading, &symbol);
        symbol.name = (uint32_t)names.count;
        buffer_bytes(&symbols, &symbol, sizeof symbol);
        buffer_bytes(&names, name, strlen(name) + 1);
    }
    store_entry(text, index + 1, &symbols, &names);
}

void kernel_text_store(const struct host *host, const struct kallsyms *reading)
{
    if (!reading->text_start || reading->text_end <= reading->text_start)
        return;
    struct kernel_text *text = open_cache(host);
    const size_t last = sorted_first_above(&reading->symbols, address, reading->text_end - 1);
    size_t first = sorted_first_above(&reading->symbols, address, reading->text_start - 1);
    CLEANUP(buffer_free) byte_buffer bounds = {0};
    for (size_t index = 0; text->cache && first < last; index++, first += SLICE_SYMBOLS) {
        buffer_fixed(&bounds, reading->symbols.items[first].address, sizeof(uint64_t));
        store_slice(text, index, reading, first, MIN(first + SLICE_SYMBOLS, last));
    }
    buffer_fixed(&bounds, reading->text_end, sizeof(uint64_t));
    if (text->cache)
        store_entry(text, 0, &bounds, &(byte_buffer){0});
    kernel_text_close(text);
}
