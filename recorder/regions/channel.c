#include "recorder/regions/channel.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/libprec/protocol.h"
#include "recorder/regions/shared_memory.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/shm.h>
#include <unistd.h>

_Static_assert(REGION_MAX_EVENTS == PROTOCOL_EVENTS, "a report has room for every event");

/* The part of the ring of switches that is trusted: the program may be overwriting the oldest. */
#define SWITCHES_KEPT (PROTOCOL_SWITCHES - PROTOCOL_SWITCHES / 16)
#define MOST_UNBALANCED_WARNINGS 10

/* The program can write anything into the segment, so every number read from it is bounded before use. */
struct channel {
    struct protocol_segment *segment; /* NULL if there is a problem */
    char *problem;
    bool starts_paused;
    uint64_t samples_undecided;
    VECTOR(struct costs) costs; /* by region number */
};

static void describe_counter(struct protocol_counter *shared, const struct region_counter *counter)
{
    const struct perf_event_attr *wanted = &counter->attr;
    /* Pinned, since counts that are multiplexed cannot be scaled for a short region. */
    struct perf_event_attr attr = {
        .type = wanted->type,
        .size = sizeof attr,
        .config = wanted->config,
        .config1 = wanted->config1,
        .config2 = wanted->config2,
        .pinned = 1,
        .exclude_user = wanted->exclude_user,
        .exclude_kernel = wanted->exclude_kernel,
        .exclude_hv = wanted->exclude_hv,
        .exclude_guest = wanted->exclude_guest,
    };
#ifdef __aarch64__
    /* Arm's driver lets user mode read only an event that asks for it. */
    if (attr.type == PERF_TYPE_HARDWARE || attr.type == PERF_TYPE_HW_CACHE || attr.type == PERF_TYPE_RAW)
        attr.config1 |= 2;
#endif
    _Static_assert(sizeof attr <= sizeof shared->attr, "the protocol has room for it");
    memcpy(shared->attr, &attr, sizeof attr);
    shared->event = counter->event;
}

struct channel *channel_open(const struct channel_request *request, text_vector *environment)
{
    struct channel *channel = memory_new(1, sizeof *channel);
    channel->starts_paused = request->paused;
    int id = -1;
    void *memory = NULL;
    struct error *error = request->counter_count > PROTOCOL_COUNTERS
                              ? error_new("regions take at most %d counters", PROTOCOL_COUNTERS)
                              : shared_memory_new(sizeof *channel->segment, &id, &memory);
    struct protocol_segment *segment = channel->segment = memory;
    if (!segment) {
        channel->problem = text_format("libprec's calls will do nothing: %s", error->message);
        error_free(error);
        return channel;
    }

    segment->token = clock_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
    segment->flags = request->purpose == CHANNEL_COUNT ? PROTOCOL_COUNT_REGIONS : PROTOCOL_OBEY_PAUSES;
    if (request->simulated)
        segment->flags |= PROTOCOL_SIMULATED;
    segment->switch_count = request->paused;
    segment->counter_count = (uint32_t)request->counter_count;
    for (size_t index = 0; index < request->counter_count; index++)
        describe_counter(&segment->counters[index], &request->counters[index]);
    vector_push(environment, text_format(PROTOCOL_VARIABLE "=%d:%" PRIu64, id, segment->token));
    return channel;
}

void channel_close(struct channel *channel)
{
    if (!channel)
        return;
    if (channel->segment)
        shmdt(channel->segment);
    free(channel->problem);
    vector_free(&channel->costs);
    free(channel);
}

const char *channel_problem(const struct channel *channel)
{
    return channel->problem;
}

static uint64_t switch_count(const struct channel *channel)
{
    return channel->segment ? __atomic_load_n(&channel->segment->switch_count, __ATOMIC_ACQUIRE) : 0;
}

static uint64_t switch_time_ns(const struct channel *channel, uint64_t index)
{
    return __atomic_load_n(&channel->segment->switch_ns[index % PROTOCOL_SWITCHES], __ATOMIC_RELAXED);
}

bool channel_is_paused(struct channel *channel, uint64_t time_ns)
{
    uint64_t high = switch_count(channel);
    uint64_t low = high > SWITCHES_KEPT ? high - SWITCHES_KEPT : 0;
    if (low && time_ns < switch_time_ns(channel, low)) {
        channel->samples_undecided++;
        return true;
    }
    /* Finds how many switches came before the time. */
    while (low < high) {
        const uint64_t middle = low + (high - low) / 2;
        if (switch_time_ns(channel, middle) <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low & 1;
}

bool channel_was_paused(const struct channel *channel)
{
    return switch_count(channel) > 0;
}

void channel_add_costs(struct channel *channel, uint32_t region, const struct costs *costs)
{
    if (region >= PROTOCOL_REGIONS)
        return;
    if (region >= channel->costs.count)
        vector_resize(&channel->costs, region + 1);
    costs_add(&channel->costs.items[region], costs);
}

static char *region_name(const struct protocol_region *region)
{
    const size_t length = strnlen(region->name, sizeof region->name);
    return text_format("%.*s%s", (int)length, region->name, length == sizeof region->name ? "..." : "");
}

static void warn_of_unbalanced(const struct protocol_region *region, text_vector *warnings)
{
    AUTO_FREE char *name = region_name(region);
    if (region->begun > region->ended) {
        const uint64_t count = region->begun - region->ended;
        vector_push(warnings, text_format("Region \"%s\" was begun %" PRIu64 " time%s without being ended in "
                                          "that thread. Call prec_region_end on every way out of it.",
                                          name, count, text_plural(count)));
    }
    if (region->stray_ends)
        vector_push(warnings, text_format("Region \"%s\" was ended %" PRIu64 " time%s without having been "
                                          "begun in that thread, which changed nothing.",
                                          name, region->stray_ends, text_plural(region->stray_ends)));
}

static void report_regions(const struct channel *channel, struct region_report *report)
{
    size_t unbalanced = 0;
    for (size_t number = 0; number < channel->segment->region_count && number < PROTOCOL_REGIONS; number++) {
        const struct protocol_region shared = channel->segment->regions[number];
        if ((shared.begun > shared.ended || shared.stray_ends) && unbalanced++ < MOST_UNBALANCED_WARNINGS)
            warn_of_unbalanced(&shared, &report->warnings);
        if (!shared.ended)
            continue;
        struct region region = {.name = region_name(&shared), .calls = shared.ended, .absent = shared.absent};
        memcpy(region.counts, shared.counts, sizeof region.counts);
        if (number < channel->costs.count)
            region.costs = channel->costs.items[number];
        vector_push(&report->regions, region);
    }
    if (unbalanced > MOST_UNBALANCED_WARNINGS)
        vector_push(&report->warnings, text_format("In all, %zu regions had unbalanced calls.", unbalanced));
}

static void warn_of_absent(const struct protocol_segment *segment, struct region_report *report)
{
    uint32_t absent = 0;
    vector_each(region, &report->regions)
        absent |= region->absent;
    const int errnum = (int)segment->open_errno;
    if (absent && errnum)
        vector_push(&report->warnings,
                    text_format("Some regions lack counts, since a thread could not open its counters: %s.%s",
                                strerror(errnum), errnum == EMFILE ? " Raise ulimit -n." : ""));
    else if (absent)
        vector_push(
            &report->warnings,
            text_copy("Some regions lack counts: either the CPU has too few counters, so ask for fewer "
                      "events with -e, or the program closed libprec's descriptors inside them."));
}

static void warn_of_ignored_calls(const struct protocol_segment *segment, text_vector *warnings)
{
    if (segment->calls_without_name)
        vector_push(warnings,
                    text_format("libprec ignored %" PRIu64 " call%s with NULL for a name.",
                                segment->calls_without_name, text_plural(segment->calls_without_name)));
    if (segment->calls_without_room)
        vector_push(warnings, text_format("libprec had no room for %" PRIu64 " call%s. Use at most %d names.",
                                          segment->calls_without_room,
                                          text_plural(segment->calls_without_room), PROTOCOL_REGIONS));
}

void channel_report(const struct channel *channel, struct region_report *report)
{
    const struct protocol_segment *segment = channel->segment;
    if (!segment)
        return;
    report_regions(channel, report);
    warn_of_absent(segment, report);
    warn_of_ignored_calls(segment, &report->warnings);
    if (channel->samples_undecided)
        vector_push(&report->warnings,
                    text_format("Samples were dropped (%" PRIu64
                                " of them), since the program paused and resumed faster than could be "
                                "followed. Pause around larger pieces of work.",
                                channel->samples_undecided));
    if (channel->starts_paused && !(segment->flags & PROTOCOL_SIMULATED) && switch_count(channel) == 1)
        vector_push(&report->warnings, text_copy(NEVER_RESUMED_WARNING));
}

void region_report_free(struct region_report *report)
{
    vector_each(region, &report->regions)
        free(region->name);
    vector_free(&report->regions);
    text_vector_free(&report->warnings);
}
