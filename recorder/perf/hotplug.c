#include "recorder/perf/hotplug.h"

#include "recorder/events/event.h"
#include "recorder/perf/attr.h"

static struct cpu_sentinel open_sentinel(uint32_t cpu)
{
    struct perf_event_attr attr = attr_for_rings();
    attr.disabled = false;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    return (struct cpu_sentinel){event_open_attr(&attr, (struct event_target){.tid = -1, .cpu = (int)cpu}),
                                 cpu, 0};
}

void hotplug_watch(struct hotplug *hotplug, const id_vector *cpus)
{
    vector_each(cpu, cpus)
        vector_push(&hotplug->sentinels, open_sentinel(*cpu));
}

bool hotplug_has_returned(struct hotplug *hotplug, size_t cpu_index)
{
    struct cpu_sentinel *sentinel = &hotplug->sentinels.items[cpu_index];
    const uint64_t before_ns = sentinel->enabled_ns;
    sentinel->enabled_ns = attr_read(sentinel->fd).enabled_ns;
    if (sentinel->enabled_ns != before_ns)
        return false;
    /* This fails for as long as the CPU is offline. */
    descriptor_release(&sentinel->fd);
    *sentinel = open_sentinel(sentinel->cpu);
    return sentinel->fd >= 0;
}

void hotplug_free(struct hotplug *hotplug)
{
    vector_each(sentinel, &hotplug->sentinels)
        descriptor_release(&sentinel->fd);
    vector_free(&hotplug->sentinels);
}
