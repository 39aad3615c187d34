#include "recorder/count/budget.h"

#include "base/text.h"

#include <sched.h>
#include <unistd.h>

static bool needs_counter(const struct counted_event *counted)
{
    return counted->source == SOURCE_COUNTER && counted->event.kind == KIND_HARDWARE;
}

/* Pins the event on our own thread, and returns whether it got a counter. *fd is the caller's to release. */
static bool pin(const struct event *event, uint32_t cpu, int *fd)
{
    const struct event_encoding *encoding = event_encoding_on(event, cpu);
    const struct perf_event_attr base = {.pinned = 1};
    *fd = encoding ? event_open(event, encoding, &base, (struct event_target){.cpu = -1}) : -1;
    uint64_t count;
    /* A pinned event with no counter reads as an empty file. */
    return *fd < 0 || read(*fd, &count, sizeof count) != 0;
}

static bool fits(const struct event *event, uint32_t cpu)
{
    AUTO_CLOSE int fd = -1;
    return pin(event, cpu, &fd);
}

/* Whether each total that is to be protected could still have its turn. */
static bool leaves_room(const counted_events *events, const bool *is_protected, uint32_t cpu)
{
    for (size_t i = 0; i < events->count; i++)
        if (is_protected[i] && !fits(&events->items[i].event, cpu))
            return false;
    return true;
}

static void budget_on(counted_events *events, uint32_t cpu)
{
    /* An event that only one counter can count goes to the regions, since it could not be in both. */
    bool is_protected[RUN_MAX_EVENTS] = {0};
    for (size_t i = 0; i < events->count; i++) {
        AUTO_CLOSE int fd = -1;
        const struct counted_event *counted = &events->items[i];
        is_protected[i] =
            needs_counter(counted) && pin(&counted->event, cpu, &fd) && fits(&counted->event, cpu);
    }
    int fds[RUN_MAX_EVENTS];
    for (size_t i = 0; i < events->count; i++) {
        struct counted_event *counted = &events->items[i];
        fds[i] = -1;
        if (!needs_counter(counted) || counted->is_total_only)
            continue;
        counted->is_total_only =
            !pin(&counted->event, cpu, &fds[i]) || !leaves_room(events, is_protected, cpu);
        if (counted->is_total_only)
            descriptor_release(&fds[i]);
    }
    for (size_t i = 0; i < events->count; i++)
        descriptor_release(&fds[i]);
}

/* Moves us to one of the CPUs that is allowed, and returns it; or -1. */
static int move_to(const id_vector *cpus, const cpu_set_t *allowed)
{
    vector_each(cpu, cpus) {
        cpu_set_t one;
        CPU_ZERO(&one);
        CPU_SET(*cpu, &one);
        if (CPU_ISSET(*cpu, allowed) && sched_setaffinity(0, sizeof one, &one) == 0)
            return (int)*cpu;
    }
    return -1;
}

void budget_for_regions(counted_events *events)
{
    const struct event *widest = NULL;
    vector_each(counted, events)
        if (needs_counter(counted) && (!widest || counted->event.encodings.count > widest->encodings.count))
            widest = &counted->event;
    cpu_set_t allowed;
    if (!widest || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    /* Each type of core has counters of its own, which can be tried only from there. */
    vector_each(encoding, &widest->encodings) {
        const int cpu = encoding->cpus.count ? move_to(&encoding->cpus, &allowed) : sched_getcpu();
        if (cpu >= 0)
            budget_on(events, (uint32_t)cpu);
        if (encoding->cpus.count)
            sched_setaffinity(0, sizeof allowed, &allowed);
    }
}

char *budget_warning(const counted_events *events)
{
    AUTO_FREE char *names = NULL;
    vector_each(counted, events)
        if (counted->is_total_only)
            text_append(&names, ", ", "%s", counted->event.name);
    return names
               ? text_format("Regions lack %s, since the CPU has too few counters for regions and totals at "
                             "once. Name the events that matter first in -e.",
                             names)
               : NULL;
}
