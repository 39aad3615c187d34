#include "recorder/perf/sampler.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/events/choose.h"
#include "recorder/events/diagnose.h"
#include "recorder/host/procfs.h"
#include "recorder/interpreters/preempter.h"
#include "recorder/perf/attr.h"
#include "recorder/perf/drain.h"
#include "recorder/perf/guests.h"
#include "recorder/perf/hotplug.h"
#include "recorder/perf/memory_access.h"
#include "recorder/perf/open_events.h"
#include "recorder/perf/plan.h"
#include "recorder/target/scheduler.h"
#include "recorder/unwind/unwinder.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/stat.h>

#define SAMPLER_NICENESS (-8)
#define INITIAL_PID_NAMESPACE_INODE 0xEFFFFFFCU
#define LEAST_ATTACH_ROUNDS 3
#define CPU_CHECK_INTERVAL_NS (100 * NS_PER_MS)
/* Among this many runnable threads for each CPU, our share of one cannot copy a dense twin's stacks. */
#define CROWD_PER_CPU 100
#define GUEST_CHECK_INTERVAL_NS NS_PER_S

struct sampler {
    struct sample_source source;
    struct sampler_request request;
    struct perf_event_attr side_band_attr, sample_attr;
    struct open_events open;
    size_t vanished; /* opens that came too late for their thread */
    struct drain *drain;
    size_t ring_bytes; /* of each CPU's samples */
    queue_vector queues;
    struct feeder feeder;
    struct preempter *preempter;
    bool was_sparse;

    uint64_t next_cpu_check_ns, next_guest_check_ns;
    struct hotplug hotplug;
    uint64_t guest_ticks; /* at the start; UINT64_MAX once there is nothing more to say about guests */
};

static bool is_launched(const struct sampler *sampler)
{
    return sampler->request.command && !sampler->request.target->system_wide;
}

static void make_sample_attr(struct sampler *sampler)
{
    const struct sampler_request *request = &sampler->request;
    struct perf_event_attr *attr = &sampler->sample_attr;
    *attr = attr_for_samples(&sampler->side_band_attr, request->stacks, request->stack_size);
    if (pipeline_wants_data(sampler->feeder.pipeline))
        attr->sample_regs_user = unwinder_register_mask();
    if (plan_needs_stream_ids(request->events)) {
        attr->sample_type |= PERF_SAMPLE_STREAM_ID;
        drain_expect_stream_ids(sampler->drain);
    }
    /* Events start out enabled, because enabling them later could miss a thread that is being born just then.
     */
    sampler->open.is_sampling = attr->inherit && !request->is_delayed;
}

static void prepare_feeder(struct sampler *sampler)
{
    struct feeder *feeder = &sampler->feeder;
    const bool may_be_costly =
        pipeline_interpreters(feeder->pipeline) && plan_has_room_for_twins(sampler->request.target);
    vector_each(event, sampler->request.events) {
        struct fed_event *plan = &feeder->events[feeder->event_count++];
        *plan = plan_event(event, &sampler->sample_attr, sampler->open.most_dense_hz, may_be_costly);
        if (pipeline_wants_data(feeder->pipeline))
            plan->layout.sample_type |= memory_access_sample_type(event);
    }
    AUTO_FREE char *chain_limit = host_read_text(&this_host, "/proc/sys/kernel/perf_event_max_stack");
    struct stat space;
    feeder->cpus = &sampler->request.target->online_cpus;
    pipeline_expect_cpus(feeder->pipeline, feeder->cpus->count);
    feeder->chain_limit = chain_limit ? strtoul(chain_limit, NULL, 10) : PERF_MAX_STACK_DEPTH;
    feeder->clock_offset_ns = attr_clock_offset_ns();
    feeder->has_build_ids = perf_attr_flags(&sampler->side_band_attr)->build_id;
    feeder->is_nested =
        host_stat(&this_host, &space, "/proc/self/ns/pid") && space.st_ino != INITIAL_PID_NAMESPACE_INODE;
    feeder->follows_tasks = sampler->side_band_attr.inherit;
    feeder->may_overlap = sampler->request.target->pids.count;
}

static struct error *open_rings(struct sampler *sampler, text_vector *notices)
{
    struct sampler_request *request = &sampler->request;
    const id_vector *cpus = &request->target->online_cpus;
    const struct sample_flow flow = plan_flow(request->events, request->stacks, request->stack_size);
    const struct perf_event_attr attr = attr_for_rings();
    size_t bytes = sizing_wanted_bytes(flow, cpus->count);
    struct error *error = drain_open(&attr, cpus, &bytes, &sampler->drain);
    sampler->ring_bytes = bytes;
    sampler->open.most_dense_hz = plan_dense_hz(request->target, flow, bytes) / request->events->count;
    if (error ? error->errnum != EPERM : !sizing_is_tight(flow, bytes))
        return error;
    const struct diagnosis diagnosis = diagnose_lock_limit();
    AUTO_FREE char *advice = diagnosis_text(&diagnosis);
    if (error) {
        error_free(error);
        return error_new("cannot map the kernel's rings: %s", advice);
    }
    request->stack_size = sizing_stack_size(flow, bytes, request->is_stack_size_chosen);
    AUTO_FREE char *effect =
        request->stack_size == flow.stack_size
            ? text_copy("samples may be lost")
            : text_format("only %s of each stack is copied", quantity_size(request->stack_size).text);
    vector_push(notices, text_format("using smaller rings (%s for each CPU), so %s: %s",
                                     quantity_size(bytes).text, effect, advice));
    return NULL;
}

/* Where events are opened: on a task, a cgroup or everything, and on one of the online CPUs. */
struct place {
    struct event_target on;
    size_t cpu_index;
};

/* The descriptor is what an open just gave. A thread that has gone is no error. */
static struct error *adopt(struct sampler *sampler, struct open_event opened, struct place place)
{
    const struct event *event = &sampler->request.events->items[opened.event];
    sampler->vanished += opened.fd < 0 && errno == ESRCH;
    if (opened.fd < 0)
        return errno == ESRCH ? NULL
                              : event_explain_failure(event, sampler->request.event_request, place.on, errno);
    if (!open_events_add(&sampler->open, opened) ||
        !drain_connect(sampler->drain, opened.fd, place.cpu_index, opened.role == ROLE_SIDE_BAND))
        return errno == ESRCH ? NULL : error_system(errno, "cannot connect %s to its ring", event->name);
    if (opened.role != ROLE_SIDE_BAND)
        preempter_add_event(sampler->preempter, opened.fd, opened.cpu);
    return NULL;
}

static struct error *open_sampled(struct sampler *sampler, uint32_t index, enum pace pace, struct place place)
{
    const struct event *event = &sampler->request.events->items[index];
    const struct fed_event *plan = &sampler->feeder.events[index];
    const struct event_encoding *encoding = event_encoding_on(event, (uint32_t)place.on.cpu);
    const enum descriptor_role role = pace == PACE_USUAL ? ROLE_SAMPLES : ROLE_TWIN;
    if (!encoding || (role == ROLE_TWIN && !plan->twins.periods[pace]))
        return NULL;
    struct perf_event_attr attr = sampler->sample_attr;
    event_fill_attr(event, encoding, &attr);
    attr.sample_type = plan->layout.sample_type;
    attr.sample_max_stack = plan->lacks_kernel && sampler->request.stacks == STACKS_NONE;
    /* Seen from inside a PID namespace, the idle task looks like any task outside it. */
    attr.exclude_idle = sampler->feeder.is_nested && event->kind == KIND_CLOCK;
    if (role == ROLE_TWIN) {
        attr.freq = false;
        attr.sample_period = plan->twins.periods[pace];
    } else if (sampler->open.is_sampling) {
        attr.disabled = attr.enable_on_exec = is_launched(sampler);
    }
    const struct open_event opened = {event_open_attr(&attr, place.on),
                                      (uint32_t)place.on.cpu,
                                      role,
                                      index,
                                      .encoding = (uint32_t)(encoding - event->encodings.items),
                                      .pace = pace};
    return adopt(sampler, opened, place);
}

/* Side-band records come from the CPU where a thing happens, so they are wanted on every CPU. */
static struct error *open_at(struct sampler *sampler, struct place place)
{
    const struct sampler_request *request = &sampler->request;
    const uint32_t cpu = request->target->online_cpus.items[place.cpu_index];
    place.on.cpu = (int)cpu;
    const int fd = event_open_attr(&sampler->side_band_attr, place.on);
    TRY(adopt(sampler, (struct open_event){fd, cpu, .role = ROLE_SIDE_BAND}, place));
    if (request->also_open)
        TRY(request->also_open(request->context, place.on, place.cpu_index));
    for (uint32_t event = 0; event < request->events->count && target_has_cpu(request->target, cpu); event++)
        for (enum pace pace = 0; pace < PACE_COUNT; pace++)
            TRY(open_sampled(sampler, event, pace, place));
    return NULL;
}

static struct error *open_on(struct sampler *sampler, struct event_target on)
{
    for (size_t i = 0; i < sampler->request.target->online_cpus.count; i++)
        TRY(open_at(sampler, (struct place){on, i}));
    return NULL;
}

static struct error *attach_new_threads(struct sampler *sampler, uint32_t pid, struct id_map *attached)
{
    CLEANUP(id_vector_free) id_vector tids = {0};
    procfs_list_threads(&this_host, pid, &tids);
    sampler->vanished = 0;
    vector_each(tid, &tids) {
        if (id_map_get(attached, *tid) != NO_ID)
            continue;
        id_map_put(attached, *tid, 0);
        TRY(open_on(sampler, (struct event_target){.tid = (pid_t)*tid}));
    }
    return NULL;
}

/* A thread that is born meanwhile, of one that has no events yet, is only found by listing again. But each
 * round also opens a second set of events on threads that did inherit, so we stop when the number of new
 * threads no longer halves. */
static struct error *attach(struct sampler *sampler, uint32_t pid)
{
    CLEANUP(id_map_free) struct id_map attached = {0};
    size_t found = 1, found_before = 0;
    for (int round = 0; found && (round < LEAST_ATTACH_ROUNDS || 2 * found <= found_before); round++) {
        const size_t known = attached.count;
        TRY(attach_new_threads(sampler, pid, &attached));
        found_before = found;
        found = attached.count - known;
    }
    if (sampler->vanished)
        pipeline_note(sampler->feeder.pipeline,
                      "Threads came and went faster than prec could attach, so a few may have been missed. "
                      "To be sure of all, start the program under prec, or record with sudo prec -s.");
    pipeline_scan(sampler->feeder.pipeline, pid);
    return NULL;
}

static struct event_target whole_cpus(const struct target *target)
{
    const bool is_cgroup = target->cgroup_name;
    return (struct event_target){.tid = is_cgroup ? target->cgroup_fd : -1, .is_cgroup = is_cgroup};
}

static struct error *watch_system(struct sampler *sampler)
{
    const struct target *target = sampler->request.target;
    const bool is_cgroup = target->cgroup_name;
    hotplug_watch(&sampler->hotplug, target);
    TRY(open_on(sampler, whole_cpus(target)));
    CLEANUP(id_vector_free) id_vector pids = {0};
    procfs_list_processes(&this_host, &pids);
    vector_each(pid, &pids) {
        AUTO_FREE char *cgroup = is_cgroup ? procfs_cgroup(&this_host, *pid) : NULL;
        if (!is_cgroup || (cgroup && text_starts_with(cgroup, target->cgroup_name)))
            pipeline_scan(sampler->feeder.pipeline, *pid);
    }
    return NULL;
}

static bool leaves_out_guests(const event_list *events)
{
    vector_each(event, events)
        vector_each(encoding, &event->encodings)
            if (encoding->exclude_guest)
                return true;
    return false;
}

static struct error *start(struct sampler *sampler, text_vector *notices)
{
    sampler->side_band_attr = attr_for_side_band(!sampler->request.target->system_wide, is_launched(sampler));
    sampler->side_band_attr.mmap_data = pipeline_wants_data(sampler->feeder.pipeline);
    open_events_init(&sampler->open, sampler->request.events, &sampler->feeder);
    sampler->guest_ticks = leaves_out_guests(sampler->request.events)
                               ? guests_ticks(sampler->request.target, sampler->request.command)
                               : UINT64_MAX;
    TRY(open_rings(sampler, notices));
    make_sample_attr(sampler);
    prepare_feeder(sampler);
    sampler->preempter =
        preempter_new(pipeline_interpreters(sampler->feeder.pipeline), &sampler->request.target->online_cpus,
                      sampler->feeder.clock_offset_ns);
    /* Among many busy threads, an equal share of the CPU is too little to keep up with them. Only the
     * privileged are granted more. */
    setpriority(PRIO_PROCESS, 0, SAMPLER_NICENESS);
    const struct sample_flow flow =
        plan_flow(sampler->request.events, sampler->request.stacks, sampler->request.stack_size);
    TRY(drain_start(sampler->drain, flow.stack_size, sizing_ring_ms(flow, sampler->ring_bytes)));
    sampler->source.fd = drain_fd(sampler->drain);
    if (is_launched(sampler))
        return open_on(sampler, (struct event_target){.tid = sampler->request.command});
    vector_each(pid, &sampler->request.target->pids)
        TRY(attach(sampler, *pid));
    return sampler->request.target->system_wide ? watch_system(sampler) : NULL;
}

static void set_sampling(struct sample_source *source, bool on)
{
    open_events_set_sampling(&((struct sampler *)source)->open, on);
}

static void note_guests(struct sampler *sampler)
{
    if (sampler->guest_ticks == UINT64_MAX ||
        guests_ticks(sampler->request.target, sampler->request.command) <= sampler->guest_ticks)
        return;
    sampler->guest_ticks = UINT64_MAX;
    pipeline_note(
        sampler->feeder.pipeline,
        "Virtual machines ran, and hardware events are not sampled inside them, so their time is in no "
        "row. To include it, sample cpu-clock; to see into it, run prec in the guest.");
}

static void reopen_returned_cpus(struct sampler *sampler)
{
    vector_each(sentinel, &sampler->hotplug.sentinels) {
        if (!hotplug_has_returned(sentinel))
            continue;
        preempter_remove_cpu(sampler->preempter, sentinel->cpu);
        open_events_retire_cpu(&sampler->open, sentinel->cpu);
        struct error *error =
            open_at(sampler, (struct place){whole_cpus(sampler->request.target), sentinel->cpu_index});
        AUTO_FREE char *note = text_format(
            "CPU %u was taken offline during the recording. After it came back, %s%s.", sentinel->cpu,
            error ? "it was not sampled: " : "about a tenth of a second on it was not sampled",
            error ? error->message : "");
        error_free(error);
        pipeline_note(sampler->feeder.pipeline, note);
        /* What was mapped or started there meanwhile went unreported. */
        pipeline_lose_side_band(sampler->feeder.pipeline, 0);
    }
}

static void feed(struct sampler *sampler)
{
    if (!drain_take(sampler->drain, &sampler->queues))
        return;
    open_events_measure(&sampler->open, false);
    feeder_feed(&sampler->feeder, sampler->queues.items, sampler->queues.count);
}

static void adapt_pace(struct sampler *sampler)
{
    if (!open_events_adapt(&sampler->open, preempter_is_reading(sampler->preempter)) || sampler->was_sparse)
        return;
    sampler->was_sparse = true;
    AUTO_FREE char *note =
        text_format("While Python ran, the rate was lowered to %d Hz, so as not to slow it. "
                    "Percentages allow for that. For more samples, set a rate with -F.",
                    SPARSE_FREQUENCY_HZ);
    pipeline_note(sampler->feeder.pipeline, note);
}

static void notice_crowd(struct sampler *sampler, uint64_t now_ns)
{
    if (sampler->request.stacks == STACKS_DWARF &&
        scheduler_runnable_count() >= CROWD_PER_CPU * sampler->request.target->online_cpus.count)
        feeder_note_strain(&sampler->feeder, now_ns - sampler->feeder.clock_offset_ns);
}

static struct error *work(struct sample_source *source)
{
    struct sampler *sampler = (struct sampler *)source;
    feed(sampler);
    adapt_pace(sampler);
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    if (now_ns >= sampler->next_cpu_check_ns) {
        sampler->next_cpu_check_ns = now_ns + CPU_CHECK_INTERVAL_NS;
        reopen_returned_cpus(sampler);
        notice_crowd(sampler, now_ns);
    }
    if (now_ns >= sampler->next_guest_check_ns) {
        sampler->next_guest_check_ns = now_ns + GUEST_CHECK_INTERVAL_NS;
        note_guests(sampler);
    }
    return NULL;
}

static void sampler_free(struct sampler *sampler)
{
    preempter_free(sampler->preempter);
    open_events_free(&sampler->open);
    hotplug_free(&sampler->hotplug);
    drain_close(sampler->drain);
    queue_vector_free(&sampler->queues);
    feeder_free(&sampler->feeder);
    free(sampler);
}

static void close_source(struct sample_source *source)
{
    struct sampler *sampler = (struct sampler *)source;
    open_events_measure(&sampler->open, true);
    open_events_stop(&sampler->open);
    drain_stop(sampler->drain);
    feed(sampler);
    open_events_count_last_losses(&sampler->open);
    note_guests(sampler);
    sampler_free(sampler);
}

struct error *sampler_open(struct sampler_request *request, struct pipeline *pipeline, text_vector *notices,
                           struct sample_source **source)
{
    struct sampler *sampler = memory_new(1, sizeof *sampler);
    sampler->source =
        (struct sample_source){.set_sampling = set_sampling, .work = work, .close = close_source};
    sampler->request = *request;
    sampler->feeder.pipeline = pipeline;
    struct error *error = start(sampler, notices);
    request->stack_size = sampler->request.stack_size;
    if (error)
        sampler_free(sampler);
    else
        *source = &sampler->source;
    return error;
}
