/* The tracing thread sleeps in waitid, from which a timer's signal takes it at each period. */
#include "recorder/ptrace/ptrace_source.h"

#include "base/clock.h"
#include "base/terminal.h"
#include "recorder/ptrace/suspend.h"
#include "recorder/ptrace/tracer.h"

#include <errno.h>
#include <inttypes.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define TICK_SIGNAL SIGVTALRM
/* Leaves a thread time to run between two stops. */
#define LEAST_PERIOD_NS (100 * NS_PER_US)
#define SHORTEST_SLICE_NS (100 * NS_PER_US)
#define LONGEST_TICK_NS (50 * NS_PER_MS)
/* An interrupted thread stops within microseconds, which is less than it takes to wake a sleeping tracer. */
#define SPIN_NS (50 * NS_PER_US)
/* Some programs ignore a short count, so a transfer gets this long to end. Its peer may never go on. */
#define MOST_FINISHING_NS (2 * NS_PER_S)
/* A thread in an uninterruptible sleep is not waited for longer. */
#define MOST_LEAVING_NS NS_PER_S

struct ptrace_source {
    struct sample_source source;
    struct pipeline *pipeline;
    struct launch *launch;
    struct feed feed;
    struct suspend suspend;
    struct sigaction original_tick_action, original_child_action;

    pthread_t thread;
    sem_t started;
    struct error *start_error;
    atomic_uint switches; /* of sampling, which is on while this is odd */
    atomic_bool must_leave;

    /* The tracing thread's own. */
    struct tracer tracer;
    timer_t timer;
};

static void ignore_tick(int signal)
{
    (void)signal;
}

static struct error *make_timer(struct ptrace_source *self)
{
    sigset_t others;
    sigfillset(&others);
    sigdelset(&others, TICK_SIGNAL);
    pthread_sigmask(SIG_SETMASK, &others, NULL);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK_SIGNAL};
    event._sigev_un._tid = gettid();
    return timer_create(CLOCK_MONOTONIC, &event, &self->timer) == 0
               ? NULL
               : error_system(errno, "cannot make a timer for ptrace-clock");
}

/* From Linux 6.12, a thread with a short time slice gets a busy CPU as soon as it wakes. Samples then fall
 * when they are due, and not where the scheduler next gets a word in. Older kernels ignore the request. */
static void ask_for_short_slice(void)
{
    /* struct sched_attr, which the headers of the kernel and the C library cannot both declare. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t slice_ns, deadline_ns, period_ns;
    } attributes;
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) == 0 &&
        attributes.policy == SCHED_OTHER) {
        attributes.slice_ns = SHORTEST_SLICE_NS;
        syscall(SYS_sched_setattr, 0, &attributes, 0);
    }
}

/* Returns the time of a tick that has just passed. */
static uint64_t set_timer(struct ptrace_source *self, uint64_t period_ns)
{
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const struct timespec period = {0, (long)(period_ns < LONGEST_TICK_NS ? period_ns : LONGEST_TICK_NS)};
    timer_settime(self->timer, 0, &(struct itimerspec){period, period}, NULL);
    return now_ns;
}

static void serve_interrupted(struct tracer *tracer, size_t count)
{
    const uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + SPIN_NS;
    while (count && clock_ns(CLOCK_MONOTONIC) < end_ns)
        count -= tracer_serve(tracer, false);
}

static void trace(struct ptrace_source *self)
{
    struct tracer *tracer = &self->tracer;
    const uint64_t period_ns = tracer->sampler.options.period_ns;
    unsigned switches = 0;
    uint64_t due_ns = set_timer(self, LONGEST_TICK_NS);
    while (!self->must_leave) {
        if (switches != self->switches) {
            switches = self->switches;
            tracer->is_sampling = switches % 2;
            sampler_start(&tracer->tracees);
            due_ns = set_timer(self, tracer->is_sampling ? period_ns : LONGEST_TICK_NS) + period_ns;
        }
        const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (!suspend_poll() && tracer->is_sampling && now_ns >= due_ns) {
            due_ns += ((now_ns - due_ns) / period_ns + 1) * period_ns;
            serve_interrupted(tracer, sampler_tick(&tracer->sampler, &tracer->tracees));
        }
        tracer_serve(tracer, true);
    }
}

static void leave(struct tracer *tracer)
{
    tracer->is_sampling = false;
    const uint64_t finish_ns = clock_ns(CLOCK_MONOTONIC) + MOST_FINISHING_NS;
    while (tracer_is_transferring(tracer) && clock_ns(CLOCK_MONOTONIC) < finish_ns)
        tracer_serve(tracer, true);
    tracer_leave(tracer);
    const uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + MOST_LEAVING_NS;
    while (!tracer_can_let_go(tracer) && clock_ns(CLOCK_MONOTONIC) < end_ns)
        tracer_serve(tracer, true);
}

/* The kernel lets go of a thread's tracees when it ends. Unlike PTRACE_DETACH, that wakes no sleeper. */
static void *run_tracer(void *argument)
{
    struct ptrace_source *self = argument;
    struct error *error = make_timer(self);
    const bool has_timer = !error;
    if (has_timer)
        error = tracer_attach(&self->tracer);
    self->start_error = error;
    sem_post(&self->started);
    if (!error) {
        ask_for_short_slice();
        trace(self);
        leave(&self->tracer);
    }
    if (has_timer)
        timer_delete(self->timer);
    return NULL;
}

static void set_sampling(struct sample_source *source, bool on)
{
    struct ptrace_source *self = (struct ptrace_source *)source;
    if (self->switches % 2 != on) {
        self->switches++;
        pthread_kill(self->thread, TICK_SIGNAL);
    }
}

static struct error *work(struct sample_source *source)
{
    struct ptrace_source *self = (struct ptrace_source *)source;
    feed_deliver(&self->feed, self->pipeline, self->launch);
    return NULL;
}

static void install_handlers(struct ptrace_source *self)
{
    sigaction(TICK_SIGNAL, &(struct sigaction){.sa_handler = ignore_tick}, &self->original_tick_action);
    /* Otherwise every sample would wake the main thread. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP},
              &self->original_child_action);
    suspend_open(&self->suspend, self->launch != NULL);
}

static void release(struct ptrace_source *self)
{
    suspend_close(&self->suspend);
    sigaction(SIGCHLD, &self->original_child_action, NULL);
    sigaction(TICK_SIGNAL, &self->original_tick_action, NULL);
    tracer_free(&self->tracer);
    sem_destroy(&self->started);
    feed_close(&self->feed);
    free(self);
}

static void close_source(struct sample_source *source)
{
    struct ptrace_source *self = (struct ptrace_source *)source;
    self->must_leave = true;
    pthread_kill(self->thread, TICK_SIGNAL);
    pthread_join(self->thread, NULL);
    if (self->tracer.cut_transfer)
        terminal_say(
            "a write or recv was still blocked when tracing ended, and may have returned a short count. "
            "If the program does not retry those, check its output");
    feed_deliver(&self->feed, self->pipeline, self->launch);
    release(self);
}

static struct error *start_thread(struct ptrace_source *self)
{
    const int errnum = pthread_create(&self->thread, NULL, run_tracer, self);
    if (errnum)
        return error_system(errnum, "cannot start a thread for ptrace-clock");
    TEMP_FAILURE_RETRY(sem_wait(&self->started));
    if (self->start_error)
        pthread_join(self->thread, NULL);
    return self->start_error;
}

struct error *ptrace_source_open(const struct ptrace_options *options, struct pipeline *pipeline,
                                 struct sample_source **source)
{
    if (options->period_ns < LEAST_PERIOD_NS)
        return error_new("ptrace-clock takes at most %" PRIu64
                         " samples a second: give a lower --frequency, or a "
                         "COUNT of at least %" PRIu64 " (nanoseconds)",
                         NS_PER_S / LEAST_PERIOD_NS, LEAST_PERIOD_NS);
    struct ptrace_source *self = memory_new(1, sizeof *self);
    self->pipeline = pipeline;
    self->launch = options->launch;
    sem_init(&self->started, 0, 0);
    tracer_init(&self->tracer, options, &self->feed);
    install_handlers(self);
    struct error *error = feed_open(&self->feed);
    if (!error)
        error = start_thread(self);
    if (error) {
        release(self);
        return error;
    }
    vector_each(pid, &options->target->pids)
        pipeline_scan(pipeline, *pid);
    self->source = (struct sample_source){.fd = self->feed.fd,
                                          .reaps = true,
                                          .set_sampling = set_sampling,
                                          .work = work,
                                          .close = close_source};
    *source = &self->source;
    return NULL;
}
