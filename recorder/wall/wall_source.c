#include "recorder/wall/wall_source.h"

#include "base/clock.h"
#include "recorder/pipeline/resolver.h"
#include "recorder/wall/merger.h"
#include "recorder/wall/poll_follower.h"
#include "recorder/wall/switch_follower.h"

#include <errno.h>
#include <sys/epoll.h>

struct wall_source {
    struct sample_source source;
    struct sample_source *inner;
    struct switch_rings rings;
    struct thread_reader reader;
    struct watcher *watcher;
    struct merger merger;
    uint32_t held_command; /* to be polled once it has been released */
};

struct event_record wall_event_record(const struct event *clock)
{
    struct event_record record = event_to_record(clock);
    record.name = WALL_CLOCK_NAME;
    record.generic = NULL;
    record.description = "elapsed time";
    record.measure = MEASURE_WALL_TIME;
    return record;
}

static struct error *work(struct sample_source *source)
{
    struct wall_source *self = (struct wall_source *)source;
    if (self->held_command)
        merger_adopt(&self->merger, (struct task_id){self->held_command, self->held_command});
    self->held_command = 0;
    watcher_take_sockets(self->watcher, &self->merger.namer.sockets.wanted);
    sockets_look_up(&self->merger.namer.sockets);
    return self->inner->work(self->inner);
}

static void set_sampling(struct sample_source *source, bool on)
{
    struct wall_source *self = (struct wall_source *)source;
    *(on ? &self->merger.start_ns : &self->merger.stop_ns) = clock_ns(CLOCK_MONOTONIC);
    self->inner->set_sampling(self->inner, on);
}

static void close_source(struct sample_source *source)
{
    struct wall_source *self = (struct wall_source *)source;
    if (self->inner) {
        if (self->merger.stop_ns == UINT64_MAX)
            self->merger.stop_ns = clock_ns(CLOCK_MONOTONIC);
        watcher_stop(self->watcher);
        self->inner->close(self->inner);
        merger_finish(&self->merger);
    }
    merger_free(&self->merger);
    watcher_free(self->watcher);
    switch_rings_close(&self->rings);
    thread_reader_free(&self->reader);
    descriptor_release(&self->source.fd);
    free(self);
}

static struct timesheet rules_for(const struct event *clock)
{
    return (struct timesheet){.is_polled = clock->kind == KIND_PTRACE,
                              .weighing = clock->kind == KIND_PTRACE     ? WEIGH_AS_GIVEN
                                          : clock->kernel && clock->user ? WEIGH_SINCE_LAST
                                                                         : WEIGH_PERIOD,
                              .period_ns = clock->period ? clock->period : NS_PER_S / clock->frequency_hz};
}

struct error *wall_source_new(const struct wall_options *options, struct pipeline *pipeline,
                              struct sample_source **source)
{
    struct wall_source *self = memory_new(1, sizeof *self);
    self->source =
        (struct sample_source){.work = work, .close = close_source, .set_sampling = set_sampling, .fd = -1};
    *source = &self->source;
    const struct target *target = options->target;
    const struct timesheet rules = rules_for(options->clock);
    thread_reader_init(&self->reader, pipeline_resolver(pipeline)->tasks->host, options->stack_size);
    self->reader.interpreters = pipeline_interpreters(pipeline);
    /* Under Yama, an ordinary user may read only descendants, and a daemon would stop being one. */
    if (options->launch)
        launch_adopt_orphans(options->launch);
    if (rules.is_polled) {
        self->held_command = options->launch ? (uint32_t)options->launch->pid : 0;
        pipeline_note(pipeline,
                      "Under ptrace-clock, waits are timed by looking at threads every millisecond. "
                      "Their sums are right on average, but each can be off by that much, and by "
                      "more in a process with hundreds of threads.");
    } else {
        TRY(switch_rings_open(&self->rings, &target->online_cpus, options->launch && !target->system_wide));
    }
    TRY(watcher_start(rules.is_polled ? poll_follower_new(&self->reader)
                                      : switch_follower_new(&self->rings, &self->reader),
                      &self->watcher));
    merger_init(&self->merger, pipeline, self->watcher, rules, target->cgroup_name);
    return NULL;
}

struct error *wall_source_also_open(void *source, struct event_target on, size_t cpu_index)
{
    return switch_rings_watch(&((struct wall_source *)source)->rings, on, cpu_index);
}

static bool add_to_epoll(int epoll_fd, int fd)
{
    return epoll_ctl(epoll_fd, EPOLL_CTL_ADD, fd, &(struct epoll_event){.events = EPOLLIN}) == 0;
}

struct error *wall_source_wrap(struct sample_source *source, struct sample_source *inner)
{
    struct wall_source *self = (struct wall_source *)source;
    self->inner = inner;
    source->fd = epoll_create1(EPOLL_CLOEXEC);
    if (source->fd < 0 || !add_to_epoll(source->fd, inner->fd) ||
        !add_to_epoll(source->fd, watcher_fd(self->watcher)))
        return error_system(errno, "cannot make an epoll descriptor");
    /* The inner source has told the pipeline of every thread that was there before it. */
    vector_each(thread, &self->merger.resolver->tasks->threads)
        merger_adopt(&self->merger, (struct task_id){(*thread)->record.pid, (*thread)->record.tid});
    return NULL;
}
