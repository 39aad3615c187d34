/* Says how many events of the real run each event in a burst's window stands for, and where that cannot be
 * known.
 *
 * A burst begins at a random moment of CPU time, so the window's events per nanosecond of real time, times
 * the CPU time that the burst stands for, estimates the events of that time. */
#pragma once

#include "format/records.h"
#include "recorder/bursts/stopwatch.h"
#include "recorder/ptrace/visitor.h"

struct weighing {
    double scale; /* only a guess where the burst was not timed */
    enum burst_gap gaps[REPLAY_COUNTERS];
};

/* times is what the burst stands for. */
struct weighing weighting_weigh(const struct replay_reply *reply, struct lap lap,
                                struct stopwatch_costs costs, struct cpu_times times);

/* For an event that sums these counters, which are bits. */
enum burst_gap weighting_gap(const struct weighing *weighing, uint32_t counters);
