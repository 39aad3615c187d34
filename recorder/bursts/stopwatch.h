/* Times the real thread between a burst's markers. Each marker gets a hardware breakpoint through
 * perf_event_open, which turns itself off at the marker's last hit and so keeps the CPU time that the thread
 * had used by then. The thread gets no signal, and the breakpoints end with their descriptors, so it is
 * unharmed if we die. */
#pragma once

#include "recorder/replay/protocol.h"

#include <sys/types.h>

struct stopwatch_mark {
    int fd, faults_fd;
    uint32_t hits;
};

struct stopwatch {
    struct stopwatch_mark marks[REPLAY_MOST_MARKERS];
    size_t mark_count;
    void *ring; /* of the last, without which it could not be waited for */
};

/* From one marker to the next. All zero if the thread did not pass both, or not in order. */
struct lap {
    uint64_t cpu_ns;
    uint64_t faults; /* page faults, whose time is in cpu_ns */
    uint64_t end_ns; /* the CPU time from the pause to its end */
};

/* How much the breakpoints themselves add to a lap. */
struct stopwatch_costs {
    uint64_t lap_ns; /* with one hit */
    uint64_t hit_ns; /* for each further one */
};

/* The thread must stand still, unless it is the caller (tid 0). Returns 0 or an errno. Close it in either
 * case. */
int stopwatch_set(struct stopwatch *stopwatch, pid_t tid, const struct replay_marker *markers, size_t count);
/* Waits until the thread has passed the last marker, has ended, or has had this much CPU time. Then fills in
 * one lap less than there are markers. */
void stopwatch_read(const struct stopwatch *stopwatch, uint64_t most_cpu_ns, struct lap *laps);
void stopwatch_close(struct stopwatch *stopwatch);

/* Measures on the calling thread. Returns 0, an errno, or ETIME if breakpoints can be set but never fire. */
int stopwatch_calibrate(struct stopwatch_costs *costs);

/* The kernel takes tens of milliseconds to open the first event of its kind. Holding this descriptor keeps
 * that out of the pauses. -1 with errno. */
int stopwatch_keep_ready(void);
