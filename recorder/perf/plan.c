#include "recorder/perf/plan.h"

#include "recorder/events/choose.h"
#include "recorder/events/rate.h"
#include "recorder/host/procfs.h"

#include <sys/param.h>
#include <sys/utsname.h>

#define FLAT_SAMPLE_BYTES 48
#define CHAIN_AND_REGISTER_BYTES 512
/* This stands in for the rate of an event that depends on the program. */
#define GUESSED_RATE_HZ (2 * (uint64_t)DEFAULT_FREQUENCY_HZ)
/* A dense twin samples at most this many times as often as its event, and at most this fast. */
#define MOST_DENSE_RATIO 8
#define MOST_DENSE_HZ 8000
/* Twins take up to as many descriptors again, so an attach to more threads times CPUs than this has none. */
#define MOST_PLACES_WITH_TWINS 256

struct sample_flow plan_flow(const event_list *events, enum stack_mode stacks, uint32_t stack_size)
{
    struct sample_flow flow = {.stack_size = stack_size,
                               .other_bytes = stacks ? CHAIN_AND_REGISTER_BYTES : FLAT_SAMPLE_BYTES};
    vector_each(event, events) {
        const uint64_t rate_hz = rate_expected_hz(event);
        flow.rate_hz += rate_hz ? rate_hz : GUESSED_RATE_HZ;
    }
    return flow;
}

bool plan_has_room_for_twins(const struct target *target)
{
    CLEANUP(id_vector_free) id_vector tids = {0};
    size_t places = 0;
    vector_each(pid, &target->pids) {
        procfs_list_threads(&this_host, *pid, &tids);
        places += tids.count * target->online_cpus.count;
    }
    return places <= MOST_PLACES_WITH_TWINS;
}

uint64_t plan_dense_hz(const struct target *target, struct sample_flow flow, size_t ring_bytes)
{
    /* CPU-wide events run on from one task to the next, and so need no dense twins. */
    if (target->system_wide || !plan_has_room_for_twins(target))
        return 0;
    const uint64_t unthrottled_hz = rate_limit_hz() / 2, held_hz = sizing_dense_hz(flow, ring_bytes);
    return MIN(MOST_DENSE_HZ, MIN(unthrottled_hz, held_hz));
}

static bool has_next_periods(const struct event *event)
{
    if (event->kind != KIND_HARDWARE || event->period)
        return false;
    struct utsname system = {0};
    uname(&system);
    return periods_are_next(system.machine, system.release);
}

bool plan_needs_stream_ids(const event_list *events)
{
    vector_each(event, events)
        if (has_next_periods(event))
            return true;
    return false;
}

static struct twins plan_twins(const struct event *event, uint64_t most_dense_hz, bool may_be_costly)
{
    const uint64_t period = rate_fixed_period(event), rate_hz = rate_expected_hz(event);
    struct twins twins = {.periods[PACE_USUAL] = period};
    const uint64_t ratio = rate_hz ? MIN(most_dense_hz / rate_hz, MOST_DENSE_RATIO) : MOST_DENSE_RATIO;
    if (most_dense_hz && (event->kind == KIND_HARDWARE || event->kind == KIND_CLOCK) && ratio >= 2)
        twins.periods[PACE_DENSE] = period / ratio;
    if (may_be_costly && event->has_default_rate && rate_hz > SPARSE_FREQUENCY_HZ)
        twins.periods[PACE_SPARSE] = period * rate_hz / SPARSE_FREQUENCY_HZ;
    return twins;
}

struct fed_event plan_event(const struct event *event, const struct perf_event_attr *shared,
                            uint64_t most_dense_hz, bool may_be_costly)
{
    const bool is_hardware = event->kind == KIND_HARDWARE;
    struct fed_event plan = {
        .layout = {.sample_type = shared->sample_type,
                   .period = event->period,
                   .register_count = (unsigned)__builtin_popcountll(shared->sample_regs_user)},
        .lacks_user = is_hardware && !event->user,
        .lacks_kernel = is_hardware && !event->kernel,
        .has_next_periods = has_next_periods(event),
        .twins = plan_twins(event, most_dense_hz, may_be_costly)};
    /* A dense twin's sample stands for the event's period, and not for the one that the kernel would report.
     */
    if (plan.twins.periods[PACE_DENSE])
        plan.layout.period = plan.twins.periods[PACE_USUAL];
    if (!plan.layout.period)
        plan.layout.sample_type |= PERF_SAMPLE_PERIOD;
    /* Even a flat sample needs its user address, in case it skids into the kernel. */
    if (plan.lacks_kernel)
        plan.layout.sample_type |= PERF_SAMPLE_CALLCHAIN;
    return plan;
}
