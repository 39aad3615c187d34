/* What a recorder's threads need of the kernel's scheduler in order to wake on time. */
#pragma once

#include <stdint.h>

/* From Linux 6.12, a thread with a short time slice gets a busy CPU as soon as it wakes. This asks for one
 * for the calling thread. It needs no privilege, and older kernels ignore it. */
void scheduler_ask_for_short_slice(void);

/* The time between two of the scheduler's ticks: from 1 to 10 ms, as the kernel was built. */
uint64_t scheduler_tick_ns(void);
