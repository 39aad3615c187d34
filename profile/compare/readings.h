/* Compares the figures that are read off once for each run: wall time and peak memory. */
#pragma once

#include "profile/compare/comparison.h"

/* Fills in the comparison's wall_time and peak_memory, where its runs have them. */
void readings_judge(struct comparison *comparison, double wall_false_alarms, double memory_false_alarms);
