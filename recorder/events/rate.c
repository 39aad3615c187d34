#include "recorder/events/rate.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/host/host.h"

#include <inttypes.h>
#include <sys/param.h>
#include <unistd.h>

#define MEASURING_NS (200 * NS_PER_US)
/* A counter that seems slower than this is not counting cycles. */
#define LEAST_CLOCK_HZ 50000000

uint64_t rate_limit_hz(void)
{
    AUTO_FREE char *text = host_read_text(&this_host, "/proc/sys/kernel/perf_event_max_sample_rate");
    const uint64_t limit_hz = text ? strtoull(text, NULL, 10) : 0;
    return limit_hz ? limit_hz : UINT64_MAX;
}

/* An odd period is less likely to lock step with a loop. */
static void derive_period(struct event *event)
{
    if (event->clock_hz && event->frequency_hz)
        event->period = event->clock_hz / event->frequency_hz | 1;
}

void rate_keep_to_limit(struct event *event, text_vector *notices)
{
    const uint64_t limit_hz = event->kind == KIND_PTRACE ? UINT64_MAX : rate_limit_hz();
    if (event->frequency_hz <= limit_hz)
        return;
    AUTO_FREE char *notice = text_format("sampling at %" PRIu64 " Hz instead of %" PRIu64
                                         ", which is over kernel.perf_event_max_sample_rate",
                                         limit_hz, event->frequency_hz);
    event->frequency_hz = limit_hz;
    derive_period(event);
    vector_each(said, notices)
        if (strcmp(*said, notice) == 0)
            return;
    vector_push(notices, text_copy(notice));
}

static uint64_t top_speed_hz(const struct event_encoding *encoding)
{
    AUTO_FREE char *khz = host_read_text(&this_host, "/sys/devices/system/cpu/cpu%u/cpufreq/cpuinfo_max_freq",
                                         encoding->cpus.count ? *vector_last(&encoding->cpus) : 0);
    return khz ? 1000 * strtoull(khz, NULL, 10) : 0;
}

/* Counts our own cycles for a moment. 0 if the counter does not run, as on another type of core. */
static uint64_t measured_speed_hz(const struct event *event, const struct event_encoding *encoding)
{
    struct event counting = *event;
    counting.period = counting.frequency_hz = 0;
    counting.user = true;
    struct event_encoding imprecise = *encoding;
    imprecise.precise = 0;
    const struct perf_event_attr base = {.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING};
    AUTO_CLOSE int fd = event_open(&counting, &imprecise, &base, (struct event_target){.cpu = -1});
    struct {
        uint64_t count, running_ns;
    } before, after;
    if (read(fd, &before, sizeof before) != sizeof before)
        return 0;
    for (const uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + MEASURING_NS;
         clock_ns(CLOCK_MONOTONIC) < end_ns;)
        for (volatile int step = 0; step < 10000; step++)
            continue;
    if (read(fd, &after, sizeof after) != sizeof after || after.running_ns == before.running_ns)
        return 0;
    return (after.count - before.count) * NS_PER_S / (after.running_ns - before.running_ns);
}

void rate_fit_to_clock(struct event *event)
{
    if (!event->generic ||
        (strcmp(event->generic, "cycles") != 0 && strcmp(event->generic, "ref-cycles") != 0))
        return;
    uint64_t clock_hz = 0;
    vector_each(encoding, &event->encodings) {
        /* A CPU that can change speed may be slow just now. Virtual machines state no speed, and keep to one.
         */
        const uint64_t stated_hz = top_speed_hz(encoding);
        const uint64_t speed_hz = stated_hz ? stated_hz : measured_speed_hz(event, encoding);
        clock_hz = MAX(clock_hz, speed_hz);
    }
    event->clock_hz = clock_hz < LEAST_CLOCK_HZ ? 0 : clock_hz;
    derive_period(event);
}

uint64_t rate_expected_hz(const struct event *event)
{
    if (event->frequency_hz)
        return event->frequency_hz;
    return (event->kind == KIND_CLOCK ? NS_PER_S : event->clock_hz) / event->period;
}

uint64_t rate_fixed_period(const struct event *event)
{
    return event->kind == KIND_CLOCK && event->frequency_hz ? NS_PER_S / event->frequency_hz : event->period;
}
