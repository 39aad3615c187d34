#include "symbols/dwarf/unit_index.h"

static uint32_t unit_id(struct unit_index *index, uint64_t offset)
{
    const uint32_t id = id_map_intern(&index->id_by_offset, offset, index->offsets.count);
    if (id == index->offsets.count)
        vector_push(&index->offsets, offset);
    return id;
}

/* dwarf_getaranges would visit the head of every unit. */
static void read_listed_unit(struct unit_index *index, struct cursor table, size_t offset_size)
{
    const struct dwarf_sources *sources = index->reader->sources;
    const uint64_t version = dwarf_file_number(sources->main, &table, 2);
    const uint64_t offset = dwarf_file_number(sources->main, &table, offset_size);
    const size_t address_size = cursor_u8(&table), segment_size = cursor_u8(&table);
    if (version != 2 || segment_size || (address_size != 4 && address_size != 8))
        return;
    const size_t header_size = offset_size == 8 ? 24 : 12;
    cursor_bytes(&table, (0 - header_size) % (2 * address_size));
    while (table.left >= 2 * address_size) {
        const uint64_t start = dwarf_file_number(sources->main, &table, address_size);
        const uint64_t size = dwarf_file_number(sources->main, &table, address_size);
        if (start >= sources->lowest_code && size)
            range_index_add(&index->listed, start, start + size, unit_id(index, offset));
    }
}

static void read_listed(struct unit_index *index)
{
    struct dwarf_file *file = index->reader->sources->main;
    const uint8_t *section = section_data_load(file->sections[DWARF_ARANGES], 0, UINT64_MAX).at;
    for (uint64_t offset = 0;;) {
        size_t offset_size;
        const struct cursor table = dwarf_file_load_table(file, DWARF_ARANGES, offset, &offset_size);
        if (table.failed)
            break;
        read_listed_unit(index, table, offset_size);
        offset = (uint64_t)(table.at - section) + table.left;
    }
    range_index_sort(&index->listed);
    index->has_listed = true;
}

static void read_unlisted(struct unit_index *index)
{
    struct reader *reader = index->reader;
    struct dwarf_file *file = reader->sources->main;
    uint64_t offset = 0;
    for (uint64_t end; (end = dwarf_file_load_unit(file, offset, false)); offset = end) {
        Dwarf_Die unit;
        if (id_map_get(&index->id_by_offset, offset) != NO_ID)
            continue;
        if (reader_unit(reader, offset, false, &unit))
            reader_add_ranges(reader, &unit, 0, &index->unlisted, unit_id(index, offset));
        else
            reader_complain(reader, offset, "its header is malformed");
    }
    if (offset < section_data_span(file->sections[DWARF_INFO]).left)
        reader_complain(reader, offset, "its length is wrong");
    range_index_sort(&index->unlisted);
    index->has_unlisted = true;
}

static uint32_t find_listed(struct unit_index *index, uint64_t address)
{
    if (!index->has_listed)
        read_listed(index);
    return range_index_find(&index->listed, address);
}

bool unit_index_lists(struct unit_index *index, uint64_t address)
{
    return find_listed(index, address) != NO_ID;
}

uint32_t unit_index_find(struct unit_index *index, uint64_t address)
{
    const uint32_t id = find_listed(index, address);
    if (id != NO_ID)
        return id;
    if (!index->has_unlisted)
        read_unlisted(index);
    return range_index_find(&index->unlisted, address);
}

void unit_index_free(struct unit_index *index)
{
    vector_free(&index->offsets);
    id_map_free(&index->id_by_offset);
    range_index_free(&index->listed);
    range_index_free(&index->unlisted);
}
