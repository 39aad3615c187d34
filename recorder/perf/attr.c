#include "recorder/perf/attr.h"

#include "base/quantity.h"
#include "recorder/events/event.h"
#include "recorder/host/host.h"
#include "recorder/perf/ring.h"
#include "recorder/unwind/unwinder.h"

#include <errno.h>
#include <time.h>
#include <unistd.h>

#define FORMAT_TIMES (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct perf_event_attr attr_for_rings(void)
{
    return (struct perf_event_attr){.size = sizeof(struct perf_event_attr),
                                    .type = PERF_TYPE_SOFTWARE,
                                    .config = PERF_COUNT_SW_DUMMY,
                                    .sample_type = RING_SAMPLE_TYPE,
                                    .disabled = true,
                                    .exclude_kernel = true,
                                    .exclude_hv = true,
                                    .sample_id_all = true,
                                    .use_clockid = true,
                                    .clockid = CLOCK_MONOTONIC};
}

static bool kernel_accepts(struct perf_event_attr attr)
{
    attr.disabled = true;
    AUTO_CLOSE int fd = event_open_attr(&attr, (struct event_target){.cpu = -1});
    return fd >= 0 || errno != EINVAL;
}

struct perf_event_attr attr_for_side_band(bool follows_tasks, bool awaits_exec)
{
    struct perf_event_attr attr = attr_for_rings();
    attr.inherit = follows_tasks;
    attr.disabled = attr.enable_on_exec = awaits_exec;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = true;
    attr.read_format = FORMAT_TIMES | PERF_FORMAT_LOST;
    struct perf_attr_flags *flags = perf_attr_flags(&attr);
    /* Kernels pass the build-id flag on to the events that they serve after ours, and CPU-wide events come
     * first: asking there would spoil the records of every other profiler on the machine. */
    flags->build_id = follows_tasks;
    flags->ksymbol = true;
    if (kernel_accepts(attr))
        return attr;
    /* Give up the newest features first. They came with Linux 6.0, 5.12 and 5.1. */
    attr.read_format = FORMAT_TIMES;
    flags->build_id = follows_tasks && kernel_accepts(attr);
    flags->ksymbol = kernel_accepts(attr);
    return attr;
}

struct perf_event_attr attr_for_samples(const struct perf_event_attr *side_band, enum stack_mode stacks,
                                        uint32_t stack_size)
{
    struct perf_event_attr attr = attr_for_rings();
    attr.inherit = side_band->inherit;
    attr.read_format = side_band->read_format;
    if (stacks != STACKS_NONE)
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (stack_size) {
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr.sample_regs_user = unwinder_register_mask();
        attr.sample_stack_user = stack_size;
    }
    return attr;
}

struct attr_reading attr_read(int fd)
{
    struct attr_reading reading = {0};
    return read(fd, &reading, sizeof reading) > 0 ? reading : (struct attr_reading){0};
}

uint64_t attr_clock_offset_ns(void)
{
    AUTO_FREE char *offsets = host_read_text(&this_host, "/proc/self/timens_offsets");
    char *at = offsets ? strstr(offsets, "monotonic") : NULL;
    if (!at)
        return 0;
    const uint64_t seconds = (uint64_t)strtoll(at + strlen("monotonic"), &at, 10);
    return seconds * NS_PER_S + strtoull(at, NULL, 10);
}
