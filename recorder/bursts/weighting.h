/* Says how many events of the real run each event in a burst's window stands for, and where that cannot be
 * known.
 *
 * A burst begins at a random moment of CPU time, so the window's events per nanosecond of real time, times
 * the CPU time that the burst stands for, estimates the events of that time. The window that counts is the
 * one that the thread is in at a fixed real time after the pause, since that is a random moment too. After a
 * fixed number of instructions, code that follows slower code would be met too often. */
#pragma once

#include "format/records.h"
#include "recorder/bursts/stopwatch.h"
#include "recorder/ptrace/visitor.h"

struct weighing {
    uint32_t window; /* the index of the one that counts */
    double scale;    /* only a guess where the burst was not timed */
    enum burst_gap gaps[REPLAY_COUNTERS];
};

/* There are REPLAY_MOST_WINDOWS laps, from each marker to the next. times is what the burst stands for. */
struct weighing weighting_weigh(const struct replay_reply *reply, const struct lap *laps,
                                struct stopwatch_costs costs, struct cpu_times times);

/* For an event that sums these counters, which are bits. */
enum burst_gap weighting_gap(const struct weighing *weighing, uint32_t counters);
