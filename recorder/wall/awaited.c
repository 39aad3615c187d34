#include "recorder/wall/awaited.h"

#include "base/text.h"
#include "recorder/host/procfs.h"
#include "recorder/wall/calls.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/futex.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* Linux 5.14's form of FUTEX_LOCK_PI. */
#define FUTEX_LOCK_PI_MONOTONIC 13
/* What a mutex of glibc's or Rust's holds while threads wait for it. */
#define CONTENDED 2
/* In glibc's rwlock: the bit of each futex that says that it has waiters, and the bit of the count of readers
 * that says that a writer holds the lock or is next. */
#define RWLOCK_FUTEX_USED 2
#define RWLOCK_HAS_WRITER 2
#define SELECT_SET_COUNT 3

struct subject {
    const struct host *host;
    struct task_id task;
    const uint64_t *arguments;
};

static char state_of(const struct subject *subject)
{
    struct procfs_stat status;
    if (!procfs_thread_stat(subject->host, subject->task.pid, subject->task.tid, &status))
        return 0;
    return status.state;
}

struct awaited awaited_by_state(char state)
{
    if (state == 'T' || state == 't')
        return (struct awaited){.state = STATE_OTHER, .name = text_copy("stopped")};
    return (struct awaited){.state = state == 'D' ? STATE_DISK : STATE_OTHER};
}

/* This never asks a network file system, which may be the very thing that hangs. */
static mode_t file_type(const struct subject *subject, int fd)
{
    AUTO_FREE char *path = host_path(subject->host, "/proc/%" PRIu32 "/fd/%d", subject->task.tid, fd);
    struct statx status;
    return statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) == 0 ? status.stx_mode & S_IFMT
                                                                               : S_IFREG;
}

static void name_descriptor(const struct subject *subject, int fd, struct awaited *awaited)
{
    awaited->name = host_read_link(subject->host, "/proc/%" PRIu32 "/fd/%d", subject->task.tid, fd);
    if (awaited->name && text_starts_with(awaited->name, "socket:["))
        awaited->socket_inode = strtoull(awaited->name + strlen("socket:["), NULL, 10);
}

static enum thread_state state_of_file(const struct subject *subject, int fd, const struct awaited *awaited)
{
    if (!awaited->name)
        return state_of(subject) == 'D' ? STATE_DISK : STATE_OTHER;
    if (awaited->socket_inode)
        return STATE_NETWORK;
    if (text_starts_with(awaited->name, "pipe:"))
        return STATE_PIPE;
    if (text_starts_with(awaited->name, "anon_inode:"))
        return strstr(awaited->name, "timerfd") ? STATE_SLEEP : STATE_POLL;
    const mode_t type = file_type(subject, fd);
    return type == S_IFIFO ? STATE_PIPE : type == S_IFCHR ? STATE_OTHER : STATE_DISK;
}

static void read_descriptor(const struct subject *subject, int fd, struct awaited *awaited)
{
    name_descriptor(subject, fd, awaited);
    awaited->state = state_of_file(subject, fd, awaited);
    awaited->may_be_idle &= awaited->state != STATE_DISK;
}

static char *read_kernel_function(const struct subject *subject)
{
    char *name = host_read_text(subject->host, "/proc/%" PRIu32 "/wchan", subject->task.tid);
    return name ? name : text_copy("");
}

static void read_path(const struct subject *subject, uint64_t address, struct awaited *awaited)
{
    char path[PATH_MAX];
    path[thread_read_memory(subject->task.tid, address, path, sizeof path - 1)] = 0;
    awaited->name = text_copy(path);
    if (state_of(subject) != 'S')
        return;
    /* Opening a named pipe sleeps until its other end is opened. */
    AUTO_FREE char *function = read_kernel_function(subject);
    if (strstr(function, "wait_for_partner") || strstr(function, "fifo") || strstr(function, "pipe"))
        awaited->state = STATE_PIPE;
}

/* The start of glibc's pthread_mutex_t. */
struct mutex_start {
    uint32_t lock, depth, owner;
};

/* The start of glibc's pthread_rwlock_t on a 64-bit machine. */
struct rwlock_start {
    uint32_t readers, writers, phase_futex, writers_futex, zero[2], writer;
};

static bool read_rwlock(const struct subject *subject, uint32_t expected, struct awaited *awaited)
{
    const uint64_t address = awaited->futex_address / sizeof(uint64_t) * sizeof(uint64_t) -
                             offsetof(struct rwlock_start, phase_futex);
    struct rwlock_start rwlock;
    if ((expected & ~1U) != RWLOCK_FUTEX_USED ||
        thread_read_memory(subject->task.tid, address, &rwlock, sizeof rwlock) != sizeof rwlock ||
        !(rwlock.readers & RWLOCK_HAS_WRITER) || rwlock.zero[0] || rwlock.zero[1])
        return false;
    awaited->futex_address = address;
    awaited->holder_tid = rwlock.writer;
    return true;
}

static bool read_mutex(const struct subject *subject, uint32_t operation, uint32_t expected,
                       struct awaited *awaited)
{
    const uint32_t command = operation & (uint32_t)FUTEX_CMD_MASK;
    const bool inherits_priority = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI_MONOTONIC;
    const bool is_robust = (expected & ~(uint32_t)FUTEX_TID_MASK) == FUTEX_WAITERS;
    if (!inherits_priority && !is_robust && expected != CONTENDED)
        return false;
    struct mutex_start mutex = {0};
    thread_read_memory(subject->task.tid, awaited->futex_address, &mutex, sizeof mutex);
    if (inherits_priority)
        awaited->holder_tid = mutex.lock & FUTEX_TID_MASK;
    else if (!is_robust || mutex.owner == (expected & FUTEX_TID_MASK))
        awaited->holder_tid = mutex.owner;
    /* A condition variable's counter passes through the same values. glibc waits for one by the real-time
     * clock, which it uses for a mutex only with a timeout. */
    return !(operation & FUTEX_CLOCK_REALTIME) || awaited->holder_tid;
}

static void read_futex(const struct subject *subject, struct awaited *awaited)
{
    const uint32_t operation = (uint32_t)subject->arguments[1], expected = (uint32_t)subject->arguments[2];
    const bool may_be_rwlock =
        (operation & (uint32_t)FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET && operation & FUTEX_CLOCK_REALTIME;
    awaited->futex_address = subject->arguments[0];
    awaited->is_futex_shared = !(operation & FUTEX_PRIVATE_FLAG);
    awaited->may_be_idle = !(may_be_rwlock && read_rwlock(subject, expected, awaited)) &&
                           !read_mutex(subject, operation, expected, awaited);
    /* pthread_join waits on a shared futex that holds the thread's id, which the kernel clears. */
    if (awaited->may_be_idle && awaited->is_futex_shared)
        awaited->joined_tid = expected;
}

/* With no descriptor at all, poll and select are a way to sleep. */
static void name_polled(const struct subject *subject, size_t count, int only_fd, struct awaited *awaited)
{
    if (!count)
        *awaited = (struct awaited){.state = STATE_SLEEP};
    else if (count == 1)
        name_descriptor(subject, only_fd, awaited);
    else
        awaited->name = text_format("%zu descriptors", count);
}

static void read_poll_array(const struct subject *subject, struct awaited *awaited)
{
    const size_t count = (uint32_t)subject->arguments[1];
    struct pollfd first = {.fd = -1};
    if (count == 1)
        thread_read_memory(subject->task.tid, subject->arguments[0], &first, sizeof first);
    name_polled(subject, count, first.fd, awaited);
}

static void read_select_sets(const struct subject *subject, struct awaited *awaited)
{
    const uint32_t limit = (uint32_t)subject->arguments[0];
    if (limit > FD_SETSIZE)
        return;
    fd_set sets[SELECT_SET_COUNT] = {0};
    for (size_t i = 0; i < SELECT_SET_COUNT; i++)
        if (limit && subject->arguments[1 + i])
            thread_read_memory(subject->task.tid, subject->arguments[1 + i], &sets[i], sizeof sets[i]);
    size_t count = 0;
    int last_fd = -1;
    for (int fd = 0; fd < (int)limit; fd++) {
        if (FD_ISSET(fd, &sets[0]) || FD_ISSET(fd, &sets[1]) || FD_ISSET(fd, &sets[2])) {
            count++;
            last_fd = fd;
        }
    }
    name_polled(subject, count, last_fd, awaited);
}

static char *name_child(int32_t pid)
{
    return pid > 0 ? text_format("process %" PRId32, pid) : text_copy("any child");
}

static struct awaited read_object(const struct subject *subject, const struct call_kind *kind)
{
    struct awaited awaited = {.state = kind->state, .may_be_idle = kind->may_be_idle};
    const uint64_t argument = subject->arguments[kind->argument];
    switch (kind->object) {
    case OBJECT_NONE:
        awaited.name = text_copy(kind->label);
        break;
    case OBJECT_DESCRIPTOR:
        read_descriptor(subject, (int)argument, &awaited);
        break;
    case OBJECT_LOCKED_FILE:
        name_descriptor(subject, (int)argument, &awaited);
        break;
    case OBJECT_PATH:
        read_path(subject, argument, &awaited);
        break;
    case OBJECT_FUTEX:
        read_futex(subject, &awaited);
        break;
    case OBJECT_POLL_ARRAY:
        read_poll_array(subject, &awaited);
        break;
    case OBJECT_SELECT_SETS:
        read_select_sets(subject, &awaited);
        break;
    case OBJECT_PROCESS:
        awaited.name = name_child((int32_t)argument);
        break;
    case OBJECT_PROCESS_BY_TYPE:
        awaited.name = name_child((uint32_t)subject->arguments[0] == P_PID ? (int32_t)argument : 0);
        break;
    }
    return awaited;
}

struct awaited awaited_read(const struct host *host, struct task_id task, const struct blocked_call *call)
{
    const struct subject subject = {host, task, call->arguments};
    const struct call_kind *kind = call_kind_of(call->number);
    if (call->number == SYS_restart_syscall) {
        AUTO_FREE char *function = read_kernel_function(&subject);
        kind = call_kind_of_restart(function);
    }
    if (kind)
        return read_object(&subject, kind);
    const char state = state_of(&subject);
    struct awaited awaited = awaited_by_state(state);
    if (!awaited.name && call->number == NO_CALL)
        awaited.state = state == 'D' || state == 'S' ? STATE_PAGE_FAULT : STATE_OTHER;
    else if (!awaited.name)
        awaited.name = text_format("system call %ld", call->number);
    return awaited;
}
