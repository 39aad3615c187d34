/* Decides whether a thread has stood still since a tick.
 *
 * A thread of ours that wakes in the tick's interrupt usually takes the CPU from the interrupted thread,
 * which then has not run one more instruction. But the scheduler may also let that thread run on for a while.
 * The scheduler's own clock tells the two apart by the gap from our wake-up to the thread's leaving the CPU.
 * The gap is zero on many kernels, and on the others it is the few microseconds that the interrupt took to
 * end. */
#pragma once

#include "recorder/host/raw_sample.h"
#include "recorder/target/scheduler.h"

#define STANDSTILL_GAPS 32

/* When a thread was last given a CPU, or last left one, on the scheduler's clock. 0 if unknown. The
 * descriptor is of its sched file. */
uint64_t standstill_read_switch_ns(int sched_fd);

/* When a thread that has just woken was made runnable, given its times from before and after its sleep, and
 * the time of its switch. 0 if it has had another turn than that one. */
uint64_t standstill_wake_ns(struct run_times before, struct run_times after, uint64_t switch_ns);

/* Learns how long a gap is on one CPU when the thread has not run. All zero is a fresh one. */
struct standstill {
    uint64_t gaps_ns[STANDSTILL_GAPS]; /* the most recent */
    size_t count;
    uint64_t refuted_gap_ns; /* the shortest after which a thread was found to have run; 0 if none */
    uint64_t readings, quickest_reading_ns;
};

/* Says how long it took to read both files of a thread, which shows how fast the processor is. */
void standstill_note_reading(struct standstill *standstill, uint64_t duration_ns);

/* Takes note of the gap, and says whether it is short enough. */
bool standstill_accepts(struct standstill *standstill, uint64_t gap_ns);

/* Says that a thread had run although this gap was accepted. */
void standstill_refute(struct standstill *standstill, uint64_t gap_ns);

/* One reading of how many turns a thread has had on a CPU. */
struct standstill_look {
    uint64_t turns, duration_ns;
};

/* For one stop of a thread. Fill in all but the last. */
struct standstill_watch {
    struct standstill_look (*look)(int schedstat_fd);
    int schedstat_fd;
    uint64_t turns; /* while it was known to stand still */
    uint64_t last_look_ns;
};

/* Whether the thread still has not run. The kernel can preempt us on our way back from a look, and run the
 * thread meanwhile. So a look that took far longer than the one before is stale, and is made again. */
bool standstill_confirm(struct standstill_watch *watch);
