/* Gives short-lived tasks their share of the samples.
 *
 * Each new task starts a whole period away from its first sample, and what it has counted towards the next
 * one is lost when it ends. A task that lives less than a period is never sampled at all. So while tasks end
 * often, the kernel is switched to a dense twin of the event, whose period is a fraction of the real one, and
 * its samples are thinned here. One count runs through all tasks, so the rate and the weight of the samples
 * that remain are still those that were asked for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zero is an event with no twin. */
struct dense {
    uint64_t period;      /* of the event itself */
    uint64_t twin_period; /* 0 if there is no twin */
    bool is_wanted;       /* tasks are ending often enough for the twin to be worth its cost */

    uint32_t pressure;
    uint64_t counted,
        chosen;    /* how far the twin has come in the current period, and where its sample falls */
    bool has_kept; /* that sample has been taken */
    unsigned short random[3];
};

/* The twin samples up to ratio times as often. With a ratio below 2 there is none. */
struct dense dense_new(uint64_t period, uint64_t ratio);

void dense_note_exit(struct dense *dense);
/* Call it for every sample of the event and of its twin. Returns whether to keep the sample, whose weight is
 * then the event's period. */
bool dense_keeps(struct dense *dense, bool is_from_twin);
