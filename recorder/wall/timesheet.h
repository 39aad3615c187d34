/* Divides each thread's life into spans of running, waiting for a CPU and being blocked, so that every
 * nanosecond is in exactly one. Time for which there is no stack gets spans of its own, and is never added to
 * those that have one. It does no I/O, and is told of everything in time order. */
#pragma once

#include "base/id_map.h"
#include "recorder/unwind/unwinder.h"
#include "recorder/wall/change.h"

/* A wait that was not read counts as short below this length, and as unread from there on. */
#define SHORT_WAIT_NS (10 * NS_PER_MS)

struct span {
    struct task_id task;
    uint64_t start_ns, length_ns;
    uint32_t cpu;
    const struct wait_record *wait;    /* NULL for running code that was sampled */
    const struct unwound_stack *stack; /* NULL if the wait has a gap */
};

/* How a running sample's weight relates to the thread's measured CPU time. */
enum sample_weighing {
    WEIGH_SINCE_LAST, /* samples fall anywhere, so each stands for all CPU time since the last */
    WEIGH_PERIOD,     /* the kernel is not sampled, so each stands for no more than its period */
    WEIGH_AS_GIVEN,   /* the source has measured it */
};

struct thread_account;

/* Fill in the first part, and leave the rest zero. */
struct timesheet {
    void (*write)(void *context, const struct span *span);
    void *context;
    /* Switches are estimated by polling, so only the scheduler's totals say what a thread did between two
     * waits. */
    bool is_polled;
    enum sample_weighing weighing;
    uint64_t period_ns; /* grows to the longest that a sample has had */

    bool is_counting;
    bool is_losing; /* switch records are being lost */
    VECTOR(struct thread_account) threads;
    struct id_map by_tid;
};

void timesheet_free(struct timesheet *sheet);

/* Time counts only while this is on. It starts off. */
void timesheet_set_counting(struct timesheet *sheet, uint64_t time_ns, bool on);

/* Adds a thread that is running or waiting already, unless it is known. */
void timesheet_adopt(struct timesheet *sheet, uint64_t time_ns, struct task_id task);
void timesheet_fork(struct timesheet *sheet, uint64_t time_ns, struct task_id child);
/* Ends the process's other threads. */
void timesheet_exec(struct timesheet *sheet, uint64_t time_ns, uint32_t pid);
void timesheet_exit(struct timesheet *sheet, uint64_t time_ns, struct task_id task);

/* For every kind but CHANGE_READING. */
void timesheet_change(struct timesheet *sheet, const struct change *change);

/* Whether the thread has been blocked in one wait since a reading began, and that wait is not read yet. */
bool timesheet_accepts_reading(const struct timesheet *sheet, struct task_id task, uint64_t began_ns);
/* Gives that wait its kind and its stack, which is NULL if the wait has a gap. Both are copied. */
void timesheet_describe_wait(struct timesheet *sheet, struct task_id task, const struct wait_record *wait,
                             const struct unwound_stack *stack);

void timesheet_sample(struct timesheet *sheet, const struct raw_sample *sample,
                      const struct unwound_stack *stack);

/* Writes the waits that are in progress, as far as they have come. Call it about once a second. */
void timesheet_flush(struct timesheet *sheet, uint64_t time_ns);
/* Writes all that is left. */
void timesheet_finish(struct timesheet *sheet, uint64_t time_ns);
