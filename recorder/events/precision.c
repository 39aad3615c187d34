#include "recorder/events/precision.h"

#include <linux/perf_event.h>
#include <string.h>

/* The event numbers that Intel's lists mark as precise: retired instructions, micro-operations and branches,
 * front-end stalls, and loads and stores. Cycles (0x3c) are charged to the instruction that retires next. */
static const uint8_t precise_numbers[] = {0x3c, 0xc0, 0xc2, 0xc4, 0xc5, 0xc6,
                                          0xcd, 0xd0, 0xd1, 0xd2, 0xd3, 0xd4};

/* The kernel's codes for the fixed counters of instructions and of cycles. */
#define FIXED_INSTRUCTIONS 0x0100
#define FIXED_CYCLES 0x0200

bool precision_is_real_on_intel(uint32_t type, uint64_t config)
{
    const uint8_t number = (uint8_t)config;
    if (type == PERF_TYPE_HARDWARE)
        return number == PERF_COUNT_HW_CPU_CYCLES || number == PERF_COUNT_HW_INSTRUCTIONS ||
               number == PERF_COUNT_HW_BRANCH_INSTRUCTIONS || number == PERF_COUNT_HW_BRANCH_MISSES;
    /* The kernel counts data accesses with the events for retired loads and stores, and misses otherwise. */
    if (type == PERF_TYPE_HW_CACHE)
        return (number == PERF_COUNT_HW_CACHE_L1D || number == PERF_COUNT_HW_CACHE_DTLB) &&
               (uint8_t)(config >> 8) != PERF_COUNT_HW_CACHE_OP_PREFETCH &&
               (uint8_t)(config >> 16) == PERF_COUNT_HW_CACHE_RESULT_ACCESS;
    return (uint16_t)config == FIXED_INSTRUCTIONS || (uint16_t)config == FIXED_CYCLES ||
           memchr(precise_numbers, number, sizeof precise_numbers);
}
