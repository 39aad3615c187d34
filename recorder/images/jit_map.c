#include "recorder/images/jit_map.h"

#include "base/sorted.h"

#include <ctype.h>

static const struct jit_entry *overlapping(const jit_layer *layer, uint64_t start, uint64_t end)
{
    const size_t index = sorted_first_above(layer, end, start);
    return index < layer->count && layer->items[index].start < end ? &layer->items[index] : NULL;
}

/* How many layers there are up to the highest that overlaps the range. */
static size_t height(const struct jit_map *map, uint64_t start, uint64_t end)
{
    size_t count = map->layers.count;
    while (count && !overlapping(&map->layers.items[count - 1], start, end))
        count--;
    return count;
}

static size_t entry_bytes(const struct jit_entry *entry)
{
    return sizeof *entry + strlen(entry->name);
}

static int compare_entries(const void *left, const void *right)
{
    return ORDER(((const struct jit_entry *)left)->start, ((const struct jit_entry *)right)->start);
}

static void compact(struct jit_map *map)
{
    jit_layer top = {0};
    size_t bytes = 0;
    for (size_t level = 0; level < map->layers.count; level++) {
        vector_each(entry, &map->layers.items[level]) {
            if (height(map, entry->start, entry->end) > level + 1)
                continue;
            bytes += entry_bytes(entry);
            vector_push(&top, *entry);
            entry->name = NULL;
        }
    }
    vector_sort(&top, compare_entries);
    const uint32_t epoch = map->epoch + 1;
    jit_map_free(map);
    vector_push(&map->layers, top);
    map->bytes = bytes;
    if (bytes > JIT_MOST_BYTES / 4 * 3)
        jit_map_free(map);
    map->epoch = epoch;
}

void jit_map_insert(struct jit_map *map, struct jit_entry entry)
{
    size_t level = height(map, entry.start, entry.end);
    const struct jit_entry *below =
        level ? overlapping(&map->layers.items[level - 1], entry.start, entry.end) : NULL;
    if (!below) {
        entry.arrival = (struct jit_arrival){0};
    } else if (below->start == entry.start && below->end == entry.end && !strcmp(below->name, entry.name) &&
               below->code_offset == entry.code_offset) {
        free(entry.name);
        return;
    }
    if (level == JIT_MOST_LAYERS || map->bytes > JIT_MOST_BYTES) {
        compact(map);
        level = height(map, entry.start, entry.end);
    }
    if (level == map->layers.count)
        vector_resize(&map->layers, level + 1);
    jit_layer *layer = &map->layers.items[level];
    const size_t index = sorted_first_above(layer, end, entry.start);
    vector_reserve(layer, layer->count + 1);
    memmove(layer->items + index + 1, layer->items + index, (layer->count++ - index) * sizeof entry);
    layer->items[index] = entry;
    map->bytes += entry_bytes(&entry);
}

/* The line ends in a newline, which stops strtoull. */
static bool take_hexadecimal(const char **at, uint64_t *number)
{
    if (!isxdigit((unsigned char)**at))
        return false;
    char *end;
    *number = strtoull(*at, &end, 16);
    for (*at = end; isblank((unsigned char)**at);)
        ++*at;
    return *at > end;
}

static void add_line(struct jit_map *map, const char *at, const char *end, struct jit_arrival arrival)
{
    uint64_t start, size;
    if (!take_hexadecimal(&at, &start) || !take_hexadecimal(&at, &size) || start + size <= start)
        return;
    end -= end[-1] == '\r';
    if (at >= end || !*at)
        return;
    const size_t length = end - at < JIT_MOST_NAME_BYTES ? (size_t)(end - at) : JIT_MOST_NAME_BYTES;
    jit_map_insert(map, (struct jit_entry){start, start + size, arrival, .name = memory_copy(at, length)});
}

size_t jit_map_add(struct jit_map *map, const char *text, size_t size, struct jit_arrival arrival)
{
    size_t done = 0;
    for (const char *end; done < size && (end = memchr(text + done, '\n', size - done));
         done = (size_t)(end + 1 - text))
        add_line(map, text + done, end, arrival);
    return done;
}

uint32_t jit_map_layer(const struct jit_map *map, uint64_t address, uint64_t time_ns)
{
    bool is_covered = false;
    for (size_t level = map->layers.count; level--;) {
        const struct jit_entry *entry = overlapping(&map->layers.items[level], address, address + 1);
        if (!entry)
            continue;
        if (time_ns >= entry->arrival.present_ns)
            return (uint32_t)level;
        if (time_ns >= entry->arrival.absent_ns)
            return JIT_NO_LAYER;
        is_covered = true;
    }
    return is_covered ? JIT_NO_LAYER : 0;
}

const struct jit_entry *jit_map_entry(const struct jit_map *map, uint32_t layer, uint64_t address)
{
    return layer < map->layers.count ? overlapping(&map->layers.items[layer], address, address + 1) : NULL;
}

void jit_map_free(struct jit_map *map)
{
    vector_each(layer, &map->layers) {
        vector_each(entry, layer)
            free(entry->name);
        vector_free(layer);
    }
    vector_free(&map->layers);
    *map = (struct jit_map){0};
}
