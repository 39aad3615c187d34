/* Code that sweeps the same large data again and again is slow for many sweeps after a pause, which is longer
 * than a burst. But it touches each byte once a sweep, so one byte's accesses tell its speed long after the
 * burst. */
#pragma once

#include "recorder/replay/protocol.h"

/* The accesses to one byte. All zero is no byte. */
struct pulse {
    uint64_t address;
    uint64_t hits, last_step;
    uint64_t least_gap, most_gap; /* the steps between two hits */
};

void pulse_note_hit(struct pulse *pulse, uint64_t step);

/* For a reply with one window, of a burst with these counts. If the pulse was steady and slow enough, this
 * adds two later hits of it to the markers. */
void pulse_add_markers(const struct pulse *pulse, const struct replay_counts *whole,
                       struct replay_reply *reply);
