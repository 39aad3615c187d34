/* Tells when tasks end so often that a sampling period is too long for them.
 *
 * Each new task starts a whole period away from its first sample, and what it has counted towards the next
 * one is lost when it ends. A task that lives less than a period is never sampled at all. */
#pragma once

#include <stdbool.h>

/* All zero is none. */
struct exit_pressure {
    double level;
    bool is_high;
};

void exit_pressure_note_exit(struct exit_pressure *pressure);
/* For a sample that stands for this many of the periods in question. */
void exit_pressure_note_sample(struct exit_pressure *pressure, double periods);
