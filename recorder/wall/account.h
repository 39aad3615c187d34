/* One thread's part of a timesheet: its state, and the time that it has collected and not yet written. */
#pragma once

#include "recorder/wall/timesheet.h"

enum activity {
    ACTIVITY_UNKNOWN, /* its time is held as a wait's, until the next change shows what it was */
    ACTIVITY_RUNNING,
    ACTIVITY_RUNNABLE,
    ACTIVITY_BLOCKED,
    ACTIVITY_ENDED,
};

/* What a reading found. It owns its texts and frames. */
struct wait_place {
    struct wait_record wait;
    struct unwound_stack stack;
};

struct held_wait {
    struct wait_place *place; /* NULL if it has not been read */
    uint64_t start_ns, length_ns;
};

struct thread_account {
    struct task_id task;
    enum activity activity;
    uint64_t entered_ns; /* when that activity began */
    uint64_t counted_ns; /* its time up to here is in the sums below, or written */

    struct held_wait current;
    /* A switch record does not say when a thread was woken, only when it ran again. So a wait is held after
     * its end, until the scheduler's totals show how much of it was a wait for a CPU. */
    struct held_wait ended;

    /* Time that has no stack. Running and preempted time wait here for the thread's next sample. The signed
     * sums go below zero when one measurement comes before another that it is subtracted from. */
    int64_t running_ns, short_ns;
    uint64_t preempted_ns, unread_ns;
    uint64_t queued_ns;     /* waiting for a CPU, with no sample to come that could stand for it */
    uint64_t sums_start_ns; /* when they began to be added up */

    bool has_totals;
    struct schedule_totals totals;    /* as last read; its delay includes the preemptions seen since */
    uint64_t wake_count, unplaced_ns; /* since then: how many waits ended, and the time in no read wait */
};

/* Adds the time since the last call to the sum for the thread's activity. */
void account_count(const struct timesheet *sheet, struct thread_account *thread, uint64_t time_ns);
void account_switch(const struct timesheet *sheet, struct thread_account *thread, uint64_t time_ns,
                    enum activity activity);
void account_take_totals(const struct timesheet *sheet, struct thread_account *thread,
                         const struct schedule_totals *totals);
void account_take_sample(const struct timesheet *sheet, struct thread_account *thread,
                         const struct raw_sample *sample, const struct unwound_stack *stack);

/* Writes the waits that were read, as far as they are counted. */
void account_write_waits(const struct timesheet *sheet, struct thread_account *thread);
/* Writes the time that has no stack, except what the next sample can still take. */
void account_write_sums(const struct timesheet *sheet, struct thread_account *thread);
/* Writes everything, and frees what the thread holds. */
void account_close(const struct timesheet *sheet, struct thread_account *thread, uint64_t time_ns);

void wait_place_free(struct wait_place *place);
