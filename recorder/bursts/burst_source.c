#include "recorder/bursts/burst_source.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/bursts/delivery.h"
#include "recorder/bursts/governor.h"
#include "recorder/events/diagnose.h"
#include "recorder/target/ptrace_permission.h"
#include "recorder/target/scheduler.h"
#include "recorder/unwind/architecture.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/utsname.h>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

/* The real thread is far quicker than its replay. One that takes longer has gone another way. */
#define LAP_MARGIN_NS (5 * NS_PER_MS)

struct burst_source {
    struct sample_source source;
    struct ptrace_visitor visitor;
    struct burst_options options;
    struct pipeline *pipeline;
    struct sample_source *stops;
    struct stopwatch_costs costs;
    int ready_fd;
    _Atomic uint64_t missed_ns; /* since the last burst was delivered */
    uint32_t record_count;      /* the main thread's */

    /* The rest belongs to the thread that holds the claim. */
    atomic_bool is_claimed;
    struct governor governor;
    struct replayer replayer;
    struct snapshot snapshot;
    struct replayed replayed;
    struct stopwatch stopwatch;
    bool has_stopwatch, has_told_collision;
    uint64_t claim_ns;
};

/* On its way to the main thread. It owns what its sample points to. */
struct queued_burst {
    struct burst_source *source;
    struct weighed_burst burst;
    uint64_t cpu_ns;
};

static struct burst_source *source_of(struct ptrace_visitor *visitor)
{
    return (struct burst_source *)((char *)visitor - offsetof(struct burst_source, visitor));
}

/* On the main thread. window is NULL for time that no burst stands for. Returns the record's number. */
static uint32_t add_record(struct burst_source *self, uint64_t time_ns, const struct replay_counts *window,
                           const struct weighing *weighing, uint64_t cpu_ns)
{
    const struct burst_plan *plan = self->options.plan;
    if (self->pipeline && !pipeline_is_recording(self->pipeline, time_ns))
        return 0;
    burst_totals_add(self->options.totals, plan, window, weighing, cpu_ns);
    if (!self->pipeline)
        return 0;
    struct burst_record record = {.number = ++self->record_count,
                                  .time_us = (time_ns - pipeline_start_ns(self->pipeline)) / NS_PER_US,
                                  .cpu_ns = cpu_ns};
    for (size_t event = 0; event < plan->selection.count; event++)
        record.gaps[event] = (uint8_t)weighting_gap(weighing, plan->counters[event]);
    pipeline_burst(self->pipeline, &record);
    return record.number;
}

static void add_missed_time(struct burst_source *self, uint64_t time_ns)
{
    const uint64_t missed_ns = atomic_exchange(&self->missed_ns, 0);
    struct weighing weighing = {0};
    for (size_t counter = 0; counter < REPLAY_COUNTERS; counter++)
        weighing.gaps[counter] = BURST_GAP_NO_BURST;
    if (missed_ns)
        add_record(self, time_ns, NULL, &weighing, missed_ns);
}

static void deliver(void *argument, struct pipeline *pipeline)
{
    AUTO_FREE struct queued_burst *queued = argument;
    struct burst_source *self = queued->source;
    struct weighed_burst *burst = &queued->burst;
    struct raw_sample *stop = &burst->stop;
    add_missed_time(self, stop->time_ns);
    stop->burst =
        add_record(self, stop->time_ns, &burst->replayed.reply.windows[burst->weighing.window].counts,
                   &burst->weighing, queued->cpu_ns);
    if (stop->burst)
        delivery_feed(burst, self->options.plan, self->options.wants_addresses, pipeline);
    replayed_free(&burst->replayed);
    free((void *)stop->registers);
    free((void *)stop->chain);
    free((void *)stop->stack);
}

static bool claim(struct ptrace_visitor *visitor, uint64_t user_ns)
{
    struct burst_source *self = source_of(visitor);
    if (atomic_exchange(&self->is_claimed, true))
        return false;
    self->claim_ns = clock_ns(CLOCK_MONOTONIC);
    if (governor_admits(&self->governor, self->claim_ns, user_ns))
        return true;
    self->is_claimed = false;
    return false;
}

static void visit(struct ptrace_visitor *visitor, struct task_id task)
{
    struct burst_source *self = source_of(visitor);
    const struct replay_reply *reply = &self->replayed.reply;
    self->snapshot.request.seed = self->claim_ns;
    if (!snapshot_take(&self->snapshot, task) ||
        !replayer_replay(&self->replayer, task, &self->snapshot, &self->replayed) || !reply->window_count ||
        !reply->markers[0].hits)
        return;
    self->has_stopwatch =
        stopwatch_set(&self->stopwatch, (pid_t)task.tid, reply->markers,
                      reply->pulse_steps ? REPLAY_MOST_MARKERS : reply->window_count + 1) == 0;
    if (!self->has_stopwatch)
        stopwatch_close(&self->stopwatch);
}

static const void *copy_if_any(const void *bytes, size_t size)
{
    return bytes ? memory_copy(bytes, size) : NULL;
}

static void tell_collision(struct burst_source *self, struct feed *feed)
{
    if (!self->has_told_collision)
        feed_warning(
            feed, "A process has memory at the addresses of the replay helper's own, so its bursts cannot be "
                  "replayed. Record again, with kernel.randomize_va_space at 2.");
    self->has_told_collision = true;
}

static void follow(struct ptrace_visitor *visitor, const struct raw_sample *sample, struct cpu_times times,
                   struct feed *feed)
{
    struct burst_source *self = source_of(visitor);
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), pause_ns = now_ns - self->claim_ns;
    governor_note_pause(&self->governor, now_ns, pause_ns, times.user_ns);
    visitor->most_ns = governor_most_user_ns(&self->governor);
    struct lap laps[REPLAY_MOST_WINDOWS] = {0};
    if (self->has_stopwatch)
        stopwatch_read(&self->stopwatch, pause_ns + LAP_MARGIN_NS, laps);
    if (self->replayed.reply.end == END_COLLISION)
        tell_collision(self, feed);

    struct queued_burst *queued = memory_new(1, sizeof *queued);
    *queued = (struct queued_burst){
        self,
        {*sample, self->replayed, weighting_weigh(&self->replayed.reply, laps, self->costs, times)},
        times.user_ns};
    self->replayed = (struct replayed){0};
    struct raw_sample *stop = &queued->burst.stop;
    stop->registers = copy_if_any(sample->registers, REGISTER_COUNT * sizeof *sample->registers);
    stop->chain = copy_if_any(sample->chain, sample->chain_count * sizeof *sample->chain);
    stop->stack = copy_if_any(sample->stack, sample->stack_size);
    stop->data.until_ns = laps[queued->burst.weighing.window].cpu_ns ? clock_ns(CLOCK_MONOTONIC) : 0;
    feed_call(feed, deliver, queued);
}

static void release(struct ptrace_visitor *visitor)
{
    struct burst_source *self = source_of(visitor);
    if (self->has_stopwatch)
        stopwatch_close(&self->stopwatch);
    self->has_stopwatch = false;
    replayed_free(&self->replayed);
    replayer_prepare(&self->replayer);
    self->is_claimed = false;
}

static void miss(struct ptrace_visitor *visitor, uint64_t user_ns)
{
    source_of(visitor)->missed_ns += user_ns;
}

static struct error *work(struct sample_source *source)
{
    struct sample_source *stops = ((struct burst_source *)source)->stops;
    return stops->work(stops);
}

static void set_sampling(struct sample_source *source, bool on)
{
    struct sample_source *stops = ((struct burst_source *)source)->stops;
    stops->set_sampling(stops, on);
}

static void free_source(struct burst_source *self)
{
    replayer_close(&self->replayer);
    vector_free(&self->snapshot.regions);
    descriptor_release(&self->ready_fd);
    free(self);
}

static void close_source(struct sample_source *source)
{
    struct burst_source *self = (struct burst_source *)source;
    self->stops->close(self->stops);
    add_missed_time(self, clock_ns(CLOCK_MONOTONIC));
    pauses_add(&self->options.totals->pauses, self->governor.pauses);
    free_source(self);
}

static struct error *check_processor(void)
{
#if defined(__x86_64__)
    unsigned ax, bx, cx, dx;
    if (__get_cpuid(1, &ax, &bx, &cx, &dx) && cx & bit_OSXSAVE)
        return NULL;
    return error_new(
        "--simulate=fast needs a CPU with XSAVE. In a VM, pass the host's CPU model on, or use --simulate");
#else
    struct utsname system;
    return error_new("--simulate=fast works only on x86-64, and this is %s. Use --simulate",
                     uname(&system) == 0 ? system.machine : "another architecture");
#endif
}

static struct error *explain_stopwatch(int errnum)
{
    struct machine_facts facts;
    machine_facts_read(&facts);
    const struct diagnosis diagnosis = diagnose_open(&facts, (struct attempt){.sampling = true}, errnum);
    AUTO_FREE char *reason = diagnosis.forbidden ? diagnosis_text(&diagnosis)
                             : errnum == ETIME
                                 ? text_copy("on this machine they never fire")
                                 : text_format("the kernel refuses them (%s)", strerror(errnum));
    return error_new(
        "--simulate=fast times its bursts with hardware breakpoints, and cannot set one: %s. --simulate "
        "needs none",
        reason);
}

/* Free the source in either case. */
static struct error *prepare(struct burst_source *self)
{
    self->ready_fd = -1;
    self->replayer = (struct replayer){.helper = {-1, -1}, .worker_fd = -1};
    TRY(check_processor());
    const struct replay_setup setup =
        burst_plan_setup(self->options.plan, self->options.stacks != STACKS_NONE);
    TRY(replayer_open(&self->replayer, &setup));
    self->ready_fd = stopwatch_keep_ready();
    const int errnum = self->ready_fd < 0 ? errno : stopwatch_calibrate(&self->costs);
    return errnum ? explain_stopwatch(errnum) : NULL;
}

struct error *burst_source_check(const struct burst_plan *plan)
{
    struct burst_source *self = memory_new(1, sizeof *self);
    self->options.plan = plan;
    struct error *error = prepare(self);
    free_source(self);
    return error ? error : error_prefix(ptrace_probe(0), "--simulate=fast cannot pause the program");
}

struct error *burst_source_open(const struct burst_options *options, struct pipeline *pipeline,
                                struct sample_source **source)
{
    struct burst_source *self = memory_new(1, sizeof *self);
    self->options = *options;
    self->pipeline = pipeline;
    self->governor = (struct governor){.tick_ns = scheduler_tick_ns(),
                                       .random[1] = (unsigned short)clock_ns(CLOCK_MONOTONIC)};
    self->visitor =
        (struct ptrace_visitor){claim, visit, follow, release, miss, governor_most_user_ns(&self->governor)};
    const struct ptrace_options stop_options = {.stacks = options->stacks,
                                                .stack_size = options->stack_size,
                                                .launch = options->launch,
                                                .target = options->target,
                                                .visitor = &self->visitor};
    /* The helper is started first, or it would be taken for an orphan of the command's. */
    struct error *error = prepare(self) ?: ptrace_source_open(&stop_options, pipeline, &self->stops);
    if (error) {
        free_source(self);
        return error;
    }
    self->source = (struct sample_source){
        .work = work, .close = close_source, .set_sampling = set_sampling, .fd = self->stops->fd};
    *source = &self->source;
    return NULL;
}

const char *burst_source_notice(const struct target *target)
{
    return target->pids.count
               ? "warning: bursts pause one thread at a time, usually for 40 to 150 ms, and for about half "
                 "of the time. A live service will answer late, and may miss its deadlines"
               : "estimating from bursts: the command is paused for each, and will take 2 to 3 times as long";
}
