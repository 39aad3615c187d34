#include "recorder/perf/sampler.h"

#include "base/quantity.h"
#include "base/text.h"
#include "recorder/events/diagnose.h"
#include "recorder/host/procfs.h"
#include "recorder/perf/drain.h"
#include "recorder/perf/feeder.h"
#include "recorder/perf/sizing.h"
#include "recorder/unwind/unwinder.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* PERF_FORMAT_LOST, which headers before Linux 6.0 lack. */
#define FORMAT_LOST (1U << 4)
#define SAMPLER_NICENESS (-8)
#define INITIAL_PID_NAMESPACE_INODE 0xEFFFFFFCU
#define LEAST_ATTACH_ROUNDS 3
#define FLAT_SAMPLE_BYTES 48
#define CHAIN_AND_REGISTER_BYTES 512

struct opened {
    int fd;
    bool is_side_band;
};

struct sampler {
    struct sample_source source;
    struct sampler_request request;
    struct perf_event_attr side_band_attr, sample_attr;
    VECTOR(struct opened) opened;
    size_t vanished;  /* opens that came too late for their thread */
    bool is_sampling; /* or about to be, at the command's exec */
    struct drain *drain;
    struct queue queue;
    struct feeder feeder;
};

static bool is_launched(const struct sampler *sampler)
{
    return sampler->request.command && !sampler->request.target->system_wide;
}

static struct perf_event_attr idle_attr(void)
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

static void make_side_band_attr(struct sampler *sampler)
{
    struct perf_event_attr *attr = &sampler->side_band_attr;
    *attr = idle_attr();
    attr->inherit = !sampler->request.target->system_wide;
    attr->disabled = attr->enable_on_exec = is_launched(sampler);
    attr->mmap = attr->mmap2 = attr->comm = attr->comm_exec = attr->task = true;
    attr->read_format = FORMAT_LOST;
    /* Kernels pass the build-id flag on to the events that they serve after ours, and CPU-wide events come
     * first: asking there would spoil the records of every other profiler on the machine. */
    attr->build_id = attr->inherit;
    attr->ksymbol = true;
    /* From the newest to the oldest: Linux 6.0, 5.12 and 5.1. */
    if (kernel_accepts(*attr))
        return;
    attr->read_format = 0;
    attr->build_id = attr->build_id && kernel_accepts(*attr);
    attr->ksymbol = kernel_accepts(*attr);
}

static void make_sample_attr(struct sampler *sampler)
{
    const struct sampler_request *request = &sampler->request;
    struct perf_event_attr *attr = &sampler->sample_attr;
    *attr = idle_attr();
    attr->inherit = sampler->side_band_attr.inherit;
    attr->read_format = sampler->side_band_attr.read_format;
    /* Enabling afterwards could miss a thread that is being born just then. */
    sampler->is_sampling = attr->inherit && !request->is_delayed;
    attr->enable_on_exec = sampler->is_sampling && is_launched(sampler);
    attr->disabled = !sampler->is_sampling || attr->enable_on_exec;
    if (request->stacks != STACKS_NONE)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    if (request->stack_size) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        attr->sample_regs_user = unwinder_register_mask();
        attr->sample_stack_user = request->stack_size;
    }
}

static void prepare_feeder(struct sampler *sampler)
{
    struct feeder *feeder = &sampler->feeder;
    vector_each(event, sampler->request.events)
        feeder->layouts[feeder->event_count++] = (struct sample_layout){
            .sample_type = sampler->sample_attr.sample_type | (event->period ? 0 : PERF_SAMPLE_PERIOD),
            .period = event->period,
            .register_count = (unsigned)__builtin_popcountll(sampler->sample_attr.sample_regs_user)};
    AUTO_FREE char *chain_limit = host_read_text(&this_host, "/proc/sys/kernel/perf_event_max_stack");
    struct stat space;
    feeder->cpus = &sampler->request.target->online_cpus;
    feeder->chain_limit = chain_limit ? strtoul(chain_limit, NULL, 10) : PERF_MAX_STACK_DEPTH;
    feeder->clock_offset_ns = drain_clock_offset_ns(sampler->drain);
    feeder->has_build_ids = sampler->side_band_attr.build_id;
    feeder->is_nested =
        host_stat(&this_host, &space, "/proc/self/ns/pid") && space.st_ino != INITIAL_PID_NAMESPACE_INODE;
    feeder->follows_tasks = sampler->side_band_attr.inherit;
    feeder->may_overlap = sampler->request.target->pids.count;
}

static struct sample_flow expected_flow(const struct sampler_request *request)
{
    struct sample_flow flow = {.stack_size = request->stack_size,
                               .other_bytes = request->stacks ? CHAIN_AND_REGISTER_BYTES : FLAT_SAMPLE_BYTES};
    /* Other events may come at any rate, so theirs is a guess. */
    vector_each(event, request->events)
        flow.rate_hz += event->frequency_hz         ? event->frequency_hz
                        : event->kind == KIND_CLOCK ? NS_PER_S / event->period
                                                    : 2 * DEFAULT_FREQUENCY_HZ;
    return flow;
}

static struct error *open_rings(struct sampler *sampler, text_vector *notices)
{
    struct sampler_request *request = &sampler->request;
    const id_vector *cpus = &request->target->online_cpus;
    const struct sample_flow flow = expected_flow(request);
    const struct perf_event_attr attr = idle_attr();
    size_t bytes = sizing_wanted_bytes(flow, cpus->count);
    struct error *error = drain_open(&attr, cpus, &bytes, &sampler->drain);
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

/* fd is what an open just gave. A thread that has gone is no error. */
static struct error *adopt(struct sampler *sampler, int fd, const struct event *event, struct event_target on,
                           size_t cpu_index, bool is_side_band)
{
    sampler->vanished += fd < 0 && errno == ESRCH;
    if (fd < 0)
        return errno == ESRCH ? NULL
                              : event_explain_failure(event, sampler->request.event_request, on, errno);
    vector_push(&sampler->opened, (struct opened){fd, is_side_band});
    uint64_t id;
    if (!drain_connect(sampler->drain, fd, cpu_index, is_side_band) || ioctl(fd, PERF_EVENT_IOC_ID, &id) != 0)
        return errno == ESRCH ? NULL : error_system(errno, "cannot connect %s to its ring", event->name);
    if (!is_side_band)
        feeder_add_id(&sampler->feeder, id, (uint32_t)(event - sampler->request.events->items));
    return NULL;
}

/* Side-band records come from the CPU where a thing happens, so they are wanted on every CPU. */
static struct error *open_on(struct sampler *sampler, struct event_target on)
{
    const struct target *target = sampler->request.target;
    const event_list *events = sampler->request.events;
    for (size_t i = 0; i < target->online_cpus.count; i++) {
        const uint32_t cpu = target->online_cpus.items[i];
        on.cpu = (int)cpu;
        TRY(adopt(sampler, event_open_attr(&sampler->side_band_attr, on), events->items, on, i, true));
        vector_each(event, events) {
            const struct event_encoding *encoding = event_encoding_on(event, cpu);
            if (!encoding || !target_has_cpu(target, cpu))
                continue;
            struct perf_event_attr attr = sampler->sample_attr;
            attr.sample_type = sampler->feeder.layouts[event - events->items].sample_type;
            /* Seen from inside a PID namespace, the idle task looks like any task outside it. */
            attr.exclude_idle = sampler->feeder.is_nested && event->kind == KIND_CLOCK;
            TRY(adopt(sampler, event_open(event, encoding, &attr, on), event, on, i, false));
        }
    }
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
 * round also doubles up on threads that did inherit, so rounds go on only while they shrink. */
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

static struct error *watch_system(struct sampler *sampler)
{
    const struct target *target = sampler->request.target;
    const bool is_cgroup = target->cgroup_name;
    TRY(open_on(sampler,
                (struct event_target){.tid = is_cgroup ? target->cgroup_fd : -1, .is_cgroup = is_cgroup}));
    CLEANUP(id_vector_free) id_vector pids = {0};
    procfs_list_processes(&this_host, &pids);
    vector_each(pid, &pids) {
        AUTO_FREE char *cgroup = is_cgroup ? procfs_cgroup(&this_host, *pid) : NULL;
        if (!is_cgroup || (cgroup && text_starts_with(cgroup, target->cgroup_name)))
            pipeline_scan(sampler->feeder.pipeline, *pid);
    }
    return NULL;
}

static struct error *start(struct sampler *sampler, text_vector *notices)
{
    make_side_band_attr(sampler);
    TRY(open_rings(sampler, notices));
    make_sample_attr(sampler);
    prepare_feeder(sampler);
    /* Among many busy threads, an equal share of the CPU is too little to keep up with them. Only the
     * privileged are granted more. */
    setpriority(PRIO_PROCESS, 0, SAMPLER_NICENESS);
    TRY(drain_start(sampler->drain, sampler->request.stack_size));
    sampler->source.fd = drain_fd(sampler->drain);
    if (is_launched(sampler))
        return open_on(sampler, (struct event_target){.tid = sampler->request.command});
    vector_each(pid, &sampler->request.target->pids)
        TRY(attach(sampler, *pid));
    return sampler->request.target->system_wide ? watch_system(sampler) : NULL;
}

static void set_sampling(struct sample_source *source, bool on)
{
    struct sampler *sampler = (struct sampler *)source;
    if (on != sampler->is_sampling)
        vector_each(opened, &sampler->opened)
            if (!opened->is_side_band)
                ioctl(opened->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
    sampler->is_sampling = on;
}

static void feed(struct sampler *sampler)
{
    if (drain_take(sampler->drain, &sampler->queue))
        feeder_feed(&sampler->feeder, &sampler->queue);
}

static struct error *work(struct sample_source *source)
{
    feed((struct sampler *)source);
    return NULL;
}

/* A loss at the very end is never announced in a ring. */
static void count_last_losses(struct sampler *sampler)
{
    uint64_t samples = 0, side_band = 0;
    vector_each(opened, &sampler->opened) {
        struct {
            uint64_t value, lost;
        } counts;
        if (read(opened->fd, &counts, sizeof counts) == sizeof counts)
            *(opened->is_side_band ? &side_band : &samples) += counts.lost;
    }
    const struct feeder *feeder = &sampler->feeder;
    if (samples > feeder->announced_samples)
        pipeline_lose_samples(feeder->pipeline, samples - feeder->announced_samples);
    if (side_band > feeder->announced_side_band)
        pipeline_lose_side_band(feeder->pipeline, side_band - feeder->announced_side_band);
}

static void sampler_free(struct sampler *sampler)
{
    vector_each(opened, &sampler->opened)
        close(opened->fd);
    vector_free(&sampler->opened);
    drain_close(sampler->drain);
    buffer_free(&sampler->queue.bytes);
    feeder_free(&sampler->feeder);
    free(sampler);
}

static void close_source(struct sample_source *source)
{
    struct sampler *sampler = (struct sampler *)source;
    set_sampling(source, false);
    vector_each(opened, &sampler->opened)
        if (opened->is_side_band)
            ioctl(opened->fd, PERF_EVENT_IOC_DISABLE, 0);
    drain_stop(sampler->drain);
    feed(sampler);
    count_last_losses(sampler);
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
