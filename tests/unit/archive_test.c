/* The archive's container, apart from what it holds. */
#include "format/archive.h"
#include "tests/unit/support/check.h"

TEST(the_writer_stops_at_the_most_members_that_a_reader_takes)
{
    FILE *stream = tmpfile();
    struct archive_writer out = archive_write_start(stream);
    const struct file_range nothing = {.fd = -1};
    const size_t most = 100000 - 1;
    for (size_t i = 0; i < most; i++)
        expect_success(archive_write_recording(&out, "empty", &nothing));
    expect_failure(archive_write_member(&out, MEMBER_SOURCE, "extra", 0, &(byte_buffer){0}),
                   "limit of 100000");
    archive_write_end(&out);
    fflush(stream);

    struct archive archive;
    expect_success(
        archive_open(&archive, &(struct file_range){.fd = fileno(stream), .size = (uint64_t)ftell(stream)}));
    assert_int_equal(archive.members.count, most + 1);
    archive_free(&archive);
    fclose(stream);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_writer_stops_at_the_most_members_that_a_reader_takes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
