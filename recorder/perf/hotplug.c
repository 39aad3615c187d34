#include "recorder/perf/hotplug.h"

#include "recorder/events/event.h"
#include "recorder/perf/attr.h"

static int open_sentinel(uint32_t cpu)
{
    struct perf_event_attr attr = attr_for_rings();
    attr.disabled = false;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    return event_open_attr(&attr, (struct event_target){.tid = -1, .cpu = (int)cpu});
}

void hotplug_watch(struct hotplug *hotplug, const struct target *target)
{
    for (size_t i = 0; i < target->online_cpus.count; i++) {
        const uint32_t cpu = target->online_cpus.items[i];
        if (target_has_cpu(target, cpu))
            vector_push(&hotplug->sentinels, (struct cpu_sentinel){open_sentinel(cpu), cpu, .cpu_index = i});
    }
}

bool hotplug_has_returned(struct cpu_sentinel *sentinel)
{
    const uint64_t before_ns = sentinel->enabled_ns;
    sentinel->enabled_ns = attr_read(sentinel->fd).enabled_ns;
    if (sentinel->enabled_ns != before_ns)
        return false;
    descriptor_release(&sentinel->fd);
    sentinel->enabled_ns = 0;
    /* This fails for as long as the CPU is offline. */
    sentinel->fd = open_sentinel(sentinel->cpu);
    return sentinel->fd >= 0;
}

void hotplug_free(struct hotplug *hotplug)
{
    vector_each(sentinel, &hotplug->sentinels)
        descriptor_release(&sentinel->fd);
    vector_free(&hotplug->sentinels);
}
