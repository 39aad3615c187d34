#include "base/buffer.h"
#include "format/column_reader.h"
#include "symbols/inflater.h"
#include "tests/unit/support/check.h"

#define ZLIB_CONST
#include <zlib.h>

/* Literals of very unequal odds, which get long codes, and copies of every length and distance. */
static uint8_t *make_contents(size_t size, uint64_t seed)
{
    uint8_t *contents = memory_new(size, 1);
    for (size_t at = 0; at < size;) {
        const size_t distance = 1 + (size_t)random_below(&seed, UINT64_C(1) << random_below(&seed, 16));
        size_t length = distance <= at && !random_below(&seed, 4)
                            ? (size_t)random_below(&seed, UINT64_C(2) << random_below(&seed, 9))
                            : 0;
        if (!length)
            contents[at++] =
                (uint8_t)random_below(&seed, 1 + random_below(&seed, 1 + random_below(&seed, 256)));
        for (; length && at < size; length--, at++)
            contents[at] = contents[at - distance];
    }
    return contents;
}

/* In two parts, with an empty stored block between. */
static byte_buffer pack(const uint8_t *contents, size_t size, int level, int strategy)
{
    byte_buffer packed = {0};
    vector_reserve(&packed, 2 * size + 100);
    z_stream stream = {contents, (uInt)size / 3, .next_out = packed.items,
                       .avail_out = (uInt)packed.capacity};
    assert_int_equal(deflateInit2(&stream, level, Z_DEFLATED, MAX_WBITS, 8, strategy), Z_OK);
    assert_int_equal(deflate(&stream, Z_SYNC_FLUSH), Z_OK);
    stream.avail_in = (uInt)(size - size / 3);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    packed.count = stream.total_out;
    deflateEnd(&stream);
    return packed;
}

/* Whether every step could be inflated, twice over. What is inflated must be right. */
static bool steps_through(const byte_buffer *packed, const uint8_t *contents, size_t size)
{
    struct elf_file file = {.bytes = packed->items, .identity.size = packed->count};
    struct inflater *inflater = inflater_new(&(struct packed_section){&file, 0, packed->count, size, false});
    const size_t last = (size - 1) / INFLATER_STEP_BYTES;
    bool is_whole = true;
    for (int pass = 0; pass < 2 && is_whole; pass++) {
        for (size_t step = pass ? inflater_seek(inflater, last) : 0; is_whole && step <= last; step++) {
            const uint8_t *bytes = inflater_step(inflater);
            const size_t at = step * INFLATER_STEP_BYTES;
            is_whole = bytes;
            if (bytes)
                assert_int_equal(memcmp(bytes, contents + at, step < last ? INFLATER_STEP_BYTES : size - at),
                                 0);
        }
    }
    inflater_free(inflater);
    return is_whole;
}

TEST(every_kind_of_block_is_inflated)
{
    const size_t sizes[] = {1, INFLATER_STEP_BYTES, INFLATER_STEP_BYTES + 1, 35 * INFLATER_STEP_BYTES - 7};
    const int ways[][2] = {
        {0, Z_DEFAULT_STRATEGY}, {6, Z_DEFAULT_STRATEGY}, {1, Z_FIXED}, {1, Z_HUFFMAN_ONLY}, {1, Z_RLE}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        AUTO_FREE uint8_t *contents = make_contents(sizes[i], i);
        for (size_t way = 0; way < COUNT_OF(ways); way++) {
            CLEANUP(buffer_free) byte_buffer packed = pack(contents, sizes[i], ways[way][0], ways[way][1]);
            assert_true(steps_through(&packed, contents, sizes[i]));
        }
    }
}

TEST(a_wrong_size_or_checksum_fails_the_last_step)
{
    const size_t size = 100000;
    AUTO_FREE uint8_t *contents = make_contents(size, 1);
    CLEANUP(buffer_free) byte_buffer packed = pack(contents, size, 6, Z_DEFAULT_STRATEGY);
    assert_false(steps_through(&packed, contents, size - 1));
    assert_false(steps_through(&packed, contents, size + 1));
    *vector_last(&packed) ^= 1;
    assert_false(steps_through(&packed, contents, size));
}

TEST(a_column_has_varints_of_any_length_and_then_repeats_its_last)
{
    enum {
        WRITTEN = 3000,
        ROWS = 4000
    };
    for (uint64_t most_bits = 1; most_bits < 64; most_bits += 6) {
        uint64_t seed = most_bits, expected[WRITTEN];
        CLEANUP(buffer_free) byte_buffer bytes = {0};
        for (size_t i = 0; i < WRITTEN; i++) {
            const uint64_t top = UINT64_C(1) << random_below(&seed, most_bits + 1);
            buffer_varint(&bytes, expected[i] = top - 1 + random_below(&seed, top));
        }
        struct column_reader column = {.bytes = cursor_over(bytes.items, bytes.count)};
        column_batch values;
        for (size_t row = 0, count; (count = columns_read(&column, 1, ROWS - row, &values)); row += count)
            for (size_t i = 0; i < count; i++)
                assert_int_equal(values[i], expected[row + i < WRITTEN ? row + i : WRITTEN - 1]);
        assert_true(columns_are_sound(&(struct cursor){0}, &column, 1));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_block_is_inflated),
        cmocka_unit_test(a_wrong_size_or_checksum_fails_the_last_step),
        cmocka_unit_test(a_column_has_varints_of_any_length_and_then_repeats_its_last),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
