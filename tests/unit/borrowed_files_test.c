/* What a burst's reads get from the files that it borrows. The test gives prec's answers ahead of each
 * question, and one array stands for the copy of the program's memory. */
#include "tests/unit/support/check.h"

#ifndef HAS_REPLAY

int main(void)
{
    print_message("skipped: the replay helper is built only for x86-64, with Zydis 4\n");
    return 0;
}

#else

#include "base/memory.h"
#include "recorder/replay/helper/borrowed_files.h"
#include "recorder/replay/wire.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#define LARGEST_READ (256 << 10)
#define INPUT 3

static const char text[] = "0123456789";
static char memory[2 * LARGEST_READ];
static struct borrowed_files files;
static struct scratch input;
static int prec_socket;

void *mirror_fetch_buffer(struct mirror *mirror, uint64_t address, size_t size, uint64_t heap_end)
{
    (void)mirror;
    (void)heap_end;
    return address + size <= sizeof memory ? memory + address : NULL;
}

/* The sockets do not block, so a question that has no answer waiting fails at once. */
static int begin(void **state)
{
    (void)state;
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
    files = (struct borrowed_files){.socket = ends[0]};
    prec_socket = ends[1];
    input = scratch_new(text, sizeof text - 1);
    return 0;
}

static int end(void **state)
{
    (void)state;
    assert_true(borrowed_files_return(&files));
    close(files.socket);
    close(prec_socket);
    scratch_close(&input);
    return 0;
}

static void answer(int fd, uint64_t offset, uint64_t size)
{
    const struct replay_file file = {offset, size};
    assert_true(wire_send(prec_socket, &file, sizeof file, fd));
}

static void expect_question(int32_t descriptor)
{
    struct replay_question question;
    assert_true(wire_receive(prec_socket, &question, sizeof question, NULL));
    assert_int_equal(question.descriptor, descriptor);
}

static void expect_no_question(void)
{
    assert_int_equal(recv(prec_socket, &(char){0}, 1, 0), -1);
}

static int64_t read_next(int32_t descriptor, uint64_t size)
{
    return borrowed_files_read(&files, &(struct file_read){descriptor, .size = size}, 0);
}

static int64_t read_at(uint64_t offset, uint64_t size)
{
    return borrowed_files_read(&files, &(struct file_read){INPUT, 0, size, true, offset}, 0);
}

TEST(reads_follow_each_other_to_the_end_and_leave_the_programs_offset)
{
    assert_int_equal(lseek(input.fd, 2, SEEK_SET), 2);
    answer(input.fd, 2, 10);
    assert_int_equal(read_next(INPUT, 3), 3);
    assert_memory_equal(memory, "234", 3);
    assert_int_equal(read_at(0, 2), 2);
    assert_memory_equal(memory, "01", 2);
    assert_int_equal(read_next(INPUT, 100), 5);
    assert_memory_equal(memory, "56789", 5);
    assert_int_equal(read_next(INPUT, 100), 0);
    assert_int_equal(read_at(UINT64_MAX / 2, 100), 0);
    assert_int_equal(lseek(input.fd, 0, SEEK_CUR), 2);
    expect_question(INPUT);
    expect_no_question();
}

TEST(a_read_fails_without_its_file_its_buffer_or_its_bytes)
{
    assert_int_equal(read_next(-1, 1), -1);
    expect_no_question();
    answer(WIRE_NO_DESCRIPTOR, 0, 0);
    assert_int_equal(read_next(INPUT, 1), -1);

    answer(input.fd, 0, 10);
    assert_int_equal(borrowed_files_read(&files, &(struct file_read){INPUT, sizeof memory, 1}, 0), -1);
    assert_int_equal(ftruncate(input.fd, 4), 0);
    assert_int_equal(read_next(INPUT, 5), -1);
    assert_int_equal(read_next(INPUT, 4), 4);
    assert_memory_equal(memory, "0123", 4);
}

TEST(a_read_is_limited_to_256_kib_and_a_burst_to_32_mib)
{
    assert_int_equal(ftruncate(input.fd, 64 << 20), 0);
    answer(input.fd, 0, 64 << 20);
    for (int i = 0; i < (32 << 20) / LARGEST_READ; i++)
        assert_int_equal(read_next(INPUT, LARGEST_READ), LARGEST_READ);
    assert_int_equal(read_next(INPUT, 1), -1);

    assert_true(borrowed_files_return(&files));
    answer(input.fd, 0, 64 << 20);
    assert_int_equal(read_next(INPUT, LARGEST_READ), LARGEST_READ);
    assert_int_equal(read_next(INPUT, LARGEST_READ + 1), -1);
}

TEST(a_burst_borrows_a_limited_number_of_files_and_closes_them_all)
{
    for (int32_t descriptor = 0; descriptor < REPLAY_MOST_FILES; descriptor++) {
        answer(input.fd, 0, 10);
        assert_int_equal(read_next(descriptor, 10), 10);
        expect_question(descriptor);
    }
    assert_int_equal(read_next(REPLAY_MOST_FILES, 10), -1);
    expect_no_question();

    const struct borrowed_files borrowed = files;
    assert_true(borrowed_files_return(&files));
    expect_question(-1);
    for (size_t i = 0; i < COUNT_OF(borrowed.items); i++)
        assert_int_equal(fcntl(borrowed.items[i].fd, F_GETFD), -1);
}

#define WITH_FILES(test) cmocka_unit_test_setup_teardown(test, begin, end)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_FILES(reads_follow_each_other_to_the_end_and_leave_the_programs_offset),
        WITH_FILES(a_read_fails_without_its_file_its_buffer_or_its_bytes),
        WITH_FILES(a_read_is_limited_to_256_kib_and_a_burst_to_32_mib),
        WITH_FILES(a_burst_borrows_a_limited_number_of_files_and_closes_them_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#endif
