/* The perf_event_attr of each kind of event that writes to our rings. */
#pragma once

#include "format/records.h"
#include "recorder/host/perf_abi.h"

#include <stdbool.h>

/* A disabled event that counts nothing, with the sample type and the clock that all of ours share. */
struct perf_event_attr attr_for_rings(void);

/* An event that only reports maps, names, forks and exits, with as many recent features as the kernel takes.
 * It is enabled from the start, or else at the next exec. read() gives a struct attr_reading. */
struct perf_event_attr attr_for_side_band(bool follows_tasks, bool awaits_exec);

/* What every sampled event beside that one starts from. It is disabled. */
struct perf_event_attr attr_for_samples(const struct perf_event_attr *side_band, enum stack_mode stacks,
                                        uint32_t stack_size);

struct attr_reading {
    uint64_t count, enabled_ns, running_ns;
    uint64_t lost; /* 0 before Linux 6.0 */
};

/* All zero if the event cannot be read. */
struct attr_reading attr_read(int fd);

/* What a time namespace adds to our CLOCK_MONOTONIC, which the kernel's records lack. Two's complement. */
uint64_t attr_clock_offset_ns(void);
