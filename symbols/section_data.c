#include "symbols/section_data.h"

#include "base/text.h"
#include "symbols/inflater.h"

#include <pthread.h>

#define CHUNK_BYTES (4 * KIB)
#define CHUNKS_PER_STEP ((size_t)(INFLATER_STEP_BYTES / CHUNK_BYTES))
/* Inflating fewer bytes takes less than a millisecond. */
#define CACHED_MIN_BYTES (128 * KIB)
/* ELFCOMPRESS_ZSTD, which older C libraries lack. */
#define COMPRESSED_WITH_ZSTD 2

enum storage {
    STORED_PLAIN,
    INFLATED_WHOLE,
    INFLATED_IN_STEPS,
};

struct section_data {
    struct packed_section packed;
    enum storage storage;
    uint8_t *bytes;
    size_t size;
    atomic_bool *is_loaded; /* by chunk */
    atomic_bool has_failed;
    pthread_mutex_t lock; /* held to load */
    struct inflater *inflater;
    const uint8_t *step_bytes; /* the step inflated last */
    size_t last_step, steps_seen;
    struct cache *cache; /* NULL if its inflated bytes are not kept */
    struct cache_key key;
};

/* Reads the header that a compressed section starts with, if it is one. */
static bool read_packing(struct section_data *data, const struct elf_section *section,
                         uint64_t whole_max_bytes)
{
    struct packed_section *packed = &data->packed;
    struct elf_file *file = packed->file;
    const bool is_standard = section->flags & SHF_COMPRESSED;
    if (!is_standard && !text_starts_with(section->name, ".zdebug"))
        return true;
    uint8_t header[sizeof(Elf64_Chdr)];
    const size_t size = is_standard && file->is_64_bit ? sizeof(Elf64_Chdr) : sizeof(Elf32_Chdr);
    if (section->size < size || !elf_file_read(file, header, size, section->offset))
        return false;
    packed->offset += size;
    packed->size -= size;
    uint64_t method = ELFCOMPRESS_ZLIB;
    if (is_standard) {
        method = elf_file_number(file, header, 4);
        packed->inflated_size = elf_file_number(file, header + size / 3, size / 3);
    } else { /* "ZLIB" and a big-endian size */
        memcpy(&packed->inflated_size, header + 4, 8);
        packed->inflated_size = be64toh(packed->inflated_size);
    }
    packed->is_zstd = method == COMPRESSED_WITH_ZSTD;
    data->storage = packed->inflated_size <= whole_max_bytes ? INFLATED_WHOLE : INFLATED_IN_STEPS;
    return packed->is_zstd || method == ELFCOMPRESS_ZLIB;
}

static bool reserve(struct section_data *data)
{
    const uint64_t size = data->packed.inflated_size;
    if (size > SECTION_MAX_BYTES || size >= SIZE_MAX / 2)
        return false;
    data->bytes = memory_map((size_t)size + 1, data->storage == INFLATED_WHOLE);
    if (!data->bytes)
        return false;
    data->size = (size_t)size;
    data->is_loaded = memory_new(data->size / CHUNK_BYTES + 1, sizeof *data->is_loaded);
    return true;
}

static struct section_data *open_with_limit(struct elf_file *file, const struct elf_section *section,
                                            uint64_t whole_max_bytes)
{
    if (!section)
        return NULL;
    struct section_data *data = memory_new(1, sizeof *data);
    data->packed = (struct packed_section){file, section->offset, section->size, section->size, false};
    pthread_mutex_init(&data->lock, NULL);
    data->has_failed = section->type == SHT_NOBITS || section->type == SHT_NULL ||
                       !read_packing(data, section, whole_max_bytes) || !reserve(data);
    return data;
}

struct section_data *section_data_open(struct elf_file *file, const struct elf_section *section)
{
    return open_with_limit(file, section, SECTION_WHOLE_MAX_BYTES);
}

struct section_data *section_data_open_scattered(struct elf_file *file, const struct elf_section *section)
{
    return open_with_limit(file, section, SECTION_SCATTERED_WHOLE_MAX_BYTES);
}

void section_data_use_cache(struct section_data *data, struct cache *cache)
{
    if (!cache || section_data_pending(data) < CACHED_MIN_BYTES)
        return;
    const struct elf_file *file = data->packed.file;
    data->key = cache_key_new("%s-section", identity_text(&file->identity).text);
    buffer_varint(&data->key.bytes, data->packed.offset);
    data->cache = elf_file_add_to_key(file, &data->key.bytes) ? cache : NULL;
}

void section_data_close(struct section_data *data)
{
    if (!data)
        return;
    memory_unmap(data->bytes, data->size + 1);
    cache_key_free(&data->key);
    inflater_free(data->inflater);
    free(data->is_loaded);
    free(data);
}

struct cursor section_data_span(const struct section_data *data)
{
    return data ? cursor_over(data->bytes, data->size) : (struct cursor){0};
}

static size_t chunk_count(const struct section_data *data)
{
    return (size_t)((data->size + CHUNK_BYTES - 1) / CHUNK_BYTES);
}

static size_t chunk_offset(const struct section_data *data, size_t chunk)
{
    return chunk < chunk_count(data) ? (size_t)(chunk * CHUNK_BYTES) : data->size;
}

static void mark_loaded(struct section_data *data, size_t first, size_t end)
{
    for (size_t chunk = first; chunk < end; chunk++)
        atomic_store_explicit(&data->is_loaded[chunk], true, memory_order_release);
}

static void keep_from_step(struct section_data *data, size_t chunk)
{
    if (chunk >= chunk_count(data) || data->is_loaded[chunk])
        return;
    const size_t offset = chunk_offset(data, chunk);
    memcpy(data->bytes + offset, data->step_bytes + offset % INFLATER_STEP_BYTES,
           chunk_offset(data, chunk + 1) - offset);
    mark_loaded(data, chunk, chunk + 1);
}

/* Reaching a chunk inflates those before it. They are dropped the first time and kept the second, so that no
 * order of requests inflates anything more than about twice. */
static bool inflate_chunk(struct section_data *data, size_t chunk)
{
    if (!data->inflater) {
        data->inflater = inflater_new(&data->packed);
        data->last_step = SIZE_MAX;
    }
    const size_t wanted = chunk / CHUNKS_PER_STEP;
    for (size_t step = data->last_step == wanted ? wanted + 1 : inflater_seek(data->inflater, wanted);
         step <= wanted; step++) {
        data->step_bytes = inflater_step(data->inflater);
        if (!data->step_bytes)
            return false;
        data->last_step = step;
        if (step >= data->steps_seen)
            data->steps_seen = step + 1;
        else
            for (size_t i = 0; i < CHUNKS_PER_STEP; i++)
                keep_from_step(data, step * CHUNKS_PER_STEP + i);
    }
    keep_from_step(data, chunk);
    return true;
}

static bool load_whole(struct section_data *data)
{
    if (cache_load_into(data->cache, &data->key, data->bytes, data->size))
        return true;
    if (!inflate_whole(&data->packed, data->bytes))
        return false;
    cache_store(data->cache, &data->key, &(struct cursor){data->bytes, data->size, false}, 1);
    return true;
}

/* Loads the first chunk, which is missing, and any others before end that come cheaply with it. */
static bool load_missing(struct section_data *data, size_t first, size_t end)
{
    if (data->storage == INFLATED_IN_STEPS)
        return inflate_chunk(data, first);
    if (data->storage == INFLATED_WHOLE) {
        if (!load_whole(data))
            return false;
        mark_loaded(data, 0, chunk_count(data));
        return true;
    }
    size_t after = first + 1;
    while (after < end && !data->is_loaded[after])
        after++;
    const size_t offset = chunk_offset(data, first);
    if (!elf_file_read(data->packed.file, data->bytes + offset, chunk_offset(data, after) - offset,
                       data->packed.offset + offset))
        return false;
    mark_loaded(data, first, after);
    return true;
}

struct cursor section_data_load(struct section_data *data, uint64_t offset, uint64_t size)
{
    if (!data || offset >= data->size)
        return (struct cursor){.failed = true};
    if (size > data->size - offset)
        size = data->size - offset;
    const size_t end = (size_t)((offset + size + CHUNK_BYTES - 1) / CHUNK_BYTES);
    for (size_t chunk = (size_t)(offset / CHUNK_BYTES); chunk < end; chunk++) {
        if (data->is_loaded[chunk])
            continue;
        pthread_mutex_lock(&data->lock);
        if (!data->is_loaded[chunk] && !data->has_failed && !load_missing(data, chunk, end))
            data->has_failed = true;
        pthread_mutex_unlock(&data->lock);
        if (!data->is_loaded[chunk])
            return (struct cursor){.failed = true};
    }
    return cursor_over(data->bytes + offset, (size_t)size);
}

const char *section_data_text(struct section_data *data, uint64_t offset)
{
    for (uint64_t at = offset;;) {
        const struct cursor part = section_data_load(data, at, CHUNK_BYTES - at % CHUNK_BYTES);
        if (part.failed)
            return NULL;
        if (memchr(part.at, 0, part.left))
            return (const char *)data->bytes + offset;
        at += part.left;
    }
}

uint64_t section_data_pending(const struct section_data *data)
{
    return data && data->size && data->storage == INFLATED_WHOLE && !data->is_loaded[0] ? data->packed.size
                                                                                        : 0;
}

bool section_data_has_failed(const struct section_data *data)
{
    return data && data->has_failed;
}
