/* Facts about a host's processes, from /proc. Each call fails once the process has gone. */
#pragma once

#include "recorder/host/host.h"

#include <stdint.h>

#define PROCFS_NAME_BYTES 64

struct procfs_stat {
    char name[PROCFS_NAME_BYTES];
    char state; /* as proc(5) has it: R for runnable, S for asleep, D for disk, and so on */
    bool is_kernel;
    uint32_t parent_pid;
    uint32_t cpu;                /* where it last ran */
    uint64_t faults;             /* minor and major */
    uint64_t user_ns, system_ns; /* in whole clock ticks */
    uint64_t started_boot_ns;    /* on CLOCK_BOOTTIME, in whole clock ticks */
    uint64_t stack_start;        /* the top of the process's first stack; 0 if we may not know */
};

/* Takes apart the text of a process's or a thread's stat file. False if it is malformed. */
bool procfs_parse_stat(const char *text, struct procfs_stat *status);
/* The times are those of the whole process, also when the id is a thread's. */
bool procfs_stat(const struct host *host, uint32_t id, struct procfs_stat *status);
/* The times are the thread's own, and the cost does not grow with the number of threads. */
bool procfs_thread_stat(const struct host *host, uint32_t pid, uint32_t tid, struct procfs_stat *status);

/* These are for the caller to free, or NULL. */
char *procfs_executable(const struct host *host, uint32_t pid);
/* The process's cgroup v2; or, where that is only the root, its cgroup under v1's cpu controller. */
char *procfs_cgroup(const struct host *host, uint32_t pid);

/* A zombie does not count as running. */
bool procfs_is_running(const struct host *host, uint32_t pid);

/* These replace the vector's contents. A process that is gone has no threads. */
void procfs_list_threads(const struct host *host, uint32_t pid, id_vector *tids);
void procfs_list_processes(const struct host *host, id_vector *pids);

/* What follows a key such as "CapEff:" in the text of /proc/ID/status. NULL if the text is NULL or lacks the
 * key. */
const char *procfs_status_field(const char *status, const char *key);
/* The last decimal number on the line of /proc/ID/status that starts with key; else fallback. */
uint32_t procfs_status_number(const struct host *host, uint32_t id, const char *key, uint32_t fallback);
/* Whether the task catches the signal. Also true if that cannot be read. */
bool procfs_has_handler(const struct host *host, uint32_t id, int signal);
