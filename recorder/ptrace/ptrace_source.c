/* One thread takes the census, and keeps a sentry on each CPU where members are active. */
#include "recorder/ptrace/ptrace_source.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/ptrace/sentry.h"
#include "recorder/ptrace/tick.h"
#include "recorder/target/ptrace_permission.h"
#include "recorder/target/scheduler.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

#define NOTABLE_UNSAMPLED_PERCENT 5
#define NOTABLE_UNSAMPLED_NS (20 * NS_PER_MS)
#define CENSUS_INTERVAL_NS (7 * NS_PER_MS)
/* With up to this many CPUs, each gets a sentry from the start, so that the first ticks are not missed. */
#define MOST_EAGER_CPUS 16

struct ptrace_source {
    struct sample_source source;
    struct pipeline *pipeline;
    struct feed feed;
    struct family family;
    struct census census;
    struct sigaction original_child_action;

    pthread_t thread;
    int leave_fd;                     /* readable once the census thread is to end */
    VECTOR(struct sentry *) sentries; /* by CPU; they are the census thread's */
};

static void rouse(struct ptrace_source *self, uint32_t cpu)
{
    if (cpu > CPU_MAX_NUMBER || !target_has_cpu(self->family.options.target, cpu))
        return;
    if (cpu >= self->sentries.count)
        vector_resize(&self->sentries, cpu + 1);
    if (!self->sentries.items[cpu])
        self->sentries.items[cpu] = sentry_new(&self->census, cpu);
    sentry_rouse(self->sentries.items[cpu]);
}

static void rouse_eagerly(struct ptrace_source *self)
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && CPU_COUNT(&allowed) <= MOST_EAGER_CPUS)
        for (uint32_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
            if (CPU_ISSET(cpu, &allowed))
                rouse(self, cpu);
}

/* A census falls halfway between two ticks, where it is in no sentry's way. False if it is time to leave. */
static bool await_census(struct ptrace_source *self)
{
    const struct tick halfway = {.period_ns = self->family.tick_ns, .phase_ns = self->family.tick_ns / 2};
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const uint64_t wait_ns = tick_after(&halfway, now_ns + CENSUS_INTERVAL_NS) - now_ns;
    struct pollfd leave = {.fd = self->leave_fd, .events = POLLIN};
    return ppoll(&leave, 1, &(struct timespec){.tv_nsec = (long)wait_ns}, NULL) <= 0;
}

static void *run_census(void *argument)
{
    struct ptrace_source *self = argument;
    scheduler_ask_for_short_slice();
    rouse_eagerly(self);
    CLEANUP(id_vector_free) id_vector cpus = {0};
    while (await_census(self)) {
        census_take(&self->census);
        cpus.count = 0;
        if (self->family.is_sampling)
            family_list_cpus(&self->family, &cpus);
        vector_each(cpu, &cpus)
            rouse(self, *cpu);
    }
    vector_each(sentry, &self->sentries)
        if (*sentry)
            sentry_dismiss(*sentry);
    vector_each(sentry, &self->sentries)
        sentry_free(*sentry);
    return NULL;
}

static void set_sampling(struct sample_source *source, bool on)
{
    struct ptrace_source *self = (struct ptrace_source *)source;
    census_settle(&self->census);
    self->family.is_sampling = on;
}

static struct error *work(struct sample_source *source)
{
    struct ptrace_source *self = (struct ptrace_source *)source;
    feed_deliver(&self->feed, self->pipeline);
    return NULL;
}

static void release(struct ptrace_source *self)
{
    sigaction(SIGCHLD, &self->original_child_action, NULL);
    vector_free(&self->sentries);
    census_free(&self->census);
    family_free(&self->family);
    feed_close(&self->feed);
    descriptor_release(&self->leave_fd);
    free(self);
}

static void explain_unsampled(struct ptrace_source *self)
{
    const uint64_t unsampled_ns = self->family.unsampled_ns, charged_ns = self->family.charged_ns;
    if (unsampled_ns < NOTABLE_UNSAMPLED_NS || unsampled_ns < charged_ns / 100 * NOTABLE_UNSAMPLED_PERCENT)
        return;
    AUTO_FREE char *note = text_format(
        "%s of user time (%.0f%% of the CPU time) is under [not sampled]: ptrace-clock had no safe moment to "
        "stop those threads, as happens to short-lived ones and on a busy machine. prep --by process shows "
        "whose it is. To catch it, allow perf_event_open (prec --check says how).",
        quantity_time(unsampled_ns).text, 100.0 * (double)unsampled_ns / (double)charged_ns);
    feed_note(&self->feed, note);
}

static void close_source(struct sample_source *source)
{
    struct ptrace_source *self = (struct ptrace_source *)source;
    eventfd_write(self->leave_fd, 1);
    pthread_join(self->thread, NULL);
    census_settle(&self->census);
    explain_unsampled(self);
    feed_deliver(&self->feed, self->pipeline);
    release(self);
}

static struct error *start(struct ptrace_source *self)
{
    self->leave_fd = eventfd(0, EFD_CLOEXEC);
    TRY(feed_open(&self->feed));
    if (self->leave_fd < 0)
        return error_system(errno, "cannot make an event descriptor");
    census_init(&self->census, &self->family);
    if (self->family.options.launch && !family_size(&self->family))
        return error_system(errno, "cannot find the command in /proc");
    const int errnum = pthread_create(&self->thread, NULL, run_census, self);
    return errnum ? error_system(errnum, "cannot start a thread for ptrace-clock") : NULL;
}

static struct error *check(const struct ptrace_options *options)
{
    if (options->launch)
        TRY(ptrace_probe(0));
    vector_each(pid, &options->target->pids)
        TRY(ptrace_probe((pid_t)*pid));
    return NULL;
}

struct error *ptrace_source_open(const struct ptrace_options *options, struct pipeline *pipeline,
                                 struct sample_source **source)
{
    TRY(check(options));
    struct ptrace_source *self = memory_new(1, sizeof *self);
    self->pipeline = pipeline;
    family_init(&self->family, options, &self->feed);
    self->family.interpreters = pipeline ? pipeline_interpreters(pipeline) : NULL;
    /* Otherwise every stop would send SIGCHLD and wake the main thread. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL, .sa_flags = SA_NOCLDSTOP},
              &self->original_child_action);
    struct error *error = start(self);
    if (error) {
        release(self);
        return error;
    }
    if (options->launch)
        launch_adopt_orphans(options->launch);
    vector_each(pid, &options->target->pids)
        if (pipeline)
            pipeline_scan(pipeline, *pid);
    self->source = (struct sample_source){
        .fd = self->feed.fd, .set_sampling = set_sampling, .work = work, .close = close_source};
    *source = &self->source;
    return NULL;
}
