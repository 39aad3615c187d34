/* Finds out for how much of the time a sampled event had a hardware counter, and what to scale its weights
 * by.
 *
 * When counters run short the kernel lets events take turns, and no record says so. Only an event's running
 * time shows it. That time is also short of its enabled time whenever the task ran on another CPU, so it is
 * compared with that of the side-band event, which is on the same task and CPU and needs no counter. */
#pragma once

#include <stdint.h>

/* Of an event on one task and CPU, and of the side-band event beside it. */
struct counter_times {
    uint64_t enabled_ns, running_ns;
    uint64_t side_band_enabled_ns, side_band_running_ns;
};

/* For how long an event should have been counting, and was. */
struct turns {
    double wanted_ns, running_ns;
};

/* Adds what happened between two readings. */
void turns_add(struct turns *sum, const struct counter_times *from, const struct counter_times *to);
/* The part of the wanted time for which it ran, from 0 to 1. It is exactly 1 unless a notable part is
 * missing. */
double turns_share(struct turns turns);

/* For one event on one type of core. It starts as MULTIPLEXING_START. */
struct multiplexing {
    double scale; /* for the samples that are being fed now; 1 unless the event takes turns */
    struct turns older, newer, latest;
};
#define MULTIPLEXING_START ((struct multiplexing){.scale = 1})

/* Takes the sum since the start, and sets the scale from the last few tenths of a second of it. */
void multiplexing_update(struct multiplexing *multiplexing, struct turns so_far);
