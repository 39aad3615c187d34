#include "recorder/interpreters/cpython_lines.h"

#define RANGE_WITHOUT_LINE (-128)
#define INSTRUCTION_BYTES 2
#define STARTS_ENTRY 0x80

/* The kinds of location entry that move the line. The others, below 10 and 15, leave it. */
enum location_kind {
    LOCATION_SAME_LINE = 10, /* 11 and 12 are one and two lines further on */
    LOCATION_WITHOUT_COLUMNS = 13,
    LOCATION_LONG = 14,
};

/* Each pair says how far on the next line starts, in bytes and in lines. */
static int64_t by_increments(struct cursor table, uint32_t offset)
{
    int64_t line = 0;
    uint64_t start = 0;
    for (const uint8_t *pair; (pair = cursor_bytes(&table, 2)) && (start += pair[0]) <= offset;)
        line += (int8_t)pair[1];
    return line;
}

/* Each pair gives the length of a range of bytes, and its line's distance from the one before. */
static int64_t by_ranges(struct cursor table, uint32_t offset)
{
    int64_t line = 0;
    const uint8_t *pair;
    for (uint64_t start = 0; start <= offset && (pair = cursor_bytes(&table, 2)); start += pair[0])
        if ((int8_t)pair[1] != RANGE_WITHOUT_LINE)
            line += (int8_t)pair[1];
    return line;
}

/* Six bits a byte, lowest first, with bit 6 set on all but the last. The number's lowest bit is its sign. */
static int64_t take_line_change(struct cursor *table)
{
    uint64_t number = 0;
    for (unsigned shift = 0; shift < 36; shift += 6) {
        const uint8_t byte = cursor_u8(table);
        number |= (uint64_t)(byte & 0x3f) << shift;
        if (!(byte & 0x40))
            break;
    }
    return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* An entry's first byte holds its kind and the number of its instructions. Columns follow, which we skip. */
static int64_t by_locations(struct cursor table, uint32_t offset)
{
    int64_t line = 0;
    for (uint64_t start = 0; start <= offset && table.left;) {
        const uint8_t byte = cursor_u8(&table);
        if (!(byte & STARTS_ENTRY))
            continue;
        const unsigned kind = byte >> 3 & 15;
        if (kind == LOCATION_WITHOUT_COLUMNS || kind == LOCATION_LONG)
            line += take_line_change(&table);
        else if (kind >= LOCATION_SAME_LINE && kind < LOCATION_WITHOUT_COLUMNS)
            line += kind - LOCATION_SAME_LINE;
        start += ((byte & 7U) + 1) * INSTRUCTION_BYTES;
    }
    return line;
}

uint32_t cpython_line(enum cpython_line_format format, struct cursor table, uint32_t first_line,
                      uint32_t offset)
{
    const int64_t line = first_line + (format == LINES_BY_INCREMENTS ? by_increments(table, offset)
                                       : format == LINES_BY_RANGES   ? by_ranges(table, offset)
                                                                     : by_locations(table, offset));
    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
