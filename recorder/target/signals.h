/* Turns the signals that would end or suspend a tool into reads from a descriptor, so that it can finish its
 * work first. Also remembers the process's state from before, which a launched command gets back. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

struct signals {
    int fd; /* readable while a signal is pending, SIGCHLD included */
    sigset_t original_mask;
    struct sigaction original_child_action;
    unsigned long original_thread_action[8]; /* as the kernel has it */
    struct rlimit original_descriptors;
    int original_niceness;
};

/* Call it once, before any thread starts. It also blocks SIGPIPE and SIGXFSZ, so that writes fail
 * instead, and raises the soft limit on descriptors. Signals that were ignored, as SIGHUP is under nohup,
 * stay so, except for SIGINT, SIGQUIT and SIGTERM. */
MUST_CHECK struct error *signals_open(struct signals *signals);
void signals_close(struct signals *signals);

/* For a tool that has no command: returns the next pending signal that would have ended it, or 0. At a
 * SIGTSTP it suspends the tool, and otherwise it never waits. */
int signals_next(const struct signals *signals);

/* Takes the next pending signal other than SIGCHLD, and does nothing about it. False if there is none. */
bool signals_read(const struct signals *signals, struct signalfd_siginfo *info);
/* Takes this signal if it is pending, and says whether it was. */
bool signals_take(int number);

/* The signals that have reached the tool in the last few seconds, as /proc writes such a set: bit N - 1
 * stands for signal N. SIGCHLD counts only if it came from kill. Any thread may ask. */
uint64_t signals_recent(void);

/* Stops the whole tool by this signal, and returns when it is continued. */
void signals_suspend(int number);
/* Between these two calls signals_suspend waits, so that it cannot prolong a stop that the calling thread
 * has caused in another process. Several threads may be between them at once. */
void signals_defer_suspension(void);
void signals_allow_suspension(void);

/* Says that a SIGINT has killed the command. */
void signals_note_interrupted_command(void);
/* Call it last. If a SIGINT killed the command and reached the tool too, this ends the tool by SIGINT. Only
 * then does a shell abandon the loop or script that ran the tool. */
void signals_end_if_interrupted(void);

/* For a child, between fork and exec. */
void signals_restore(const struct signals *signals);
