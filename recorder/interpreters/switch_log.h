/* The newest context switches on one CPU, in a ring that the kernel overwrites and that nobody empties. The
 * ring holds switch records alone, all of one size, so it can be read backwards from its head. */
#pragma once

#include "recorder/host/perf_abi.h"
#include "recorder/host/raw_sample.h"

struct switch_record {
    struct perf_event_header header;
    struct task_id task;
    uint64_t time_ns;
};

struct switch_log {
    const struct perf_event_mmap_page *control;
    const uint8_t *data;
    size_t size; /* a power of two */
};

/* Gives the newest record, if it says that a thread was preempted. One that left the CPU of its own accord
 * has moved on since its sample. The thread had been on the CPU without a break from *since_ns, which is at
 * most most_ns earlier. */
bool switch_log_last_preemption(const struct switch_log *log, uint64_t most_ns,
                                struct switch_record *departure, uint64_t *since_ns);

/* Whether the log proves that the thread has not come onto this CPU since that departure. */
bool switch_log_lacks_arrival(const struct switch_log *log, const struct switch_record *departure);
