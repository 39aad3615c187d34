/* Finds out for how much of the time a sampled event had a hardware counter, and what to scale its weights
 * by.
 *
 * When counters run short the kernel lets events take turns, and no record says so. Only an event's running
 * time shows it. That time is also short of its enabled time whenever the task ran on another CPU, so it is
 * compared with that of the side-band event, which is on the same tasks and CPUs and needs no counter. */
#pragma once

#include <stdint.h>

/* Sums over the descriptors of one event on one core type, and over the side-band events beside them. */
struct counter_times {
    uint64_t enabled_ns, running_ns;
    uint64_t side_band_enabled_ns, side_band_running_ns;
};

/* Start it with multiplexing_restart. */
struct multiplexing {
    double scale; /* for the samples that are being fed now; 1 unless the event takes turns */
    struct counter_times first, older, newer, latest;
};

/* Forgets all that came before these times, as when sampling is turned on. */
void multiplexing_restart(struct multiplexing *multiplexing, struct counter_times now);
/* Sets the scale from the last few tenths of a second of running. */
void multiplexing_update(struct multiplexing *multiplexing, struct counter_times now);

/* For how long since the restart the event should have been counting. */
uint64_t multiplexing_wanted_ns(const struct multiplexing *multiplexing);
/* The part of that time for which it was, from 0 to 1. It is exactly 1 unless a notable part is missing. */
double multiplexing_share(const struct multiplexing *multiplexing);
