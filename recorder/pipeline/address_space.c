#include "recorder/pipeline/address_space.h"

#include "base/sorted.h"

void address_space_add(struct address_space *space, struct mapping mapping)
{
    if (mapping.end <= mapping.start)
        return;
    const size_t first = sorted_first_above(&space->mappings, end, mapping.start);
    size_t past = first;
    while (past < space->mappings.count && space->mappings.items[past].start < mapping.end)
        past++;

    struct mapping pieces[3];
    size_t count = 0;
    if (first < past && space->mappings.items[first].start < mapping.start) {
        pieces[count] = space->mappings.items[first];
        pieces[count++].end = mapping.start;
    }
    pieces[count++] = mapping;
    if (first < past && space->mappings.items[past - 1].end > mapping.end) {
        pieces[count] = space->mappings.items[past - 1];
        pieces[count].offset += mapping.end - pieces[count].start;
        pieces[count++].start = mapping.end;
    }

    const size_t after = space->mappings.count - past;
    vector_reserve(&space->mappings, first + count + after);
    memmove(space->mappings.items + first + count, space->mappings.items + past, after * sizeof mapping);
    memcpy(space->mappings.items + first, pieces, count * sizeof mapping);
    space->mappings.count = first + count + after;
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t address)
{
    const size_t index = sorted_first_above(&space->mappings, end, address);
    return index < space->mappings.count && space->mappings.items[index].start <= address
               ? &space->mappings.items[index]
               : NULL;
}

void address_space_copy(struct address_space *to, const struct address_space *from)
{
    vector_resize(&to->mappings, from->mappings.count);
    if (from->mappings.count)
        memcpy(to->mappings.items, from->mappings.items, from->mappings.count * sizeof *from->mappings.items);
}

void address_space_free(struct address_space *space)
{
    vector_free(&space->mappings);
}
