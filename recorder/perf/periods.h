/* Gives a sample taken in frequency mode the number of events that it really stands for.
 *
 * In that mode the kernel starts a counter at a period of 1, and changes the period as it learns the rate.
 * Some drivers load the next period before they write the sample, and so report that one in place of the one
 * that has just ended. While the period grows, early code would be charged many times its share. */
#pragma once

#include "base/id_map.h"

/* All zero is empty. Counters that have long been silent are forgotten, so memory is bounded. */
struct periods {
    struct id_map recent, older;
};

/* Whether a hardware event's sample carries the next period. The arguments are as uname gives them. */
bool periods_are_next(const char *architecture, const char *kernel_release);

/* For such a kernel: the period that ended with this sample. Call it for a counter's samples in order. The
 * best key for a counter is its PERF_SAMPLE_STREAM_ID, since inherited counters move between tasks. */
uint64_t periods_weigh(struct periods *periods, uint64_t counter, uint64_t reported);

void periods_free(struct periods *periods);
