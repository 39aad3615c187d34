/* Divides a burst into the windows of which one will count. The real thread is timed over exactly that one,
 * so each end of a window must be a point that a hardware breakpoint can recognise: one of the first few
 * accesses to some byte, or of the first few executions of some branch.
 *
 * A breakpoint must not change the speed that it measures. Each hit costs microseconds, so fewer are better.
 * One on data makes rep movs and rep stos many times slower while it is set. One on code does the same to all
 * the code in its cache line. */
#pragma once

#include "recorder/replay/protocol.h"

#include <stddef.h>

#define WINDOW_MOST_HITS 64
/* A shorter burst has not warmed the first-level cache by the time its window begins. */
#define WINDOW_LEAST_BURST_STEPS 50000

struct window_end {
    struct replay_marker marker;
    struct replay_counts counts; /* from the burst's start up to the marker */
};

/* Whether the code goes over the same large data again and again. After a pause, it takes several times over
 * before the real caches hold that data again, so it needs a longer warming. progress has the counts at even
 * distances, the last being the whole burst's. */
bool burst_window_is_repeating(const struct replay_counts *progress, size_t progress_count);

/* Chooses among the candidates, and sets the reply's windows and markers. If no two will do, the one window
 * is the burst's second half and has no markers. Returns the step at which the first window begins. */
uint64_t burst_window_choose(const struct window_end *candidates, size_t count,
                             const struct replay_counts *progress, size_t progress_count,
                             struct replay_reply *reply);
