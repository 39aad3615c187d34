/* The kernel cannot change the period of an event that tasks have inherited. So an event has twins with other
 * periods, and one of them at a time samples in its place.
 *
 * The dense twin gives short-lived tasks their share, and samples while tasks end often. Its period is a
 * fraction of the event's, and its samples are thinned here. One count runs through all tasks, so the rate
 * and the weight of the samples that remain are still those that were asked for.
 *
 * The sparse twin samples while each sample is costly, unless its long period would miss short-lived tasks.
 * Each of its samples has the weight of that period. */
#pragma once

#include "recorder/perf/exit_pressure.h"

#include <stdint.h>

enum pace {
    PACE_USUAL, /* the event itself */
    PACE_DENSE,
    PACE_SPARSE,
    PACE_COUNT,
};

/* Fill in the periods, and leave the rest zero. All zero is an event with no twin. */
struct twins {
    uint64_t periods[PACE_COUNT]; /* 0 for a twin that does not exist */

    struct exit_pressure on_usual, on_sparse;
    uint64_t counted; /* how far the dense twin has come in the event's current period */
    uint64_t chosen;  /* where the sample of that period falls */
    bool has_kept;    /* that sample has been taken */
    unsigned short random[3];
};

void twins_note_exit(struct twins *twins);
/* Call it for every sample of the event and of its twins. Returns whether to keep the sample. */
bool twins_keep(struct twins *twins, enum pace pace);

/* Which of them should sample now. */
enum pace twins_best_pace(const struct twins *twins, bool are_samples_costly);
