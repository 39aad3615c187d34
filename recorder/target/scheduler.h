/* What a recorder's threads need of the kernel's scheduler in order to wake on time. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* From Linux 6.12, a thread with a short time slice gets a busy CPU as soon as it wakes. This asks for one
 * for the calling thread. It needs no privilege, and older kernels ignore it. */
void scheduler_ask_for_short_slice(void);

/* The time between two of the scheduler's ticks: from 1 to 10 ms, as the kernel was built. */
uint64_t scheduler_tick_ns(void);

/* Keeps the calling thread on that CPU. False if it may not run there. */
bool scheduler_pin(uint32_t cpu);

/* How many threads of the whole machine have a CPU or are waiting for one; 0 if that cannot be read. */
uint64_t scheduler_runnable_count(void);

/* What /proc/TID/schedstat says. All zero if it could not be read. */
struct run_times {
    uint64_t running_ns; /* lags by up to a tick while the thread is on a CPU */
    uint64_t waiting_ns; /* for a CPU */
    uint64_t turns;      /* how often it has been given one */
};

/* The descriptor is of that file. */
struct run_times scheduler_read_times(int schedstat_fd);
