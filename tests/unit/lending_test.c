/* Which files the replay helper is lent. This process stands for the paused program, and for the helper. */
#include "base/memory.h"
#include "base/system.h"
#include "recorder/bursts/lending.h"
#include "recorder/replay/protocol.h"
#include "recorder/replay/wire.h"
#include "tests/unit/support/check.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

static const char text[] = "0123456789";

/* Asks for one descriptor this many times. Returns whether all was served, and gives the first answer. */
static bool ask(int descriptor, unsigned times, struct replay_file *file, int *copy)
{
    int ends[2];
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    AUTO_CLOSE int helper = ends[0];
    AUTO_CLOSE int prec = ends[1];
    for (unsigned i = 0; i <= times; i++) {
        const struct replay_question question = {i < times ? descriptor : -1};
        assert_true(wire_send(helper, &question, sizeof question, WIRE_NO_DESCRIPTOR));
    }
    const bool is_served = lending_serve(prec, (struct task_id){(uint32_t)getpid(), (uint32_t)getpid()});
    assert_true(wire_receive(helper, file, sizeof *file, copy));
    return is_served;
}

static bool is_lent(int descriptor)
{
    AUTO_CLOSE int copy = -1;
    assert_true(ask(descriptor, 1, &(struct replay_file){0}, &copy));
    return copy != WIRE_NO_DESCRIPTOR;
}

static void skip_unless_descriptors_can_be_copied(int descriptor)
{
    AUTO_CLOSE int copy = system_copy_descriptor(getpid(), descriptor);
    if (copy < 0) {
        print_message("skipped: pidfd_getfd is absent or forbidden here\n");
        skip();
    }
}

TEST(an_input_file_is_lent_with_its_offset_and_size)
{
    CLEANUP(scratch_close) struct scratch scratch = scratch_new(text, sizeof text);
    skip_unless_descriptors_can_be_copied(scratch.fd);
    AUTO_CLOSE int input = open(scratch.path, O_RDONLY);
    assert_int_equal(lseek(input, 4, SEEK_SET), 4);
    struct replay_file file;
    AUTO_CLOSE int copy = -1;
    assert_true(ask(input, REPLAY_MOST_FILES, &file, &copy));
    assert_int_equal(file.offset, 4);
    assert_int_equal(file.size, sizeof text);
    char byte;
    assert_int_equal(pread(copy, &byte, 1, 7), 1);
    assert_int_equal(byte, '7');
    assert_int_equal(lseek(input, 0, SEEK_CUR), 4);
    descriptor_release(&copy);
    assert_false(ask(input, REPLAY_MOST_FILES + 1, &file, &copy));
}

TEST(nothing_is_lent_that_the_program_could_miss)
{
    CLEANUP(scratch_close) struct scratch scratch = scratch_new(text, sizeof text);
    skip_unless_descriptors_can_be_copied(scratch.fd);
    const struct {
        const char *path;
        int flags;
    } refused[] = {
        {scratch.path, O_RDWR}, {scratch.path, O_WRONLY}, {"/dev/zero"}, {"/proc/self/stat"}, {"/"}};
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        AUTO_CLOSE int descriptor = open(refused[i].path, refused[i].flags);
        assert_true(descriptor >= 0);
        assert_false(is_lent(descriptor));
    }
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_false(is_lent(ends[0]));
    close(ends[0]);
    close(ends[1]);
    assert_false(is_lent(INT32_MAX));

    AUTO_CLOSE int input = open(scratch.path, O_RDONLY);
    assert_true(is_lent(input));
    assert_int_equal(flock(input, LOCK_SH), 0);
    assert_false(is_lent(input));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_input_file_is_lent_with_its_offset_and_size),
        cmocka_unit_test(nothing_is_lent_that_the_program_could_miss),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
