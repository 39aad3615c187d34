/* A ring-file put together by hand from docs/format.md, and what a later version may add to it. */
#include "format/reader.h"
#include "tests/unit/support/check.h"

#include <zlib.h>

struct handmade {
    byte_buffer bytes;
    uint32_t crc;
    uint64_t sequence;
};

/* clang-format off */
static const uint8_t run_payload[] = {
    3, 18, 17, 1, 100, 0, 0, 0, 2, 0, 2, 'l', 's', 0, 0, 0, 0, 0, 0, 0,
    5, 15, 14, 1, 'e', 0, 0, 7, 0, 0, 2, 0, 0, 0, 0, 0xaa, 0x01, /* the last two bytes are a field of a later version */
};
static const uint8_t data_payload[] = {
    11, 11, 10, 0, 2, '/', 'a', 0, 9, 0, 0, 0, 0,
    13, 10, 9, 10, 1, 0, 0, 1, 1, 't', 0, 0,
    17, 7, 2, 2, 1, 0, 2, 32, 7,             /* a return to 16; then 12 */
    19, 6, 2, 2, 2, 0, 1, 0,                 /* whole stack: frame 0, then frame 1 */
    21, 19, 3, 3, 10, 4, 3, 1, 0, 1, 2, 1, 0, 1, 1, 2, 14, 0, 2, 3, 2,
};
/* clang-format on */

static void start(struct handmade *file, unsigned major)
{
    *file = (struct handmade){0};
    buffer_bytes(&file->bytes, "\x89PREC\r\n\x1a", 8);
    const uint64_t fields[][2] = {{major, 2}, {7, 2}, {60, 4}, {4096, 4}, {8, 4}, {12345, 8}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_fixed(&file->bytes, fields[i][0], fields[i][1]);
    file->crc = crc32(0, file->bytes.items, 32);
    buffer_fixed(&file->bytes, file->crc, 4);
    vector_resize(&file->bytes, 60);
}

static void add_block(struct handmade *file, unsigned kind, unsigned flags, const uint8_t *payload,
                      size_t size)
{
    uint8_t stored[256];
    uLongf stored_size = sizeof stored;
    assert_int_equal(compress(stored, &stored_size, payload, size), Z_OK);
    CLEANUP(buffer_free) byte_buffer block = {0};
    const uint64_t fields[][2] = {{stored_size, 4}, {size, 4}, {kind, 1},
                                  {flags, 1},       {0, 4},    {++file->sequence, 8}};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        buffer_fixed(&block, fields[i][0], fields[i][1]);
    buffer_bytes(&block, stored, stored_size);
    file->crc = crc32(file->crc, block.items, block.count);
    buffer_fixed(&file->bytes, file->crc, 4);
    buffer_bytes(&file->bytes, block.items, block.count);
}

static void check_data(const struct scope_decoder *scope)
{
    assert_string_equal(scope->run.command, "ls");
    assert_int_equal(scope->run.events[0].period, 7);
    assert_string_equal(scope->images.items[0].path, "/a");
    assert_int_equal(scope->threads.items[0].record.tid, 11);
    assert_int_equal(scope->samples.count, 3);
    for (size_t i = 0; i < 3; i++) {
        const struct stored_sample *sample = &scope->samples.items[i];
        assert_int_equal(sample->time_us, ((int[]){5, 7, 5})[i]);
        assert_true(sample->cpu == 1 && sample->count == 1 && sample->weight == 7 && sample->node == 1);
    }
    const struct stored_node *leaf = &scope->nodes.items[1];
    assert_true(leaf->parent == 0 && leaf->end == STACK_WHOLE);
    assert_true(scope->frames.items[leaf->frame].offset == 12 && !scope->frames.items[leaf->frame].is_return);
    assert_true(scope->frames.items[0].offset == 16 && scope->frames.items[0].is_return);
}

/* Frees the file. */
static struct error *read_back(struct handmade *file, size_t expected_samples, bool is_damaged)
{
    CLEANUP(scratch_close) struct scratch scratch = scratch_new(file->bytes.items, file->bytes.count);
    CLEANUP(reader_close) struct reader reader;
    struct error *error =
        reader_open(&reader, &(struct file_range){.fd = scratch.fd, .size = file->bytes.count});
    buffer_free(&file->bytes);
    TRY(error);
    size_t samples = 0;
    for (bool found = true; found;) {
        TRY(reader_next(&reader, &found));
        if (found && reader.scope.samples.count) {
            check_data(&reader.scope);
            samples += reader.scope.samples.count;
        }
    }
    assert_int_equal(samples, expected_samples);
    assert_int_equal(reader.damaged_bytes > 0, is_damaged);
    return NULL;
}

static struct error *read_with(unsigned kind, unsigned flags, const uint8_t *payload, size_t size,
                               bool is_damaged)
{
    struct handmade file;
    start(&file, 1);
    add_block(&file, 1, 1, run_payload, sizeof run_payload);
    add_block(&file, kind, flags, payload, size);
    add_block(&file, 2, 1, data_payload, sizeof data_payload);
    return read_back(&file, is_damaged ? 0 : 3, is_damaged);
}

TEST(unknown_blocks_sections_and_fields_are_skipped)
{
    expect_success(read_with(99, 0, (uint8_t[]){1, 2, 3}, 3, false));
    expect_success(read_with(2, 1, (uint8_t[]){2 * 40, 1, 9}, 3, false));
}

TEST(unless_they_are_essential)
{
    expect_failure(read_with(99, 1, (uint8_t[]){1, 2, 3}, 3, false), "newer prec");
    expect_failure(read_with(2, 1, (uint8_t[]){2 * 40 + 1, 1, 9}, 3, false), "newer prec");
    expect_success(read_with(2, 1, (uint8_t[]){1, 1, NEEDS_KNOWN}, 3, false));
    expect_failure(read_with(2, 1, (uint8_t[]){1, 1, NEEDS_KNOWN + 1}, 3, false), "newer prec");
}

TEST(a_newer_major_version_is_refused_by_name)
{
    struct handmade file;
    start(&file, 2);
    expect_failure(read_back(&file, 0, false), "format version 2.7");
}

TEST(bad_ids_and_counts_behind_a_good_crc_are_damage)
{
    expect_success(read_with(2, 1, (uint8_t[]){17, 5, 1, 1, 6, 1, 0}, 7, true));
    expect_success(read_with(2, 1, (uint8_t[]){19, 5, 1, 1, 99, 1, 0}, 7, true));
    expect_success(read_with(2, 1, (uint8_t[]){19, 9, 0xff, 0xff, 0xff, 0xff, 0x7f, 1, 1, 1, 0}, 11, true));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unknown_blocks_sections_and_fields_are_skipped),
        cmocka_unit_test(unless_they_are_essential),
        cmocka_unit_test(a_newer_major_version_is_refused_by_name),
        cmocka_unit_test(bad_ids_and_counts_behind_a_good_crc_are_damage),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
