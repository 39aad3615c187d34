#include "recorder/count/run.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/count/budget.h"
#include "recorder/count/counters.h"
#include "recorder/count/estimates.h"
#include "recorder/count/rusage.h"
#include "recorder/host/procfs.h"
#include "recorder/regions/channel.h"
#include "recorder/simulate/simulation.h"

#include <poll.h>
#include <sys/param.h>

/* How often to look whether processes that are not our children still run. */
#define LIVENESS_STEP_NS (50 * NS_PER_MS)

struct counted_run {
    struct count_job *job;
    struct count_output *output;
    struct counters counters;
    struct launch launch;
    struct channel *channel;
    struct rusage usage_before;
    uint64_t start_ns, marked_ns;
    bool stopped;
};

void run_add_warning(struct count_job *job, char *text)
{
    vector_each(warning, &job->warnings) {
        if (strcmp(*warning, text) == 0) {
            free(text);
            return;
        }
    }
    vector_push(&job->warnings, text);
}

static struct channel *open_channel(const struct count_job *job, text_vector *environment)
{
    VECTOR(struct region_counter) counters = {0};
    for (uint32_t i = 0; i < job->events.count; i++) {
        const struct counted_event *counted = &job->events.items[i];
        if (counted->source != SOURCE_COUNTER || counted->is_total_only)
            continue;
        vector_each(encoding, &counted->event.encodings) {
            vector_push(&counters, (struct region_counter){.event = i});
            event_fill_attr(&counted->event, encoding, &vector_last(&counters)->attr);
        }
    }
    const struct channel_request request = {CHANNEL_COUNT, .counters = counters.items,
                                            .counter_count = counters.count};
    struct channel *channel = channel_open(&request, environment);
    vector_free(&counters);
    return channel;
}

static void read_costs(const counted_events *events, const struct costs *costs, struct count_table *table)
{
    for (size_t i = 0; i < events->count; i++)
        table->of[i] =
            (struct reading){true, simulated_event_count(events->items[i].simulated, costs), .share = 1};
}

static void add_regions(struct counted_run *run, const struct region_report *report, struct counts *counts)
{
    const counted_events *events = &run->job->events;
    vector_each(warning, &report->warnings)
        run_add_warning(run->job, text_copy(*warning));
    char *lack = report->regions.count ? budget_warning(events) : NULL;
    if (lack)
        run_add_warning(run->job, lack);
    vector_each(region, &report->regions) {
        struct count_table table = {BREAKDOWN_REGION, .name = text_copy(region->name),
                                    .calls = region->calls};
        for (size_t i = 0; i < events->count; i++)
            if (events->items[i].source == SOURCE_COUNTER && !events->items[i].is_total_only &&
                !(region->absent >> i & 1))
                table.of[i] = (struct reading){true, region->counts[i], .share = 1};
        if (run->job->method == METHOD_EXACT)
            read_costs(events, &region->costs, &table);
        vector_push(&counts->tables, table);
    }
}

static struct error *open_counters(struct counted_run *run)
{
    const struct target *target = &run->job->target;
    if (target->system_wide) {
        vector_each(cpu, &target->online_cpus)
            if (target_has_cpu(target, *cpu))
                TRY(counters_add_cpu(&run->counters, *cpu));
        return NULL;
    }
    if (run->job->command)
        return counters_add_thread(&run->counters, run->launch.pid, WATCH_FROM_EXEC);
    CLEANUP(id_vector_free) id_vector tids = {0};
    vector_each(pid, &target->pids) {
        procfs_list_threads(&this_host, *pid, &tids);
        vector_each(tid, &tids)
            TRY(counters_add_thread(&run->counters, (pid_t)*tid, WATCH_FAMILY));
    }
    vector_each(tid, &run->job->threads)
        TRY(counters_add_thread(&run->counters, (pid_t)*tid, WATCH_ALONE));
    return NULL;
}

static bool is_over(struct counted_run *run)
{
    const struct count_job *job = run->job;
    if (job->command)
        return launch_poll(&run->launch);
    run->stopped |= signals_next(&job->signals) != 0;
    return run->stopped || (!job->target.system_wide && !target_is_alive(&job->target) &&
                            !target_is_alive(&(struct target){.pids = job->threads}));
}

/* False if what is counted ended first. */
static bool wait_until(struct counted_run *run, uint64_t end_ns)
{
    while (!is_over(run)) {
        const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC) - run->start_ns;
        if (now_ns >= end_ns)
            return true;
        const bool attached = !run->job->command && !run->job->target.system_wide;
        const uint64_t wait_ns = MIN(end_ns - now_ns, attached ? LIVENESS_STEP_NS : 3600 * NS_PER_S);
        ppoll(&(struct pollfd){.fd = run->job->signals.fd, .events = POLLIN}, 1,
              &(struct timespec){(time_t)(wait_ns / NS_PER_S), (long)(wait_ns % NS_PER_S)}, NULL);
    }
    return false;
}

static void take_counts(struct counted_run *run)
{
    const struct count_job *job = run->job;
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC) - run->start_ns;
    counters_update(&run->counters);
    if (job->interval.step_ns) {
        CLEANUP(counts_free) struct counts counts = {.wall_ns = now_ns - run->marked_ns};
        counters_tabulate(&run->counters, true, job->by_thread || job->by_cpu, &counts);
        run->output->format->interval(run->output, &counts, now_ns);
        fflush(run->output->out);
    }
    run->marked_ns = now_ns;
}

static void count_to_the_end(struct counted_run *run)
{
    const struct count_interval *interval = &run->job->interval;
    const uint64_t end_ns = run->job->duration_ns ? run->job->duration_ns : UINT64_MAX;
    for (uint64_t taken = 1;; taken++) {
        /* After a stall, the steps that were missed are skipped. */
        const uint64_t next_ns =
            interval->step_ns ? MIN(end_ns, (run->marked_ns / interval->step_ns + 1) * interval->step_ns)
                              : end_ns;
        const bool goes_on = wait_until(run, next_ns);
        take_counts(run);
        if (!goes_on || next_ns == end_ns || taken == interval->limit || ferror(run->output->out))
            return;
    }
}

static void add_command_totals(struct counted_run *run, struct counts *counts)
{
    counts->has_cpu_times = true;
    counts->wall_ns = run->launch.wall_ns;
    counts->user_ns = run->launch.user_ns;
    counts->system_ns = run->launch.system_ns;
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    for (size_t i = 0; i < run->job->events.count; i++) {
        const struct counted_event *counted = &run->job->events.items[i];
        if (counted->source == SOURCE_RUSAGE)
            counts->tables.items[0].of[i] = (struct reading){
                true,
                rusage_count(&counted->event, &usage) - rusage_count(&counted->event, &run->usage_before),
                .share = 1};
    }
}

static struct error *count_for_real(struct counted_run *run, struct counts *counts)
{
    struct count_job *job = run->job;
    getrusage(RUSAGE_CHILDREN, &run->usage_before);
    CLEANUP(text_vector_free) text_vector environment = {0};
    if (job->command && !job->target.system_wide)
        run->channel = open_channel(job, &environment);
    if (job->command)
        TRY(launch_hold(&run->launch, &job->signals,
                        &(struct launch_options){job->command, &environment, NULL}));
    TRY(open_counters(run));
    run->start_ns = clock_ns(CLOCK_MONOTONIC);
    if (!job->command || job->target.system_wide)
        counters_start(&run->counters);
    if (job->command)
        TRY(launch_release(&run->launch));

    count_to_the_end(run);
    counts->wall_ns = run->marked_ns;
    counters_tabulate(&run->counters, false, job->by_thread || job->by_cpu, counts);
    if (run->launch.exited && !job->target.system_wide)
        add_command_totals(run, counts);
    if (job->command)
        launch_wait(&run->launch);
    CLEANUP(region_report_free) struct region_report report = {0};
    if (run->channel && channel_problem(run->channel))
        run_add_warning(
            job, text_format("libprec's regions cannot be counted: %s", channel_problem(run->channel)));
    if (run->channel)
        channel_report(run->channel, &report);
    add_regions(run, &report, counts);
    return NULL;
}

static struct error *count_simulated(struct counted_run *run, struct counts *counts)
{
    struct count_job *job = run->job;
    CLEANUP(simulation_free) struct simulation simulation = {0};
    const struct simulation_request request = {&job->signals, job->command, job->caches, false};
    TRY(simulation_run(&simulation, &request, NULL, &run->launch));
    free(job->simulation);
    job->simulation = text_copy(simulation.description);
    counts->wall_ns = run->launch.wall_ns;
    counts->costs = simulation.totals;
    vector_push(&counts->tables, (struct count_table){.breakdown = BREAKDOWN_TOTAL});
    read_costs(&job->events, &counts->costs, counts->tables.items);
    add_regions(run, &simulation.report, counts);
    return NULL;
}

struct error *run_count(struct count_job *job, struct count_output *output, struct counts *counts,
                        struct run_outcome *outcome)
{
    struct counted_run run = {job, output, .counters = {.events = &job->events, .request = &job->request}};
    struct error *error = job->method == METHOD_EXACT ? count_simulated(&run, counts)
                          : job->method == METHOD_MODELLED
                              ? estimates_take(job, &run.launch, counts, &run.stopped)
                              : count_for_real(&run, counts);
    outcome->exit_status = error && !run.launch.exit_status ? EXIT_OWN_FAILURE : run.launch.exit_status;
    outcome->stopped = run.stopped || run.launch.stop_signal;
    launch_close(&run.launch);
    counters_close(&run.counters);
    channel_close(run.channel);
    return error;
}
