#include "recorder/bursts/stopwatch.h"

#include "base/clock.h"
#include "recorder/events/event.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#define RING_PAGES 2
#define LOOK_INTERVAL_MS 10
/* A thread that is not given a CPU, or that has blocked, is waited for this long. */
#define MOST_WAIT_NS NS_PER_S
#define CALIBRATION_LAPS 9
#define CALIBRATION_HITS 17

struct counter_reading {
    uint64_t count, running_ns;
};

static struct perf_event_attr user_event(uint32_t type)
{
    return (struct perf_event_attr){.type = type,
                                    .size = sizeof(struct perf_event_attr),
                                    .read_format = PERF_FORMAT_TOTAL_TIME_RUNNING,
                                    .exclude_kernel = true,
                                    .exclude_hv = true};
}

static int open_faults(pid_t tid, int leader_fd)
{
    struct perf_event_attr attr = user_event(PERF_TYPE_SOFTWARE);
    attr.config = PERF_COUNT_SW_PAGE_FAULTS;
    return event_open_in_group(&attr, (struct event_target){.tid = tid, .cpu = -1}, leader_fd);
}

/* The counter of faults is in the breakpoint's group, and so stops with it. */
static bool open_mark(struct stopwatch_mark *mark, pid_t tid, struct replay_marker marker)
{
    struct perf_event_attr attr = user_event(PERF_TYPE_BREAKPOINT);
    attr.bp_type = marker.is_code ? HW_BREAKPOINT_X : HW_BREAKPOINT_RW;
    attr.bp_addr = marker.address;
    attr.bp_len = marker.is_code ? sizeof(long) : HW_BREAKPOINT_LEN_1;
    attr.sample_period = mark->hits = marker.hits;
    attr.wakeup_events = 1;
    attr.disabled = true;
    mark->fd = event_open_attr(&attr, (struct event_target){.tid = tid, .cpu = -1});
    mark->faults_fd = mark->fd < 0 ? -1 : open_faults(tid, mark->fd);
    return mark->faults_fd >= 0;
}

static size_t ring_bytes(void)
{
    return RING_PAGES * (size_t)getpagesize();
}

int stopwatch_set(struct stopwatch *stopwatch, pid_t tid, const struct replay_marker *markers, size_t count)
{
    *stopwatch = (struct stopwatch){.ring = MAP_FAILED};
    for (size_t i = 0; i < count; i++)
        if (!open_mark(&stopwatch->marks[stopwatch->mark_count++], tid, markers[i]))
            return errno;
    stopwatch->ring =
        mmap(NULL, ring_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED, stopwatch->marks[count - 1].fd, 0);
    if (stopwatch->ring == MAP_FAILED)
        return errno;
    for (size_t i = count; i-- > 0;)
        if (ioctl(stopwatch->marks[i].fd, PERF_EVENT_IOC_REFRESH, 1) != 0)
            return errno;
    return 0;
}

static struct counter_reading read_counter(int fd)
{
    struct counter_reading reading;
    return read(fd, &reading, sizeof reading) == sizeof reading ? reading : (struct counter_reading){0};
}

static struct lap read_lap(const struct stopwatch_mark *begin, const struct stopwatch_mark *end,
                           uint64_t most_cpu_ns)
{
    const struct counter_reading to = read_counter(end->fd), from = read_counter(begin->fd);
    if (to.count < end->hits || from.count < begin->hits || to.running_ns <= from.running_ns ||
        to.running_ns > most_cpu_ns)
        return (struct lap){0};
    const uint64_t faults_before = read_counter(begin->faults_fd).count;
    const uint64_t faults = read_counter(end->faults_fd).count;
    return (struct lap){to.running_ns - from.running_ns, faults > faults_before ? faults - faults_before : 0,
                        to.running_ns};
}

void stopwatch_read(const struct stopwatch *stopwatch, uint64_t most_cpu_ns, struct lap *laps)
{
    const uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + MOST_WAIT_NS;
    const int last_fd = stopwatch->marks[stopwatch->mark_count - 1].fd;
    while (poll(&(struct pollfd){.fd = last_fd, .events = POLLIN}, 1, LOOK_INTERVAL_MS) == 0 &&
           read_counter(last_fd).running_ns < most_cpu_ns && clock_ns(CLOCK_MONOTONIC) < end_ns)
        continue;
    for (size_t i = 0; i + 1 < stopwatch->mark_count; i++)
        laps[i] = read_lap(&stopwatch->marks[i], &stopwatch->marks[i + 1], most_cpu_ns);
}

void stopwatch_close(struct stopwatch *stopwatch)
{
    if (stopwatch->ring != MAP_FAILED)
        munmap(stopwatch->ring, ring_bytes());
    stopwatch->ring = MAP_FAILED;
    while (stopwatch->mark_count) {
        struct stopwatch_mark *mark = &stopwatch->marks[--stopwatch->mark_count];
        descriptor_release(&mark->faults_fd);
        descriptor_release(&mark->fd);
    }
}

static int compare_times(const void *left, const void *right)
{
    return ORDER(*(const uint64_t *)left, *(const uint64_t *)right);
}

/* Finds the median time of a lap that is nothing but this many hits. */
static int time_hits(uint32_t hits, uint64_t *median_ns)
{
    static volatile uint8_t bytes[2];
    uint64_t times_ns[CALIBRATION_LAPS];
    for (size_t lap = 0; lap < CALIBRATION_LAPS; lap++) {
        CLEANUP(stopwatch_close) struct stopwatch stopwatch;
        const struct replay_marker markers[] = {{(uintptr_t)&bytes[0], .hits = 1},
                                                {(uintptr_t)&bytes[1], .hits = hits}};
        const int errnum = stopwatch_set(&stopwatch, 0, markers, COUNT_OF(markers));
        if (errnum)
            return errnum;
        bytes[0] = 0;
        const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        for (uint32_t hit = 0; hit < hits; hit++)
            bytes[1] = 0;
        times_ns[lap] = clock_ns(CLOCK_MONOTONIC) - start_ns;
        if (read_counter(stopwatch.marks[1].fd).count != hits)
            return ETIME;
    }
    qsort(times_ns, CALIBRATION_LAPS, sizeof *times_ns, compare_times);
    *median_ns = times_ns[CALIBRATION_LAPS / 2];
    return 0;
}

int stopwatch_calibrate(struct stopwatch_costs *costs)
{
    uint64_t one_ns = 0, many_ns = 0;
    const int errnum = time_hits(1, &one_ns) ?: time_hits(CALIBRATION_HITS, &many_ns);
    *costs = (struct stopwatch_costs){one_ns, many_ns > one_ns ? (many_ns - one_ns) / (CALIBRATION_HITS - 1)
                                                               : one_ns};
    return errnum;
}

int stopwatch_keep_ready(void)
{
    return open_faults(0, -1);
}
