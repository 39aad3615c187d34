/* Notices a CPU that has been offline. The kernel takes all CPU-wide events off such a CPU, says nothing, and
 * does not put them back. A CPU may be gone only for a moment, so the list of online CPUs would not show it.
 * Instead an idle event stands on each CPU, and its clock stops when it is taken off. */
#pragma once

#include "recorder/target/target.h"

struct cpu_sentinel {
    int fd;
    uint32_t cpu;
    size_t cpu_index; /* among the target's online CPUs */
    uint64_t enabled_ns;
};

/* All zero watches no CPU. */
struct hotplug {
    VECTOR(struct cpu_sentinel) sentinels;
};

/* Watches the CPUs that are sampled. The others are left in peace, since each look interrupts the CPU. */
void hotplug_watch(struct hotplug *hotplug, const struct target *target);
/* Whether the CPU has lost its events since the last call, and is online again. */
bool hotplug_has_returned(struct cpu_sentinel *sentinel);
void hotplug_free(struct hotplug *hotplug);
