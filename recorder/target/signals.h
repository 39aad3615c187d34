/* Turns the signals that would end a tool into reads from a descriptor, so that it can finish its work,
 * and remembers the process's state from before, for a launched command to get back. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>

struct signals {
    int fd; /* readable after SIGINT, SIGTERM, SIGHUP, SIGQUIT or SIGCHLD */
    sigset_t original_mask;
    struct sigaction original_child_action;
    unsigned long original_thread_action[8]; /* as the kernel has it */
    struct rlimit original_descriptors;
    int original_niceness;
};

/* Call it once, before any thread starts. It also blocks SIGPIPE and SIGXFSZ, so that writes fail
 * instead, and raises the soft limit on descriptors. A SIGHUP that was ignored, as by nohup, stays so. */
MUST_CHECK struct error *signals_open(struct signals *signals);
void signals_close(struct signals *signals);

/* The next pending signal other than SIGCHLD, or 0. Never waits. */
int signals_next(const struct signals *signals);

/* For a child, between fork and exec. */
void signals_restore(const struct signals *signals);
