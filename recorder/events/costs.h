/* What the simulator counts, and the named events that are sums of those counters. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum cost_counter {
    COST_INSTRUCTIONS,
    COST_READS,
    COST_WRITES,
    COST_I1_MISSES,
    COST_D1_READ_MISSES,
    COST_D1_WRITE_MISSES,
    COST_LL_INSTRUCTION_MISSES,
    COST_LL_READ_MISSES,
    COST_LL_WRITE_MISSES,
    COST_CONDITIONALS,
    COST_CONDITIONAL_MISSES,
    COST_INDIRECTS,
    COST_INDIRECT_MISSES,
    COST_COUNTERS,
};

/* The counters of data accesses and their misses, as bits. */
#define COSTS_OF_DATA                                                                                        \
    (1U << COST_READS | 1U << COST_WRITES | 1U << COST_D1_READ_MISSES | 1U << COST_D1_WRITE_MISSES |         \
     1U << COST_LL_READ_MISSES | 1U << COST_LL_WRITE_MISSES)

struct costs {
    uint64_t of[COST_COUNTERS];
};

void costs_add(struct costs *sum, const struct costs *more);

/* References, misses and miss rates of each cache, by read and write, and branches. */
void costs_print(FILE *out, const struct costs *costs);

struct simulated_event {
    const char *name, *description;
    uint32_t counters; /* a bit for each enum cost_counter in the sum */
};

#define SIMULATED_EVENT_COUNT 12
extern const struct simulated_event simulated_events[SIMULATED_EVENT_COUNT];

/* By its name or an alias (L1D_CACHE_REFILL, PAPI_TOT_INS), in any letter case; or NULL. */
const struct simulated_event *simulated_event_find(const char *name);

uint64_t simulated_event_count(const struct simulated_event *event, const struct costs *costs);
