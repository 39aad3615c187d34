#include "symbols/deflate.h"

#include <endian.h>
#include <string.h>

/* A table's entry has, from its lowest bits: how many bits to consume, extra bits included (8 bits); how many
 * of those are the code (4); its kind (4); and its value (16). An entry of no kind is a length or a distance,
 * to whose value the extra bits are added. */
#define KIND_LITERAL 0x1000U
#define KIND_LINK 0x2000U /* the value is where the second table starts */
#define KIND_END 0x4000U
#define KIND_INVALID 0x8000U
#define KIND_MASK 0xf000U

#define END_SYMBOL 256
#define LAST_LENGTH_SYMBOL 285
#define LAST_DISTANCE_SYMBOL 29
#define HEADER_SYMBOLS 19
#define HEADER_TABLE_BITS 7

static inline uint64_t load_word(const uint8_t *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return le64toh(word);
}

static inline uint64_t low_bits(uint64_t bits, unsigned count)
{
    return bits & ((UINT64_C(1) << count) - 1);
}

static unsigned peek(const struct deflate_buffers *buffers, unsigned count)
{
    return (unsigned)low_bits(load_word(buffers->input + buffers->input_bit / 8) >> buffers->input_bit % 8,
                              count);
}

static unsigned take(struct deflate_buffers *buffers, unsigned count)
{
    const unsigned bits = peek(buffers, count);
    buffers->input_bit += count;
    return bits;
}

/* What a symbol means: its entry, but for the bits of its code. */
typedef uint32_t symbol_meaning(unsigned symbol);

static uint32_t header_meaning(unsigned symbol)
{
    return symbol << 16;
}

static uint32_t length_meaning(unsigned symbol)
{
    if (symbol <= END_SYMBOL)
        return symbol == END_SYMBOL ? KIND_END : KIND_LITERAL | symbol << 16;
    if (symbol >= LAST_LENGTH_SYMBOL)
        return symbol == LAST_LENGTH_SYMBOL ? 258U << 16 : KIND_INVALID;
    const unsigned rank = symbol - END_SYMBOL - 1, extra = rank < 4 ? 0 : rank / 4 - 1;
    return (3 + (rank < 4 ? rank : (4 + rank % 4) << extra)) << 16 | extra;
}

static uint32_t distance_meaning(unsigned symbol)
{
    const unsigned extra = symbol < 2 ? 0 : symbol / 2 - 1;
    return symbol > LAST_DISTANCE_SYMBOL
               ? KIND_INVALID
               : (1 + (symbol < 2 ? symbol : (2 + symbol % 2) << extra)) << 16 | extra;
}

/* Codes are packed starting with their highest bit, and everything else with its lowest. */
static unsigned reversed(unsigned code, unsigned length)
{
    code = (code & 0x5555) << 1 | (code >> 1 & 0x5555);
    code = (code & 0x3333) << 2 | (code >> 2 & 0x3333);
    code = (code & 0x0f0f) << 4 | (code >> 4 & 0x0f0f);
    return ((code & 0xff) << 8 | code >> 8) >> (16 - length);
}

static void fill(uint32_t *table, unsigned table_bits, unsigned code, unsigned length, uint32_t meaning)
{
    for (unsigned index = code; index < 1U << table_bits; index += 1U << length)
        table[index] = meaning + (length << 8) + length;
}

/* False unless the lengths make a complete code, or at most one code of one bit. */
static bool build_table(uint32_t *table, unsigned table_bits, const uint8_t *lengths, unsigned count,
                        symbol_meaning *meaning)
{
    unsigned counts[DEFLATE_LONGEST_CODE + 1] = {0}, next_code[DEFLATE_LONGEST_CODE + 1], codes = 0;
    for (unsigned symbol = 0; symbol < count; symbol++)
        counts[lengths[symbol]]++;
    for (unsigned length = 1; length <= DEFLATE_LONGEST_CODE; length++) {
        next_code[length] = 2 * codes;
        codes = next_code[length] + counts[length];
    }
    if (codes != 1U << DEFLATE_LONGEST_CODE && (counts[1] > 1 || counts[0] + counts[1] != count))
        return false;
    for (unsigned index = 0; index < 1U << table_bits; index++)
        table[index] = KIND_INVALID;
    const unsigned second_bits = DEFLATE_LONGEST_CODE - table_bits;
    for (unsigned symbol = 0, used = 1U << table_bits; symbol < count; symbol++) {
        const unsigned length = lengths[symbol], code = length ? reversed(next_code[length]++, length) : 0;
        if (length > table_bits) {
            uint32_t *link = &table[low_bits(code, table_bits)];
            if (*link == KIND_INVALID) {
                *link = KIND_LINK | used << 16 | table_bits;
                used += 1U << second_bits;
            }
            fill(table + (*link >> 16), second_bits, code >> table_bits, length - table_bits,
                 meaning(symbol));
        } else if (length) {
            fill(table, table_bits, code, length, meaning(symbol));
        }
    }
    return true;
}

static bool build_tables(struct deflate *decoder, const uint8_t *lengths, unsigned length_count,
                         unsigned distance_count)
{
    return lengths[END_SYMBOL] &&
           build_table(decoder->lengths, DEFLATE_LENGTH_TABLE_BITS, lengths, length_count, length_meaning) &&
           build_table(decoder->distances, DEFLATE_DISTANCE_TABLE_BITS, lengths + length_count,
                       distance_count, distance_meaning);
}

static bool use_fixed_codes(struct deflate *decoder)
{
    uint8_t lengths[DEFLATE_LENGTH_SYMBOLS + DEFLATE_DISTANCE_SYMBOLS];
    for (unsigned i = 0; i < sizeof lengths; i++)
        lengths[i] = i < 144 ? 8 : i < END_SYMBOL ? 9 : i < 280 ? 7 : i < DEFLATE_LENGTH_SYMBOLS ? 8 : 5;
    return build_tables(decoder, lengths, DEFLATE_LENGTH_SYMBOLS, DEFLATE_DISTANCE_SYMBOLS);
}

static bool read_codes(struct deflate *decoder, struct deflate_buffers *buffers)
{
    static const uint8_t order[HEADER_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    const unsigned length_count = take(buffers, 5) + 257;
    const unsigned count = length_count + take(buffers, 5) + 1;
    const unsigned header_count = take(buffers, 4) + 4;
    uint8_t lengths[DEFLATE_LENGTH_SYMBOLS + DEFLATE_DISTANCE_SYMBOLS] = {0};
    for (unsigned i = 0; i < header_count; i++)
        lengths[order[i]] = (uint8_t)take(buffers, 3);
    uint32_t table[1 << HEADER_TABLE_BITS];
    if (!build_table(table, HEADER_TABLE_BITS, lengths, HEADER_SYMBOLS, header_meaning))
        return false;
    for (unsigned at = 0; at < count;) {
        const uint32_t entry = table[peek(buffers, HEADER_TABLE_BITS)], symbol = entry >> 16;
        buffers->input_bit += entry & 0xff;
        /* 16 repeats the length before it, and 17 and 18 repeat 0. */
        const unsigned repeats = symbol < 16    ? 1
                                 : symbol == 16 ? 3 + take(buffers, 2)
                                 : symbol == 17 ? 3 + take(buffers, 3)
                                                : 11 + take(buffers, 7);
        if (entry & KIND_INVALID || repeats > count - at || (symbol == 16 && !at))
            return false;
        memset(lengths + at, symbol < 16 ? (int)symbol : symbol == 16 ? lengths[at - 1] : 0, repeats);
        at += repeats;
    }
    return build_tables(decoder, lengths, length_count, count - length_count);
}

static bool read_header(struct deflate *decoder, struct deflate_buffers *buffers)
{
    decoder->is_last_block = take(buffers, 1);
    const unsigned type = take(buffers, 2);
    decoder->state = type ? DEFLATE_IN_CODED_BLOCK : DEFLATE_IN_STORED_BLOCK;
    if (type)
        return type == 1 ? use_fixed_codes(decoder) : type == 2 && read_codes(decoder, buffers);
    buffers->input_bit = (buffers->input_bit + 7) / 8 * 8;
    decoder->stored_left = take(buffers, 16);
    return (decoder->stored_left ^ take(buffers, 16)) == UINT16_MAX;
}

static void end_block(struct deflate *decoder)
{
    decoder->state = decoder->is_last_block ? DEFLATE_AT_END : DEFLATE_AT_HEADER;
}

static void copy_stored(struct deflate *decoder, struct deflate_buffers *buffers)
{
    const size_t available = buffers->input_limit - buffers->input_bit / 8;
    const size_t room = buffers->output_limit - buffers->output_at;
    size_t size = available < room ? available : room;
    size = size < decoder->stored_left ? size : decoder->stored_left;
    memcpy(buffers->output + buffers->output_at, buffers->input + buffers->input_bit / 8, size);
    buffers->output_at += size;
    buffers->input_bit += 8 * size;
    decoder->stored_left -= size;
    if (!decoder->stored_left)
        end_block(decoder);
}

/* The next bits of the input, held in a register. Those above count are right or zero. */
struct reservoir {
    uint64_t bits;
    unsigned count;
    const uint8_t *next;
};

/* Leaves 56 bits at least. A length and a distance take 48 at most. */
static inline void refill(struct reservoir *reservoir)
{
    reservoir->bits |= load_word(reservoir->next) << reservoir->count;
    reservoir->next += (63 - reservoir->count) / 8;
    reservoir->count |= 56;
}

static inline void consume(struct reservoir *reservoir, uint32_t entry)
{
    reservoir->bits >>= entry & 63;
    reservoir->count -= entry & 63;
}

static inline uint32_t follow_link(struct reservoir *reservoir, const uint32_t *table, unsigned table_bits,
                                   uint32_t link)
{
    consume(reservoir, link);
    return table[(link >> 16) + low_bits(reservoir->bits, DEFLATE_LONGEST_CODE - table_bits)];
}

static inline size_t take_value(struct reservoir *reservoir, uint32_t entry)
{
    const uint64_t extra = low_bits(reservoir->bits, entry & 63) >> (entry >> 8 & 15);
    consume(reservoir, entry);
    return (entry >> 16) + (size_t)extra;
}

/* Returns the next symbol's entry. */
static inline uint32_t put_literal(struct reservoir *reservoir, const uint32_t *lengths, uint32_t entry,
                                   uint8_t *to)
{
    consume(reservoir, entry);
    *to = (uint8_t)(entry >> 16);
    return lengths[low_bits(reservoir->bits, DEFLATE_LENGTH_TABLE_BITS)];
}

/* Writes up to 31 bytes too many, since a fixed size needs no branch for most matches. */
static inline void copy_match(uint8_t *to, size_t distance, size_t length)
{
    const uint8_t *from = to - distance;
    if (__builtin_expect(distance >= 16, 1)) {
        memcpy(to, from, 16);
        memcpy(to + 16, from + 16, 16);
        for (size_t done = 32; done < length; done += 16)
            memcpy(to + done, from + done, 16);
    } else if (distance >= 8) {
        for (size_t done = 0; done < length; done += 8)
            memcpy(to + done, from + done, 8);
    } else {
        for (size_t done = 0; done < length; done++)
            to[done] = from[done];
    }
}

/* The next symbol's entry is fetched before a match is copied, so that the two overlap. */
static bool decode_symbols(struct deflate *decoder, struct deflate_buffers *buffers)
{
    const uint32_t *const lengths = decoder->lengths, *const distances = decoder->distances;
    struct reservoir reservoir = {.next = buffers->input + buffers->input_bit / 8};
    const uint8_t *const input_limit = buffers->input + buffers->input_limit + sizeof(uint64_t);
    uint8_t *const start = buffers->output, *const limit = start + buffers->output_limit;
    uint8_t *to = start + buffers->output_at;
    refill(&reservoir);
    consume(&reservoir, buffers->input_bit % 8);
    uint32_t entry = lengths[low_bits(reservoir.bits, DEFLATE_LENGTH_TABLE_BITS)];
    while (to < limit && reservoir.next < input_limit) {
        refill(&reservoir);
        if (entry & KIND_LITERAL) {
            for (int i = 0; i < 3 && entry & KIND_LITERAL; i++)
                entry = put_literal(&reservoir, lengths, entry, to++);
            if (entry & KIND_LITERAL)
                continue;
            refill(&reservoir);
        }
        if (__builtin_expect(entry & KIND_MASK, 0)) {
            if (entry & KIND_LINK)
                entry = follow_link(&reservoir, lengths, DEFLATE_LENGTH_TABLE_BITS, entry);
            if (entry & KIND_LITERAL) {
                entry = put_literal(&reservoir, lengths, entry, to++);
                continue;
            }
            if (entry & KIND_INVALID)
                return false;
            if (entry & KIND_END) {
                consume(&reservoir, entry);
                end_block(decoder);
                break;
            }
        }
        const size_t length = take_value(&reservoir, entry);
        entry = distances[low_bits(reservoir.bits, DEFLATE_DISTANCE_TABLE_BITS)];
        if (__builtin_expect(entry & KIND_LINK, 0))
            entry = follow_link(&reservoir, distances, DEFLATE_DISTANCE_TABLE_BITS, entry);
        const size_t distance = take_value(&reservoir, entry);
        if (entry & KIND_INVALID || distance > (size_t)(to - start))
            return false;
        /* A refill leaves all 64 bits right, though it counts fewer, so 16 are left for this. */
        entry = lengths[low_bits(reservoir.bits, DEFLATE_LENGTH_TABLE_BITS)];
        copy_match(to, distance, length);
        to += length;
    }
    buffers->input_bit = 8 * (size_t)(reservoir.next - buffers->input) - reservoir.count;
    buffers->output_at = (size_t)(to - start);
    return true;
}

bool deflate_decode(struct deflate *decoder, struct deflate_buffers *buffers)
{
    while (decoder->state != DEFLATE_AT_END && buffers->input_bit / 8 < buffers->input_limit &&
           buffers->output_at < buffers->output_limit) {
        if (decoder->state == DEFLATE_IN_STORED_BLOCK)
            copy_stored(decoder, buffers);
        else if (!(decoder->state == DEFLATE_AT_HEADER ? read_header : decode_symbols)(decoder, buffers))
            return false;
    }
    return true;
}
