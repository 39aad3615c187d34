#include "recorder/wall/calls.h"

#include "base/memory.h"

#include <string.h>
#include <sys/syscall.h>

/* Calls that are newer than our oldest headers. They have the same number on every architecture. */
#define CALL_IO_URING_ENTER 426
#define CALL_CLONE3 435
#define CALL_OPENAT2 437
#define CALL_EPOLL_PWAIT2 441
#define CALL_FUTEX_WAITV 449

#define READS(call)                                                                                          \
    {                                                                                                        \
        call, STATE_DISK, OBJECT_DESCRIPTOR, 0, true, NULL                                                   \
    }
#define WRITES(call)                                                                                         \
    {                                                                                                        \
        call, STATE_DISK, OBJECT_DESCRIPTOR, 0, false, NULL                                                  \
    }
#define LOOKS_UP(call, path_argument)                                                                        \
    {                                                                                                        \
        call, STATE_DISK, OBJECT_PATH, path_argument, false, NULL                                            \
    }
#define AWAITS_EVENT(call, state, label)                                                                     \
    {                                                                                                        \
        call, state, OBJECT_NONE, 0, true, label                                                             \
    }
#define AWAITS(call, state, label)                                                                           \
    {                                                                                                        \
        call, state, OBJECT_NONE, 0, false, label                                                            \
    }

static const struct call_kind kinds[] = {
    {SYS_futex, STATE_LOCK, OBJECT_FUTEX, 0, true, NULL},
    {SYS_ppoll, STATE_POLL, OBJECT_POLL_ARRAY, 0, true, NULL},
    {SYS_pselect6, STATE_POLL, OBJECT_SELECT_SETS, 0, true, NULL},
    {SYS_wait4, STATE_CHILD, OBJECT_PROCESS, 0, false, NULL},
    {SYS_waitid, STATE_CHILD, OBJECT_PROCESS_BY_TYPE, 1, false, NULL},
    {SYS_flock, STATE_LOCK, OBJECT_LOCKED_FILE, 0, false, NULL},
    {SYS_fcntl, STATE_LOCK, OBJECT_LOCKED_FILE, 0, false, NULL},

    AWAITS(SYS_nanosleep, STATE_SLEEP, NULL),
    AWAITS(SYS_clock_nanosleep, STATE_SLEEP, NULL),
    AWAITS(SYS_clone, STATE_CHILD, "a child's exec"),
    AWAITS(CALL_CLONE3, STATE_CHILD, "a child's exec"),
    AWAITS(SYS_semop, STATE_LOCK, "System V semaphore"),
    AWAITS(SYS_semtimedop, STATE_LOCK, "System V semaphore"),
    AWAITS(SYS_msgsnd, STATE_PIPE, "System V message queue"),
    AWAITS(SYS_mq_timedsend, STATE_PIPE, "message queue"),
    AWAITS(SYS_io_getevents, STATE_DISK, "asynchronous I/O"),
    AWAITS(SYS_io_submit, STATE_DISK, "asynchronous I/O"),
    AWAITS(SYS_sync, STATE_DISK, "all file systems"),
    AWAITS(SYS_msync, STATE_DISK, "a mapped file"),
    AWAITS(SYS_munmap, STATE_OTHER, "the address space"),
    AWAITS(SYS_mprotect, STATE_OTHER, "the address space"),
    AWAITS(SYS_madvise, STATE_OTHER, "the address space"),
    AWAITS(SYS_brk, STATE_OTHER, "the address space"),

    AWAITS_EVENT(SYS_epoll_pwait, STATE_POLL, "epoll"),
    AWAITS_EVENT(CALL_EPOLL_PWAIT2, STATE_POLL, "epoll"),
    AWAITS_EVENT(CALL_IO_URING_ENTER, STATE_POLL, "io_uring"),
    AWAITS_EVENT(CALL_FUTEX_WAITV, STATE_LOCK, "several futexes"),
    AWAITS_EVENT(SYS_rt_sigsuspend, STATE_SLEEP, "a signal"),
    AWAITS_EVENT(SYS_rt_sigtimedwait, STATE_SLEEP, "a signal"),
    AWAITS_EVENT(SYS_msgrcv, STATE_PIPE, "System V message queue"),
    AWAITS_EVENT(SYS_mq_timedreceive, STATE_PIPE, "message queue"),

    READS(SYS_read),
    READS(SYS_readv),
    READS(SYS_pread64),
    READS(SYS_preadv),
    READS(SYS_preadv2),
    READS(SYS_recvfrom),
    READS(SYS_recvmsg),
    READS(SYS_recvmmsg),
    READS(SYS_accept),
    READS(SYS_accept4),
    READS(SYS_splice),
    READS(SYS_getdents64),
    READS(SYS_readahead),
    WRITES(SYS_write),
    WRITES(SYS_writev),
    WRITES(SYS_pwrite64),
    WRITES(SYS_pwritev),
    WRITES(SYS_pwritev2),
    WRITES(SYS_sendto),
    WRITES(SYS_sendmsg),
    WRITES(SYS_sendmmsg),
    WRITES(SYS_connect),
    WRITES(SYS_sendfile),
    WRITES(SYS_copy_file_range),
    WRITES(SYS_fsync),
    WRITES(SYS_fdatasync),
    WRITES(SYS_syncfs),
    WRITES(SYS_fallocate),
    WRITES(SYS_ftruncate),
    WRITES(SYS_ioctl),

    LOOKS_UP(SYS_openat, 1),
    LOOKS_UP(CALL_OPENAT2, 1),
    LOOKS_UP(SYS_statx, 1),
    LOOKS_UP(SYS_unlinkat, 1),
    LOOKS_UP(SYS_mkdirat, 1),
    LOOKS_UP(SYS_renameat, 1),
    LOOKS_UP(SYS_renameat2, 1),
    LOOKS_UP(SYS_faccessat, 1),
    LOOKS_UP(SYS_execve, 0),

/* 32-bit architectures have second forms of these, for large files and for dates after 2038. */
#ifdef SYS_fcntl64
    {SYS_fcntl64, STATE_LOCK, OBJECT_LOCKED_FILE, 0, false, NULL},
#endif
#ifdef SYS_futex_time64
    {SYS_futex_time64, STATE_LOCK, OBJECT_FUTEX, 0, true, NULL},
    {SYS_ppoll_time64, STATE_POLL, OBJECT_POLL_ARRAY, 0, true, NULL},
    {SYS_pselect6_time64, STATE_POLL, OBJECT_SELECT_SETS, 0, true, NULL},
    AWAITS(SYS_clock_nanosleep_time64, STATE_SLEEP, NULL),
#endif
#ifdef SYS_newfstatat
    LOOKS_UP(SYS_newfstatat, 1),
    AWAITS(SYS_mmap, STATE_OTHER, "the address space"),
#endif
#ifdef SYS_sync_file_range
    WRITES(SYS_sync_file_range),
#endif
#ifdef SYS_select
    {SYS_select, STATE_POLL, OBJECT_SELECT_SETS, 0, true, NULL},
#endif
/* aarch64 has only the newer forms of these. */
#ifdef SYS_poll
    {SYS_poll, STATE_POLL, OBJECT_POLL_ARRAY, 0, true, NULL},
    AWAITS_EVENT(SYS_epoll_wait, STATE_POLL, "epoll"),
    AWAITS_EVENT(SYS_pause, STATE_SLEEP, "a signal"),
    AWAITS(SYS_vfork, STATE_CHILD, "a child's exec"),
    LOOKS_UP(SYS_open, 0),
    LOOKS_UP(SYS_stat, 0),
    LOOKS_UP(SYS_lstat, 0),
    LOOKS_UP(SYS_unlink, 0),
    LOOKS_UP(SYS_mkdir, 0),
    LOOKS_UP(SYS_rename, 0),
#endif
};

const struct call_kind *call_kind_of(long number)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].number == number)
            return &kinds[i];
    return NULL;
}

const struct call_kind *call_kind_of_restart(const char *kernel_function)
{
    return strstr(kernel_function, "nanosleep") ? call_kind_of(SYS_nanosleep)
           : strstr(kernel_function, "futex")   ? call_kind_of(SYS_futex)
           : strstr(kernel_function, "poll")    ? call_kind_of(SYS_ppoll)
                                                : NULL;
}
