#include "recorder/target/scheduler.h"

#include "base/clock.h"
#include "base/memory.h"
#include "recorder/host/host.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#define SHORTEST_SLICE_NS (100 * NS_PER_US)

void scheduler_ask_for_short_slice(void)
{
    /* struct sched_attr, which the headers of the kernel and the C library cannot both declare. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.slice_ns = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

uint64_t scheduler_tick_ns(void)
{
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return timespec_ns(resolution);
}

bool scheduler_pin(uint32_t cpu)
{
    const size_t size = CPU_ALLOC_SIZE(cpu + 1);
    AUTO_FREE cpu_set_t *set = memory_new(1, size);
    CPU_SET_S(cpu, size, set);
    return sched_setaffinity(0, size, set) == 0;
}

/* The fourth field of /proc/loadavg is RUNNABLE/ALL. */
uint64_t scheduler_runnable_count(void)
{
    AUTO_FREE char *text = host_read_text(&this_host, "/proc/loadavg");
    const char *slash = text ? strchr(text, '/') : NULL;
    const char *blank = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    return blank ? strtoull(blank, NULL, 10) : 0;
}

struct run_times scheduler_read_times(int schedstat_fd)
{
    char text[80] = "", *at = text;
    struct run_times times = {0};
    if (pread(schedstat_fd, text, sizeof text - 1, 0) > 0) {
        times.running_ns = strtoull(at, &at, 10);
        times.waiting_ns = strtoull(at, &at, 10);
        times.turns = strtoull(at, &at, 10);
    }
    return times;
}
