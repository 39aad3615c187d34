#include "recorder/ptrace/calls.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/host/procfs.h"

#include <dirent.h>
#include <errno.h>
#include <linux/major.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>
#include <unistd.h>

enum {
    ARGUMENT_FD,
    ARGUMENT_BUFFER,
    ARGUMENT_SIZE,
    ARGUMENT_FLAGS,
    ARGUMENT_TIMEOUT = ARGUMENT_FLAGS
};

/* The most that Linux moves in one call. */
#define MOST_TRANSFER 0x7ffff000

enum damage {
    DAMAGE_NONE,
    DAMAGE_INTERRUPTED, /* EINTR, with nothing done */
    DAMAGE_REPEATABLE,  /* a short read from an endless source */
    DAMAGE_UNFINISHED,  /* part of a transfer */
};

static bool is_epoll_wait_ms(long number)
{
#ifdef SYS_epoll_wait
    if (number == SYS_epoll_wait)
        return true;
#endif
    return number == SYS_epoll_pwait;
}

static bool is_epoll_wait(long number)
{
#ifdef SYS_epoll_pwait2
    if (number == SYS_epoll_pwait2)
        return true;
#endif
    return is_epoll_wait_ms(number);
}

static char *descriptor_path(pid_t tid, const struct system_call *call)
{
    return host_path(&this_host, "/proc/%d/fd/%d", tid, (int)call->arguments[ARGUMENT_FD]);
}

static struct stat describe_descriptor(pid_t tid, const struct system_call *call)
{
    AUTO_FREE char *path = descriptor_path(tid, call);
    struct stat file;
    return stat(path, &file) == 0 ? file : (struct stat){0};
}

static bool is_stream_socket(pid_t tid, const struct system_call *call)
{
    AUTO_FREE char *path = descriptor_path(tid, call);
    char protocol[32] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    return strstr(protocol, "TCP") || strstr(protocol, "STREAM");
}

static enum damage assess_short_count(pid_t tid, const struct system_call *call)
{
    const uint64_t flags = call->arguments[ARGUMENT_FLAGS];
    struct stat file;
    switch (call->number) {
    case SYS_getrandom:
        return DAMAGE_REPEATABLE;
    case SYS_read:
    case SYS_pread64:
        /* /dev/zero, /dev/urandom and their kin; minors 1 to 4 and 11 are memory, ports and the log. */
        file = describe_descriptor(tid, call);
        return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR && minor(file.st_rdev) >= 5 &&
                       minor(file.st_rdev) <= 9
                   ? DAMAGE_REPEATABLE
                   : DAMAGE_NONE;
    case SYS_write:
        file = describe_descriptor(tid, call);
        return S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) || S_ISCHR(file.st_mode) ? DAMAGE_UNFINISHED
                                                                                         : DAMAGE_NONE;
    case SYS_sendto:
        return flags & MSG_DONTWAIT ? DAMAGE_NONE : DAMAGE_UNFINISHED;
    case SYS_recvfrom:
        return (flags & (MSG_WAITALL | MSG_PEEK | MSG_DONTWAIT)) == MSG_WAITALL && is_stream_socket(tid, call)
                   ? DAMAGE_UNFINISHED
                   : DAMAGE_NONE;
    default:
        return DAMAGE_NONE;
    }
}

/* An epoll_wait that lost its descriptor can still be made again if the process has only one it can be. */
static bool recover_first_argument(pid_t tid, struct system_call *call)
{
    AUTO_FREE char *path = host_path(&this_host, "/proc/%d/fd", tid);
    DIR *folder = is_epoll_wait(call->number) ? opendir(path) : NULL;
    if (!folder)
        return false;
    unsigned count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        char target[32] = "";
        if (readlinkat(dirfd(folder), entry->d_name, target, sizeof target - 1) > 0 &&
            strcmp(target, "anon_inode:[eventpoll]") == 0) {
            call->arguments[ARGUMENT_FD] = strtoul(entry->d_name, NULL, 10);
            count++;
        }
    }
    closedir(folder);
    return count == 1;
}

static enum damage assess(pid_t tid, struct system_call *call)
{
    /* After EINTR from close, the descriptor is gone all the same. */
    if (call->result == -EINTR && call->number != SYS_close)
        return !call->lost_first_argument || recover_first_argument(tid, call) ? DAMAGE_INTERRUPTED
                                                                               : DAMAGE_NONE;
    const uint64_t wanted = call->arguments[call->number == SYS_getrandom ? 1 : ARGUMENT_SIZE];
    return !call->lost_first_argument && call->result > 0 && (uint64_t)call->result < wanted &&
                   wanted <= MOST_TRANSFER
               ? assess_short_count(tid, call)
               : DAMAGE_NONE;
}

/* Keeps a stream of ignored signals from putting a timeout off for ever. */
static void shorten_timeout(struct repair *repair, struct system_call *call, uint64_t deadline_ns,
                            uint64_t slept_ns)
{
    const int timeout_ms = (int)call->arguments[ARGUMENT_TIMEOUT];
    if (!is_epoll_wait_ms(call->number) || timeout_ms <= 0)
        return;
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    repair->deadline_ns = deadline_ns ? deadline_ns : now_ns - slept_ns + (uint64_t)timeout_ms * NS_PER_MS;
    call->arguments[ARGUMENT_TIMEOUT] =
        repair->deadline_ns > now_ns ? (repair->deadline_ns - now_ns + NS_PER_MS - 1) / NS_PER_MS : 0;
}

void repair_begin(struct repair *repair, pid_t tid, const struct cpu_state *state, int signal,
                  uint64_t slept_ns)
{
    const uint64_t deadline_ns = repair->deadline_ns;
    repair->deadline_ns = 0;
    struct system_call call = state->call;
    /* Without the kernel's word that a call just ended, a true EINTR could be seen again after its handler.
     */
    if (!state->after_call || (call.lost_first_argument && repair->saw_true_interruption))
        return;
    const enum damage damage = assess(tid, &call);
    if (damage == DAMAGE_NONE)
        return;
    if (signal && procfs_has_handler(&this_host, (uint32_t)tid, signal)) {
        repair->saw_true_interruption = true;
        return;
    }
    repair->spoilt = call;
    repair->ip = state->ip;
    if (damage == DAMAGE_INTERRUPTED) {
        shorten_timeout(repair, &call, deadline_ns, slept_ns);
    } else if (damage == DAMAGE_UNFINISHED) {
        call.arguments[ARGUMENT_BUFFER] += (uint64_t)call.result;
        call.arguments[ARGUMENT_SIZE] -= (uint64_t)call.result;
    }
    repair->changes_arguments = memcmp(call.arguments, repair->spoilt.arguments, sizeof call.arguments) != 0;
    if (cpu_call_again(tid, &call))
        repair->stage = REPAIR_PREPARED;
}

void repair_cancel(struct repair *repair, pid_t tid)
{
    if (repair->stage == REPAIR_PREPARED)
        cpu_end_call(tid, &repair->spoilt, repair->ip);
    repair->stage = REPAIR_NONE;
    repair->was_cut_again = false;
}

static bool is_of_transfer(const struct repair *repair)
{
    return repair->spoilt.result > 0 && repair->changes_arguments;
}

bool repair_is_transferring(const struct repair *repair)
{
    return repair->was_cut_again || (repair->stage != REPAIR_NONE && is_of_transfer(repair));
}

bool repair_advance(struct repair *repair, pid_t tid, struct cpu_state *state)
{
    if (repair->stage == REPAIR_PREPARED) {
        repair->stage = REPAIR_ENTERED;
        return false;
    }
    repair->stage = REPAIR_NONE;
    if (!cpu_read(tid, state))
        return false;
    struct system_call call = repair->spoilt;
    const long result = state->call.result;
    if (is_of_transfer(repair)) {
        call.result += result > 0 ? result : 0;
        repair->was_cut_again = result > 0 ? (uint64_t)call.result < call.arguments[ARGUMENT_SIZE]
                                           : result == -EINTR || state->will_restart;
    } else {
        call.result = result;
    }
    if (result != -EINTR)
        repair->deadline_ns = 0;
    if (repair->changes_arguments)
        cpu_end_call(tid, &call, repair->ip);
    state->call = call;
    return true;
}

void repair_unattended(const struct repair *repair, pid_t tid, const struct cpu_state *state)
{
    struct system_call call = state->call;
    if (!state->after_call || (call.lost_first_argument && repair->saw_true_interruption))
        return;
    const enum damage damage = assess(tid, &call);
    if (damage == DAMAGE_INTERRUPTED || damage == DAMAGE_REPEATABLE)
        cpu_call_again(tid, &call);
}
