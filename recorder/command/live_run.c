/* Drives a live source through one run, from the hold of the command to its exit. */
#include "base/clock.h"
#include "base/terminal.h"
#include "base/text.h"
#include "recorder/bursts/burst_source.h"
#include "recorder/command/job.h"
#include "recorder/command/orphans.h"
#include "recorder/data/data_objects.h"
#include "recorder/events/rate.h"
#include "recorder/host/procfs.h"
#include "recorder/perf/sampler.h"
#include "recorder/ptrace/ptrace_source.h"
#include "recorder/regions/channel.h"
#include "recorder/target/launch.h"
#include "recorder/unwind/unwinder.h"
#include "recorder/wall/wall_source.h"

#include <poll.h>
#include <sys/param.h>

#define DEFAULT_STACK_BYTES (32 << 10)
#define FLUSH_INTERVAL_NS NS_PER_S
#define CHECK_INTERVAL_NS (100 * NS_PER_MS)

/* The kernel sums a process's CPU time over all its threads, so with thousands it is read less often. */
#define TIMES_PAUSE_FACTOR 1000

struct attached_time {
    struct procfs_stat first, last;
};

struct live_run {
    struct prec_job *job;
    const struct prec_settings *settings;
    struct run_record record;
    bool has_command;
    struct launch launch;
    struct channel *channel;
    struct data_objects *objects; /* NULL without --data */
    struct pipeline *pipeline;
    struct sample_source *source;
    VECTOR(struct attached_time) attached;
    struct orphans orphans;

    /* CLOCK_MONOTONIC. The run's time 0 is when sampling starts, unless a command is launched before. */
    uint64_t start_ns, sampling_ns, end_ns;
    uint64_t next_flush_ns, next_check_ns, next_times_ns;
    bool is_sampling, is_cut_short;
};

static void say_once(const struct live_run *run, text_vector *notices)
{
    if (!run->job->run_count)
        vector_each(notice, notices)
            terminal_say("%s", *notice);
    text_vector_free(notices);
}

static struct error *hold_command(struct live_run *run)
{
    CLEANUP(text_vector_free) text_vector environment = {0};
    run->channel = channel_open(
        &(struct channel_request){.purpose = CHANNEL_RECORD, .paused = run->settings->paused}, &environment);
    if (run->settings->paused && channel_problem(run->channel))
        return error_new("--paused cannot work: %s", channel_problem(run->channel));
    if (run->objects)
        data_objects_log_heap(run->objects, run->settings->operands.words[0],
                              run->settings->method == METHOD_MODELLED, &environment);
    return launch_hold(
        &run->launch, &run->job->signals,
        &(struct launch_options){.words = run->settings->operands.words, .environment = &environment});
}

/* Under --wall, run->source is open already, and hears of each thread that the sampler opens events on. */
static struct error *open_sampler(struct live_run *run, text_vector *notices, struct sample_source **source)
{
    const struct prec_settings *settings = run->settings;
    struct run_record *record = &run->record;
    const struct event *first = run->job->events.items;
    if (first->kind == KIND_PTRACE) {
        const struct ptrace_options options = {.period_ns = NS_PER_S / first->frequency_hz,
                                               .stacks = record->stacks,
                                               .stack_size = record->stack_size,
                                               .launch = run->has_command ? &run->launch : NULL,
                                               .target = &settings->target};
        return ptrace_source_open(&options, run->pipeline, source);
    }
    struct sampler_request request = {.events = &run->job->events,
                                      .event_request = &run->job->event_request,
                                      .target = &settings->target,
                                      .command = run->launch.pid,
                                      .is_delayed = settings->delay_ns,
                                      .stacks = record->stacks,
                                      .stack_size = record->stack_size,
                                      .is_stack_size_chosen = settings->stack_size,
                                      .also_open = settings->wall ? wall_source_also_open : NULL,
                                      .context = run->source};
    if (record->stacks == STACKS_FRAME_POINTERS && unwinder_register_mask())
        request.stack_size = UNWINDER_STACK_TOP_BYTES;
    TRY(sampler_open(&request, run->pipeline, notices, source));
    if (record->stacks == STACKS_DWARF)
        record->stack_size = request.stack_size;
    return NULL;
}

static struct error *open_wall_source(struct live_run *run, text_vector *notices)
{
    const struct wall_options options = {.clock = run->job->events.items,
                                         .target = &run->settings->target,
                                         .launch = run->has_command ? &run->launch : NULL,
                                         .stack_size = run->record.stack_size};
    TRY(wall_source_new(&options, run->pipeline, &run->source));
    struct sample_source *sampler;
    TRY(open_sampler(run, notices, &sampler));
    return wall_source_wrap(run->source, sampler);
}

static struct error *open_burst_source(struct live_run *run)
{
    const struct burst_options options = {.plan = &run->job->plan,
                                          .stacks = run->record.stacks,
                                          .stack_size = run->record.stack_size,
                                          .wants_addresses = run->settings->wants_data,
                                          .launch = run->has_command ? &run->launch : NULL,
                                          .target = &run->settings->target,
                                          .totals = &run->job->bursts};
    return burst_source_open(&options, run->pipeline, &run->source);
}

static struct error *open_source(struct live_run *run, text_vector *notices)
{
    const struct prec_settings *settings = run->settings;
    struct run_record *record = &run->record;
    char *unwatched = target_children_notice(&settings->target);
    if (unwatched)
        vector_push(notices, unwatched);
    record->stacks = settings->stacks;
    if (record->stacks == STACKS_DWARF && !unwinder_register_mask()) {
        record->stacks = STACKS_FRAME_POINTERS;
        vector_push(notices,
                    text_format("on %s, stacks are walked by their frame pointers", record->architecture));
    }
    if (record->stacks == STACKS_DWARF)
        record->stack_size = settings->stack_size ? settings->stack_size : DEFAULT_STACK_BYTES;
    run->pipeline = pipeline_new(&run->job->recording, record->stacks);
    if (run->objects)
        data_objects_attach(run->objects, run->pipeline);
    /* An interpreter's frames could be read only at a burst's start, and are others by the time that it
     * counts. */
    if (settings->method == METHOD_MODELLED)
        return open_burst_source(run);
    if (record->stacks != STACKS_NONE && !settings->is_native)
        pipeline_want_script_frames(run->pipeline);
    return settings->wall ? open_wall_source(run, notices) : open_sampler(run, notices, &run->source);
}

static void read_attached_times(struct live_run *run)
{
    for (size_t i = 0; i < run->attached.count; i++) {
        struct attached_time *time = &run->attached.items[i];
        struct procfs_stat now;
        if (procfs_stat(&this_host, run->settings->target.pids.items[i], &now) &&
            now.user_ns >= time->last.user_ns && now.system_ns >= time->last.system_ns)
            time->last = now;
        if (!run->is_sampling)
            time->first = time->last;
    }
}

static void start_sampling(struct live_run *run)
{
    read_attached_times(run);
    run->source->set_sampling(run->source, true);
    run->is_sampling = true;
}

static struct error *begin(struct live_run *run)
{
    const struct prec_settings *settings = run->settings;
    if (run->settings->wants_data && settings->method == METHOD_SAMPLED)
        TRY(data_objects_check_events(&run->job->events));
    run->objects = run->settings->wants_data ? data_objects_new() : NULL;
    if (run->has_command)
        TRY(hold_command(run));
    CLEANUP(text_vector_free) text_vector notices = {0};
    TRY(open_source(run, &notices));
    say_once(run, &notices);
    vector_resize(&run->attached, settings->target.pids.count);
    const uint64_t rate_hz = run->job->events.count ? run->job->events.items[0].frequency_hz : 0;
    run->orphans = (struct orphans){.rate_hz = rate_hz ? rate_hz : REDUCED_FREQUENCY_HZ,
                                    .has_time_limit = settings->duration_ns};

    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    run->sampling_ns = now_ns + settings->delay_ns;
    run->start_ns = run->has_command ? now_ns : run->sampling_ns;
    run->end_ns = settings->duration_ns ? run->sampling_ns + settings->duration_ns : UINT64_MAX;
    run->record.start_unix_us = (clock_ns(CLOCK_REALTIME) + (run->start_ns - now_ns)) / NS_PER_US;
    if (!settings->delay_ns)
        start_sampling(run);
    if (run->has_command)
        TRY(launch_release(&run->launch));
    pipeline_follow_pauses(run->pipeline, run->channel);
    TRY(pipeline_begin_run(run->pipeline, &run->record, run->start_ns));
    run->next_flush_ns = now_ns + FLUSH_INTERVAL_NS;
    return NULL;
}

static void note_ending(const struct launch *launch, struct run_status *status)
{
    status->flags |= launch->was_killed ? RUN_EXITED | RUN_KILLED : RUN_EXITED;
    status->exit_status = (uint64_t)launch->exit_status;
    status->peak_memory_bytes = launch->peak_memory_bytes;
    /* The held child touches a few more pages on its way to the exec. */
    if (launch->peak_memory_bytes <= launch->held_memory_bytes + MIB)
        status->flags |= RUN_PEAK_MEMORY_IS_BOUND;
}

static struct run_status current_status(struct live_run *run)
{
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const int64_t shift_us = (int64_t)((clock_ns(CLOCK_REALTIME) - (now_ns - run->start_ns)) / NS_PER_US -
                                       run->record.start_unix_us);
    struct run_status status = {.wall_ns = now_ns - MIN(now_ns, run->start_ns),
                                /* A smaller shift is just the delay between reading the two clocks. */
                                .clock_shift_us = llabs(shift_us) < 100000 ? 0 : (uint64_t)shift_us};
    if (run->launch.exited)
        note_ending(&run->launch, &status);
    if (run->launch.stop_signal)
        status.flags |= RUN_INTERRUPTED;
    /* The command's CPU times leave out the children that outlived it. */
    if (run->launch.exited && run->record.mode == RUN_COMMAND && !run->orphans.were_busy) {
        status.flags |= RUN_CPU_TIMES;
        status.user_ns = run->launch.user_ns;
        status.system_ns = run->launch.system_ns;
        status.wall_ns = run->launch.wall_ns;
    }
    vector_each(time, &run->attached) {
        status.flags |= RUN_CPU_TIMES;
        status.user_ns += time->last.user_ns - time->first.user_ns;
        status.system_ns += time->last.system_ns - time->first.system_ns;
    }
    const bool skips_cpus = run->record.mode != RUN_SYSTEM && run->settings->target.cpus.count;
    if (skips_cpus || (run->has_command &&
                       (run->settings->delay_ns || run->is_cut_short || channel_was_paused(run->channel))))
        status.flags |= RUN_PARTIAL;
    return status;
}

/* There is no status line while a launched command runs, because the terminal belongs to it. */
static void show_status(const struct live_run *run, uint64_t now_ns)
{
    if (run->has_command)
        return;
    const struct pipeline_counts *counts = pipeline_counts(run->pipeline);
    AUTO_FREE char *lost =
        counts->lost_samples ? text_format(" (%s lost)", quantity_grouped(counts->lost_samples).text) : NULL;
    if (!run->is_sampling)
        terminal_status("starting in %s; Ctrl-C stops", quantity_time(run->sampling_ns - now_ns).text);
    else
        terminal_status("%s, %s samples%s, %s; Ctrl-C stops", quantity_time(now_ns - run->start_ns).text,
                        quantity_grouped(counts->samples).text, lost ? lost : "",
                        quantity_size(writer_file_bytes(run->job->recording.writer)).text);
}

static bool follows_orphans(struct live_run *run, uint64_t now_ns)
{
    return run->record.mode == RUN_COMMAND && !run->launch.stop_signal &&
           orphans_follow(&run->orphans, run->pipeline, now_ns);
}

static bool has_ended(struct live_run *run, uint64_t now_ns)
{
    if (run->has_command) {
        launch_poll(&run->launch);
        run->is_cut_short = !run->launch.exited && now_ns >= run->end_ns;
        return now_ns >= run->end_ns || (run->launch.exited && !follows_orphans(run, now_ns));
    }
    run->job->is_interrupted = signals_next(&run->job->signals);
    if (run->job->is_interrupted || now_ns >= run->end_ns)
        return true;
    if (now_ns < run->next_check_ns)
        return false;
    run->next_check_ns = now_ns + CHECK_INTERVAL_NS;
    show_status(run, now_ns);
    if (now_ns >= run->next_times_ns) {
        const uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        read_attached_times(run);
        run->next_times_ns = now_ns + TIMES_PAUSE_FACTOR * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
    }
    run->job->is_interrupted = run->attached.count && !target_is_alive(&run->settings->target);
    return run->job->is_interrupted;
}

static void await_work(const struct live_run *run, uint64_t now_ns)
{
    const uint64_t until_ns = MIN(MIN(now_ns + CHECK_INTERVAL_NS, run->next_flush_ns),
                                  run->is_sampling ? run->end_ns : run->sampling_ns);
    struct pollfd fds[] = {{.fd = run->source->fd, .events = POLLIN},
                           {.fd = run->job->signals.fd, .events = POLLIN}};
    poll(fds, COUNT_OF(fds), until_ns > now_ns ? (int)((until_ns - now_ns) / NS_PER_MS + 1) : 0);
}

static struct error *flush(struct live_run *run, struct run_status *status, bool is_last)
{
    if (run->job->events.count && run->job->events.items[0].kind != KIND_PTRACE &&
        target_gained_cpu(&run->settings->target))
        pipeline_note(run->pipeline,
                      "A CPU came online during the recording, and what ran on it was not sampled. "
                      "Start prec again to include it.");
    return pipeline_flush(run->pipeline, status, is_last);
}

static struct error *watch(struct live_run *run)
{
    for (;;) {
        TRY(run->source->work(run->source));
        const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
        if (!run->is_sampling && now_ns >= run->sampling_ns)
            start_sampling(run);
        if (has_ended(run, now_ns))
            return NULL;
        if (now_ns >= run->next_flush_ns) {
            struct run_status status = current_status(run);
            TRY(flush(run, &status, false));
            run->next_flush_ns = now_ns + FLUSH_INTERVAL_NS;
        }
        await_work(run, now_ns);
    }
}

static void close_source(struct live_run *run)
{
    if (run->source)
        run->source->close(run->source);
    run->source = NULL;
}

static struct error *end(struct live_run *run)
{
    read_attached_times(run);
    struct run_status status = current_status(run);
    close_source(run);
    if (run->channel) {
        struct region_report report = {0};
        channel_report(run->channel, &report);
        vector_each(warning, &report.warnings)
            pipeline_note(run->pipeline, *warning);
        region_report_free(&report);
    }
    AUTO_FREE char *shortfall = pipeline_check_cpu_time(run->pipeline, &run->record, status);
    if (shortfall && !run->job->run_count)
        terminal_say("%s", shortfall);
    job_add_run(run->job, pipeline_counts(run->pipeline), &status);
    return flush(run, &status, true);
}

static struct error *record(struct live_run *run)
{
    TRY(begin(run));
    TRY(watch(run));
    return end(run);
}

static void follow_rate_limit(struct prec_job *job)
{
    CLEANUP(text_vector_free) text_vector notices = {0};
    for (size_t i = 0; i < job->events.count; i++) {
        rate_keep_to_limit(&job->events.items[i], &notices);
        job->facts.events[i].frequency_hz = job->events.items[i].frequency_hz;
    }
    vector_each(notice, &notices)
        terminal_say("%s", *notice);
}

bool job_record_live(struct prec_job *job)
{
    follow_rate_limit(job);
    struct live_run run = {.job = job,
                           .settings = job->settings,
                           .record = job->facts,
                           .has_command = job->settings->operands.count};
    struct error *error = record(&run);
    const bool is_running = run.launch.start_ns && !run.launch.exited;
    const bool never_ran = error && run.launch.exited && !run.launch.wall_ns;
    if (error && run.pipeline)
        pipeline_abandon(run.pipeline);
    close_source(&run);
    if (error && run.next_flush_ns)
        error = error_advise(error, "What was written before can be read%s",
                             is_running ? ", and the command runs on" : "");
    if (error)
        job->exit_status = terminal_fail(error, never_ran ? run.launch.exit_status : EXIT_OWN_FAILURE);
    else if (is_running)
        terminal_say("sampling has ended; waiting for %s", run.launch.program);
    if (is_running)
        launch_wait(&run.launch);
    if (!job->exit_status)
        job->exit_status = run.launch.exit_status;
    job->is_interrupted |= run.launch.stop_signal || run.launch.was_killed;
    job->stop_signal = run.launch.stop_signal;
    launch_close(&run.launch);
    pipeline_free(run.pipeline);
    data_objects_free(run.objects);
    channel_close(run.channel);
    vector_free(&run.attached);
    return !error;
}
