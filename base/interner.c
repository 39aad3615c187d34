#include "base/interner.h"

uint64_t interner_hash(const void *bytes, size_t size)
{
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, size - at < 8 ? size - at : 8);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

/* A string is stored under its hash, or under the next free key after it if hashes collide. Leaves in *key
 * the key that the string has, or would get. */
static uint32_t probe(const struct interner *interner, const void *bytes, size_t size, uint64_t *key)
{
    for (*key = interner_hash(bytes, size);; ++*key) {
        const uint32_t id = id_map_get(&interner->by_hash, *key);
        if (id == NO_ID)
            return NO_ID;
        const struct interned *entry = &interner->entries.items[id];
        if (entry->size == size && (!size || memcmp(entry->bytes, bytes, size) == 0))
            return id;
    }
}

uint32_t interner_add(struct interner *interner, const void *bytes, size_t size)
{
    uint64_t key;
    const uint32_t known = probe(interner, bytes, size, &key);
    if (known != NO_ID)
        return known;
    vector_push(&interner->entries, (struct interned){memory_copy(bytes, size), size});
    return id_map_intern(&interner->by_hash, key, interner->entries.count - 1);
}

uint32_t interner_find(const struct interner *interner, const void *bytes, size_t size)
{
    uint64_t key;
    return probe(interner, bytes, size, &key);
}

uint32_t interner_add_text(struct interner *interner, const char *text)
{
    return interner_add(interner, text, strlen(text));
}

const char *interner_keep(struct interner *interner, const char *text)
{
    if (!text)
        return NULL;
    const uint32_t id = interner_add_text(interner, text);
    return interner->entries.items[id].bytes;
}

void interner_free(struct interner *interner)
{
    vector_each(entry, &interner->entries)
        free(entry->bytes);
    vector_free(&interner->entries);
    id_map_free(&interner->by_hash);
}
