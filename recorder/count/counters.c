#include "recorder/count/counters.h"

#include "base/quantity.h"
#include "base/text.h"
#include "recorder/host/host.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

/* The counters of a hybrid CPU are read one after the other, so their times never quite add up. */
#define WHOLE_SHARE 0.9999
/* CPUs are started and read one after the other too. A greater gap than this is no such accident. */
#define NOTABLE_GAP_NS (50 * NS_PER_MS)

struct reading counter_reading(const struct event *event, const struct counter_value *values, size_t count)
{
    struct counter_value sum = {0};
    for (size_t i = 0; i < count; i++) {
        sum.count += values[i].count;
        sum.running_ns += values[i].running_ns;
        /* A thread is on one core type at a time, so each type's counter is enabled for the same time.
         * Devices run side by side, so their times add up. */
        if (event->kind != KIND_HARDWARE)
            sum.enabled_ns += values[i].enabled_ns;
        else if (values[i].enabled_ns > sum.enabled_ns)
            sum.enabled_ns = values[i].enabled_ns;
    }
    const double share = sum.enabled_ns ? (double)sum.running_ns / (double)sum.enabled_ns : 1;
    if (share >= WHOLE_SHARE)
        return (struct reading){.known = true, .count = sum.count, .share = 1};
    /* A count is not extrapolated to the time spent on cores that lack the event. */
    if (event->lacks_core_types || !sum.running_ns)
        return (struct reading){.known = sum.running_ns, .count = sum.count, .share = share};
    return (struct reading){true, (uint64_t)round((double)sum.count / share), share, .scaled = true};
}

static bool is_unpaired(const counted_events *events, const struct event_encoding *encoding)
{
    vector_each(other, events)
        if (other->source == SOURCE_COUNTER && other->event.lacks_core_types && encoding->cpus.count &&
            !event_encoding_on(&other->event, encoding->cpus.items[0]))
            return true;
    return false;
}

static struct error *open_event(struct counters *counters, uint32_t index, const struct perf_event_attr *base,
                                struct event_target target)
{
    const struct event *event = &counters->events->items[index].event;
    vector_each(encoding, &event->encodings) {
        if (target.cpu >= 0 && !event_encoding_covers(encoding, (uint32_t)target.cpu))
            continue;
        const int fd = event_open(event, encoding, base, target);
        if (fd >= 0)
            vector_push(&counters->list,
                        (struct counter){fd, (uint32_t)counters->places.count - 1, index,
                                         .is_unpaired = is_unpaired(counters->events, encoding)});
        else if (errno != ESRCH)
            return event_explain_failure(event, counters->request, target, errno);
    }
    return NULL;
}

static struct error *add_place(struct counters *counters, struct counter_place place,
                               struct perf_event_attr base, struct event_target target)
{
    vector_push(&counters->places, place);
    base.disabled = 1;
    base.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    for (uint32_t i = 0; i < counters->events->count; i++)
        if (counters->events->items[i].source == SOURCE_COUNTER)
            TRY(open_event(counters, i, &base, target));
    return NULL;
}

struct error *counters_add_thread(struct counters *counters, pid_t tid, enum thread_watch watch)
{
    return add_place(
        counters,
        (struct counter_place){BREAKDOWN_THREAD, (uint32_t)tid,
                               host_read_text(&this_host, "/proc/%d/comm", tid)},
        (struct perf_event_attr){.inherit = watch != WATCH_ALONE, .enable_on_exec = watch == WATCH_FROM_EXEC},
        (struct event_target){tid, -1, false});
}

struct error *counters_add_cpu(struct counters *counters, uint32_t cpu)
{
    return add_place(counters, (struct counter_place){BREAKDOWN_CPU, cpu, NULL}, (struct perf_event_attr){0},
                     (struct event_target){-1, (int)cpu, false});
}

void counters_start(const struct counters *counters)
{
    vector_each(counter, &counters->list)
        ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
}

void counters_update(struct counters *counters)
{
    vector_each(counter, &counters->list) {
        struct counter_value value;
        counter->marked = counter->latest;
        if (read(counter->fd, &value, sizeof value) == sizeof value)
            counter->latest = value;
    }
}

/* Combines the counters of one event in one place, which start at *next, and moves *next past them. */
static struct reading take_reading(const struct counters *counters, size_t *next, bool since_mark)
{
    const struct counter *first = &counters->list.items[*next];
    VECTOR(struct counter_value) values = {0};
    double all = 0, unpaired = 0;
    for (; *next < counters->list.count; ++*next) {
        const struct counter *counter = &counters->list.items[*next];
        if (counter->place != first->place || counter->event != first->event)
            break;
        const struct counter_value from = since_mark ? counter->marked : (struct counter_value){0};
        vector_push(&values, (struct counter_value){counter->latest.count - from.count,
                                                    counter->latest.enabled_ns - from.enabled_ns,
                                                    counter->latest.running_ns - from.running_ns});
        all += (double)vector_last(&values)->count;
        unpaired += counter->is_unpaired ? (double)vector_last(&values)->count : 0;
    }
    struct reading reading =
        counter_reading(&counters->events->items[first->event].event, values.items, values.count);
    reading.unpaired = unpaired < all ? (uint64_t)((double)reading.count * unpaired / all) : reading.count;
    vector_free(&values);
    return reading;
}

static uint64_t enabled_ns(const struct counter *counter, bool since_mark)
{
    return counter->latest.enabled_ns - (since_mark ? counter->marked.enabled_ns : 0);
}

/* The kernel takes a CPU's counters away for good when it goes offline, and their clocks then stop. */
static double share_present(const struct counters *counters, const struct counter *counter, bool since_mark,
                            uint64_t longest_ns)
{
    const uint64_t own_ns = enabled_ns(counter, since_mark);
    return counters->places.items[counter->place].breakdown == BREAKDOWN_CPU &&
                   own_ns + NOTABLE_GAP_NS < longest_ns
               ? (double)own_ns / (double)longest_ns
               : 1;
}

void counters_tabulate(const struct counters *counters, bool since_mark, bool by_place, struct counts *counts)
{
    const size_t first_place = counts->tables.count + 1;
    vector_push(&counts->tables, (struct count_table){.breakdown = BREAKDOWN_TOTAL});
    for (size_t i = 0; by_place && i < counters->places.count; i++) {
        const struct counter_place *place = &counters->places.items[i];
        vector_push(&counts->tables,
                    (struct count_table){place->breakdown, place->id, .name = text_copy(place->name)});
    }
    struct count_table *total = &counts->tables.items[first_place - 1];
    for (size_t i = 0; i < counters->events->count; i++)
        total->of[i].share = 1;
    uint64_t longest_ns = 0;
    vector_each(counter, &counters->list)
        longest_ns = MAX(longest_ns, enabled_ns(counter, since_mark));
    for (size_t next = 0; next < counters->list.count;) {
        const struct counter *counter = &counters->list.items[next];
        struct reading reading = take_reading(counters, &next, since_mark);
        reading.share *= share_present(counters, counter, since_mark, longest_ns);
        if (by_place)
            counts->tables.items[first_place + counter->place].of[counter->event] = reading;
        struct reading *sum = &total->of[counter->event];
        sum->known |= reading.known;
        sum->scaled |= reading.scaled;
        sum->count += reading.count;
        sum->unpaired += reading.unpaired;
        sum->share = fmin(sum->share, reading.share);
    }
}

void counters_close(struct counters *counters)
{
    vector_each(counter, &counters->list)
        close(counter->fd);
    vector_each(place, &counters->places)
        free(place->name);
    vector_free(&counters->list);
    vector_free(&counters->places);
}
