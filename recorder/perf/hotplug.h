/* Notices a CPU that has been offline. The kernel takes all CPU-wide events off such a CPU, says nothing, and
 * does not put them back. A CPU may be gone only for a moment, so the list of online CPUs would not show it.
 * Instead an idle event stands on each CPU, and its clock stops when it is taken off. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

struct cpu_sentinel {
    int fd;
    uint32_t cpu;
    uint64_t enabled_ns;
};

/* All zero watches no CPU. */
struct hotplug {
    VECTOR(struct cpu_sentinel) sentinels;
};

void hotplug_watch(struct hotplug *hotplug, const id_vector *cpus);
/* Whether the CPU at that index in the list has lost its events since the last call, and is online again. */
bool hotplug_has_returned(struct hotplug *hotplug, size_t cpu_index);
void hotplug_free(struct hotplug *hotplug);
