/* Which of Intel's events a precise sample really ties to the instruction that caused them.
 *
 * From Ice Lake on, the kernel accepts a precise level for every event. But the CPU knows the instruction
 * only for events that are counted as it retires; the others, such as cache-misses, still land late. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The arguments are those of a perf_event_attr. */
bool precision_is_real_on_intel(uint32_t type, uint64_t config);
