/* Spaces the bursts so as to bound the slowdown, and shares them among the threads.
 *
 * One thread is paused at a time, and each pause is followed by a rest that is as long on average. So the
 * pauses double the run time if each holds up the whole program. That leaves room for the caches that a pause
 * cools, and for our other work. The rests vary at random, or bursts would fall in step with a program's
 * phases. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct pauses {
    uint64_t count, sum_ns, longest_ns;
};

void pauses_add(struct pauses *sum, struct pauses more);

/* Start with tick_ns and any seed in random. */
struct governor {
    uint64_t tick_ns;
    uint64_t rest_end_ns;
    uint64_t longest_wait_ns;  /* the most user time that a thread has asked with since the last pause */
    uint64_t longest_burst_ns; /* the most that a burst has stood for */
    struct pauses pauses;
    unsigned short random[3];
};

/* Whether to take a burst of a thread that has used this much user time since its last one. */
bool governor_admits(struct governor *governor, uint64_t now_ns, uint64_t user_ns);

/* Takes note of a pause that ended at this time. */
void governor_note_pause(struct governor *governor, uint64_t end_ns, uint64_t pause_ns, uint64_t user_ns);

/* The most user time that one burst may stand for. Beyond it, bursts must have been failing to reach the
 * thread. */
uint64_t governor_most_user_ns(const struct governor *governor);
