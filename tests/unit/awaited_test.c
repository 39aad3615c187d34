/* What a blocked thread is found to wait for, and what is read of its process. The thread is this one: its
 * memory is real, and its files in /proc are made up. */
#include "base/file.h"
#include "base/text.h"
#include "recorder/pipeline/lineage.h"
#include "recorder/target/target.h"
#include "recorder/wall/awaited.h"
#include "recorder/wall/sockets.h"
#include "tests/unit/support/check.h"
#include "tests/unit/support/made_up_host.h"

#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

static void set_stat(const struct host *host, uint32_t pid, char state, uint32_t parent_pid)
{
    AUTO_FREE char *text = text_format("%u (a) %c %u", pid, state, parent_pid);
    for (int field = 5; field <= 52; field++)
        text_append(&text, " ", "0");
    made_up_file(host, text, "/proc/%u/task/%u/stat", pid, pid);
}

static void open_as(const struct host *host, int fd, const char *target)
{
    AUTO_FREE char *folder = host_path(host, "/proc/%d/fd", getpid());
    AUTO_FREE char *link = text_format("%s/%d", folder, fd);
    expect_success(file_make_folders(folder));
    assert_int_equal(symlink(target, link), 0);
}

/* Checks the state and the name, and returns the rest. */
static struct awaited expect_wait(const struct host *host, struct blocked_call call, enum thread_state state,
                                  const char *name)
{
    struct awaited awaited = awaited_read(host, (struct task_id){getpid(), getpid()}, &call);
    assert_string_equal(thread_state_names[awaited.state], thread_state_names[state]);
    assert_string_equal(awaited.name ? awaited.name : "", name);
    memory_release(&awaited.name);
    return awaited;
}

#define CALL(call, ...) ((struct blocked_call){.number = (call), .arguments = {__VA_ARGS__}})

TEST(the_kernels_text_gives_the_call_and_its_registers)
{
    struct blocked_call call;
    assert_int_equal(blocked_call_parse("7 0x1 0x2 0x3 0x4 0x5 0xff 0x7ffc10 0x401000\n", &call),
                     FOUND_BLOCKED);
    assert_true(call.number == 7 && call.arguments[0] == 1 && call.arguments[5] == 255);
    assert_true(call.sp == 0x7ffc10 && call.pc == 0x401000);
    assert_int_equal(blocked_call_parse("-1 0x7ffc20 0x402000\n", &call), FOUND_BLOCKED);
    assert_true(call.number == NO_CALL && call.sp == 0x7ffc20 && call.pc == 0x402000);
    assert_int_equal(blocked_call_parse("running\n", &call), FOUND_RUNNABLE);
    assert_int_equal(blocked_call_parse("7 0x1 0x2", &call), FOUND_FORBIDDEN);
    assert_int_equal(blocked_call_parse("", &call), FOUND_FORBIDDEN);
}

TEST(the_kind_of_file_decides_the_state)
{
    AUTO_FREE char *fifo = host_path(*state, "/fifo");
    assert_int_equal(mkfifo(fifo, 0600), 0);
    const char *const targets[] = {"pipe:[5]", "socket:[77]", "/var/db/wal",
                                   fifo,       "/dev/null",   "anon_inode:[timerfd]"};
    const enum thread_state states[] = {STATE_PIPE, STATE_NETWORK, STATE_DISK,
                                        STATE_PIPE, STATE_OTHER,   STATE_SLEEP};
    for (size_t fd = 0; fd < COUNT_OF(targets); fd++) {
        open_as(*state, (int)fd, targets[fd]);
        const struct awaited awaited = expect_wait(*state, CALL(SYS_read, fd), states[fd], targets[fd]);
        assert_int_equal(awaited.may_be_idle, states[fd] != STATE_DISK);
        assert_int_equal(awaited.socket_inode, fd == 1 ? 77 : 0);
    }
    assert_false(expect_wait(*state, CALL(SYS_write, 0), STATE_PIPE, "pipe:[5]").may_be_idle);
    expect_wait(*state, CALL(SYS_fdatasync, 2), STATE_DISK, "/var/db/wal");
    expect_wait(*state, CALL(SYS_flock, 2), STATE_LOCK, "/var/db/wal");
    expect_wait(*state, CALL(SYS_openat, 0, (uintptr_t) "slow/file"), STATE_DISK, "slow/file");
}

TEST(a_poll_names_its_only_descriptor_and_is_a_sleep_without_any)
{
    open_as(*state, 9, "pipe:[5]");
    struct pollfd polled[2] = {{.fd = 9}};
    expect_wait(*state, CALL(SYS_ppoll, (uintptr_t)polled, 1), STATE_POLL, "pipe:[5]");
    expect_wait(*state, CALL(SYS_ppoll, (uintptr_t)polled, 2), STATE_POLL, "2 descriptors");
    expect_wait(*state, CALL(SYS_ppoll, 0, 0), STATE_SLEEP, "");
    fd_set set = {0};
    FD_SET(9, &set);
    expect_wait(*state, CALL(SYS_pselect6, 10, 0, (uintptr_t)&set), STATE_POLL, "pipe:[5]");
    expect_wait(*state, CALL(SYS_pselect6, 0), STATE_SLEEP, "");
}

TEST(a_mutex_has_a_holder_and_a_condition_has_none)
{
    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    const uintptr_t address = (uintptr_t)&mutex;
    struct awaited awaited =
        expect_wait(*state, CALL(SYS_futex, address, FUTEX_WAIT_PRIVATE, 2), STATE_LOCK, "");
    assert_true(awaited.futex_address == address && !awaited.may_be_idle);
    assert_int_equal(awaited.holder_tid, getpid());
    awaited = expect_wait(*state, CALL(SYS_futex, address, FUTEX_WAIT_BITSET_PRIVATE, 0), STATE_LOCK, "");
    assert_true(awaited.may_be_idle && !awaited.holder_tid && !awaited.joined_tid);
    pthread_mutex_unlock(&mutex);

    const uint32_t inheriting[3] = {FUTEX_WAITERS | 4321};
    awaited = expect_wait(*state, CALL(SYS_futex, (uintptr_t)inheriting, FUTEX_LOCK_PI), STATE_LOCK, "");
    assert_int_equal(awaited.holder_tid, 4321);
    awaited = expect_wait(*state, CALL(SYS_futex, address, FUTEX_WAIT_BITSET, 4321), STATE_LOCK, "");
    assert_int_equal(awaited.joined_tid, 4321);
}

TEST(a_rwlock_is_one_object_for_readers_and_writers_and_no_condition_passes_for_one)
{
    const uint64_t operation = FUTEX_WAIT_BITSET_PRIVATE | FUTEX_CLOCK_REALTIME;
    pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
    pthread_rwlock_wrlock(&rwlock);
    for (uintptr_t offset = 8; offset <= 12; offset += 4) {
        const struct awaited awaited =
            expect_wait(*state, CALL(SYS_futex, (uintptr_t)&rwlock + offset, operation, 3), STATE_LOCK, "");
        assert_true(awaited.futex_address == (uintptr_t)&rwlock && !awaited.may_be_idle);
        assert_true(sizeof(void *) < 8 || awaited.holder_tid == (uint32_t)getpid());
    }
    pthread_rwlock_unlock(&rwlock);
    const uint64_t condition[8] = {0};
    for (uint64_t signals = 2; signals <= 3; signals++)
        assert_true(
            expect_wait(*state, CALL(SYS_futex, (uintptr_t)&condition[4], operation, signals), STATE_LOCK, "")
                .may_be_idle);
}

TEST(where_the_call_says_nothing_the_threads_state_does)
{
    set_stat(*state, getpid(), 'D', 1);
    expect_wait(*state, CALL(NO_CALL, 0), STATE_PAGE_FAULT, "");
    expect_wait(*state, CALL(9999, 0), STATE_DISK, "system call 9999");
    set_stat(*state, getpid(), 'T', 1);
    expect_wait(*state, CALL(NO_CALL, 0), STATE_OTHER, "stopped");
    made_up_file(*state, "hrtimer_nanosleep", "/proc/%d/wchan", getpid());
    expect_wait(*state, CALL(SYS_restart_syscall, 0), STATE_SLEEP, "");
    expect_wait(*state, CALL(SYS_wait4, 42), STATE_CHILD, "process 42");
    expect_wait(*state, CALL(SYS_wait4, UINT32_MAX), STATE_CHILD, "any child");
}

TEST(sockets_are_named_by_peer_port_or_path)
{
    made_up_file(*state, "", "/proc/5/ns/net");
    made_up_file(
        *state,
        "  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode\n"
        "   0: 00000000:0050 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 1 1\n"
        "   1: 0100007F:9C40 0200000A:1538 01 00000000:00000000 00:00000000 00000000  1000        0 2 1\n",
        "/proc/5/net/tcp");
    made_up_file(
        *state,
        "0: 00000000000000000000000001000000:9C40 00000000000000000000000001000000:0035 01 0:0 0:0 0 0 0 3\n"
        "1: 00000000000000000000000001000000:9C40 0000000000000000FFFF00000100007F:0035 01 0:0 0:0 0 0 0 4\n",
        "/proc/5/net/udp6");
    made_up_file(*state,
                 "Num       RefCount Protocol Flags    Type St Inode Path\n"
                 "0000000000000000: 00000002 00000000 00010000 0001 01     5 /run/a b.sock\n"
                 "0000000000000000: 00000003 00000000 00000000 0001 03     6\n",
                 "/proc/5/net/unix");
    const char *const names[] = {
        "tcp port 80 (listening)",        "tcp 10.0.0.2:5432", "udp [::1]:53", "udp 127.0.0.1:53",
        "unix /run/a b.sock (listening)", "unix socket"};
    CLEANUP(sockets_free) struct sockets sockets = {.host = *state};
    for (uint64_t inode = 1; inode <= 7; inode++)
        vector_push(&sockets.wanted, (struct socket_sighting){5, inode});
    sockets_look_up(&sockets);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_string_equal(sockets_name(&sockets, i + 1), names[i]);
    assert_null(sockets_name(&sockets, 7));
}

static void expect_command(const char *bytes, size_t size, const char *expected)
{
    AUTO_FREE char *command = lineage_quote_command(bytes, size);
    assert_string_equal(command ? command : "(none)", expected);
}

TEST(a_command_line_is_quoted_and_a_title_is_left_as_it_is)
{
    expect_command("cc\0a b.c\0\0", 10, "cc 'a b.c' ''");
    expect_command("cc\0cut-sho", 10, "cc cut-sho");
    expect_command("postgres: walwriter  \0\0\0", 24, "postgres: walwriter");
    expect_command("\0\0", 2, "(none)");
}

TEST(descendants_are_found_at_any_depth_and_each_once)
{
    const uint32_t base = 5000000, parents[] = {0, 0, 1, 1, 3, 4, 0, 6};
    for (uint32_t i = 1; i < COUNT_OF(parents); i++)
        set_stat(*state, base + i, 'S', base + parents[i]);
    id_vector pids = {(uint32_t[]){base + 1, base + 4}, .count = 2};
    CLEANUP(id_vector_free) id_vector found = {0};
    target_find_descendants(*state, &pids, &found);
    unsigned bits = 0;
    vector_each(pid, &found)
        bits += 1U << (*pid - base);
    assert_int_equal(bits, 1 << 2 | 1 << 3 | 1 << 5);
}

TEST(a_cgroup_holds_those_below_it_and_no_namesake)
{
    assert_true(cgroup_holds("/a", "/a") && cgroup_holds("/a", "/a/b") && cgroup_holds("/", "/a"));
    assert_false(cgroup_holds("/a", "/ab") || cgroup_holds("/a", "/"));
}

#define HOST_TEST(name) cmocka_unit_test_setup_teardown(name, made_up_host_new, made_up_host_free)

int main(void)
{
    const struct CMUnitTest tests[] = {
        HOST_TEST(the_kernels_text_gives_the_call_and_its_registers),
        HOST_TEST(the_kind_of_file_decides_the_state),
        HOST_TEST(a_poll_names_its_only_descriptor_and_is_a_sleep_without_any),
        HOST_TEST(a_mutex_has_a_holder_and_a_condition_has_none),
        HOST_TEST(a_rwlock_is_one_object_for_readers_and_writers_and_no_condition_passes_for_one),
        HOST_TEST(where_the_call_says_nothing_the_threads_state_does),
        HOST_TEST(sockets_are_named_by_peer_port_or_path),
        HOST_TEST(a_command_line_is_quoted_and_a_title_is_left_as_it_is),
        HOST_TEST(descendants_are_found_at_any_depth_and_each_once),
        HOST_TEST(a_cgroup_holds_those_below_it_and_no_namesake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
