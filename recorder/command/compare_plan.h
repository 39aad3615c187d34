/* Plans the runs of prec --compare: which command goes first in each pair, and when there are enough pairs.
 *
 * Stopping as soon as the two commands look different would raise false alarms. So the plan sees only the
 * product of each pair's two times. That shows how noisy the machine is, and stays the same if the two times
 * are swapped, so it says nothing about which command is faster. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PLAN_USUAL_PAIRS 10

/* All zero is a plan before its first pair. */
struct compare_plan {
    uint32_t pairs;
    double last_level; /* the logarithm of the last pair's product */
    double steps;      /* the sum of the distances from each level to the next */
};

/* The order follows the Thue-Morse sequence: old new, new old, new old, old new... Every two pairs are
 * balanced, steady drift cancels out, and there is no period for a disturbance to fall in step with. */
bool compare_plan_starts_with_new(const struct compare_plan *plan);

void compare_plan_add_pair(struct compare_plan *plan, uint64_t one_ns, uint64_t other_ns);

bool compare_plan_is_done(const struct compare_plan *plan, uint64_t elapsed_ns);
