/* Shows that a tick found a thread in user mode, by what the tick has charged.
 *
 * The kernel shows its charges exactly only for a whole process. That is proof if none of the process's
 * threads was in the kernel at the tick. Where that often fails, the charges of the CPU are used as well.
 * They are costlier to read, and are shown in hundredths of a second, so only some ticks move them. */
#pragma once

#include "recorder/ptrace/tick.h"

#include <stddef.h>

#define USER_MODE_PROCESSES 12

/* Start with the first two fields. It belongs to a thread that is pinned to that CPU. */
struct user_mode {
    uint32_t cpu;
    uint64_t tick_ns;

    struct {
        uint32_t pid;
        struct tick_charges charges;
    } before[USER_MODE_PROCESSES];
    size_t process_count;

    uint64_t cpu_wanted_until_ns;
    uint64_t cpu_read_ns; /* the tick after which cpu_charges was read; 0 if that is not known */
    struct tick_charges cpu_charges;
    int64_t cpu_credit_ns; /* how long we may still spend on reading them */
    bool has_cpu_proof;
};

/* Before a tick: forget all processes, then name those that the tick may hit. */
void user_mode_forget(struct user_mode *user_mode);
void user_mode_expect(struct user_mode *user_mode, uint32_t pid, size_t thread_count);

/* Just after the tick that was due at this time. */
void user_mode_note_tick(struct user_mode *user_mode, uint64_t due_ns);

/* For a process of which one thread is known to have been interrupted by that tick. */
bool user_mode_is_proven(struct user_mode *user_mode, uint32_t pid, size_t thread_count);
