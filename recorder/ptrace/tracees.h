/* The threads that are being traced, and what /proc says of each. */
#pragma once

#include "base/id_map.h"
#include "recorder/host/procfs.h"
#include "recorder/ptrace/calls.h"
#include "recorder/ptrace/maps.h"

struct traced_process {
    struct maps maps;
    size_t thread_count;
};

struct thread_times {
    uint64_t cpu_ns; /* lags by up to a scheduler tick while the thread is on a CPU */
    uint64_t turns;  /* how often it has been given a CPU; 0 where the kernel does not count */
};

struct tracee {
    struct task_id task;
    struct traced_process *process;
    int status_fd, times_fd;
    struct procfs_stat status; /* as last read */
    struct repair repair;
    bool is_interrupted; /* and has not stopped yet */
    bool is_ours;        /* the command, before its exec */

    uint64_t charged_ns;      /* its CPU time up to which samples have been given */
    uint64_t calls_ns;        /* how much of that went to system calls, or to the kernel before sampling */
    uint64_t resting_turns;   /* when it was last seen off every CPU */
    uint64_t asleep_since_ns; /* 0 unless it was last seen asleep */
    uint64_t turns_at_interrupt;
    uint64_t stops, sleeps; /* the stops that we caused, and the other times that it gave up its CPU */
};

struct tracees {
    VECTOR(struct tracee *) all;
    struct id_map by_tid;
};

/* NULL if the thread is not known. */
struct tracee *tracees_find(const struct tracees *tracees, pid_t tid);
struct tracee *tracees_add(struct tracees *tracees, struct task_id task);
void tracees_remove(struct tracees *tracees, struct tracee *tracee);
void tracees_free(struct tracees *tracees);

bool tracee_read_status(const struct tracee *tracee, struct procfs_stat *status);
struct thread_times tracee_read_times(const struct tracee *tracee);
