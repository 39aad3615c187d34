/* Runs a command as it would run without us: forked and held until it can be watched, then released,
 * given each signal once, and waited for. It is never killed, and outlives a tool that is. While it is
 * stopped the tool is too, so that the shell sees the job stop.
 *
 *     launch_hold, (open events on launch.pid), launch_release,
 *     launch_wait or a loop of poll(signals.fd) and launch_poll, launch_close */
#pragma once

#include "base/vector.h"
#include "recorder/target/child.h"
#include "recorder/target/signals.h"

#include <stdbool.h>

#define EXIT_OWN_FAILURE 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

struct launch_options {
    char *const *words;             /* ends in NULL; the first is looked up in PATH */
    const text_vector *environment; /* NAME=VALUE to add, or NULL */
    const id_vector *descriptors;   /* close-on-exec descriptors that the command is to keep, or NULL */
};

/* All zero is a launch that never happened, which launch_close accepts. */
struct launch {
    pid_t pid;
    bool exited, was_killed;
    int exit_status;             /* 128 + N after signal N; 126 or 127 after a failed release */
    int stop_signal;             /* the last signal that asked the tool to stop, or 0 */
    uint64_t start_ns, wall_ns;  /* CLOCK_MONOTONIC at the release; from then to the exit */
    uint64_t user_ns, system_ns; /* of the command and the children that it waited for */
    uint64_t peak_memory_bytes;  /* the largest resident size of any one of those */
    /* The resident size of the held child, a copy of the tool. The kernel counts that into the peak, so a
     * peak that is no higher is only an upper bound. */
    uint64_t held_memory_bytes;

    const struct signals *signals;
    const char *program;
    int gate_fd;
    struct child witness;
    bool adopts_orphans;
};

/* Forks, and holds the child just before its exec. The signals and the words must outlive the launch. */
MUST_CHECK struct error *launch_hold(struct launch *launch, const struct signals *signals,
                                     const struct launch_options *options);

/* Has the command's orphaned descendants become children of the tool until launch_close, so that they can
 * still be recognised, and inspected where Yama allows that only to ancestors. launch_poll reaps them, and so
 * the tool's main thread must wait for no other child meanwhile. */
void launch_adopt_orphans(struct launch *launch);

/* Lets the child exec, and returns once it has. On an
 * error the child is gone and exit_status is set. */
MUST_CHECK struct error *launch_release(struct launch *launch);

/* Relays signals and reaps the command if it has ended. Returns launch->exited. It waits only while the
 * command is stopped. */
bool launch_poll(struct launch *launch);

/* The same until it has ended. */
void launch_wait(struct launch *launch);

/* A child that is still held ends without running the command. */
void launch_close(struct launch *launch);
