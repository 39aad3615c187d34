#include "recorder/count/estimates.h"

#include "base/clock.h"
#include "recorder/bursts/burst_source.h"

#include <math.h>
#include <poll.h>

#define WORK_INTERVAL_MS 50

static void read_totals(const struct count_job *job, const struct burst_totals *totals, size_t run_count,
                        struct count_table *table)
{
    for (size_t i = 0; i < job->events.count; i++) {
        const struct event_total *total = &totals->events[i];
        const struct interval interval = event_total_interval(total);
        struct reading *reading = &table->of[i];
        reading->known = event_total_has_number(total);
        reading->count = (uint64_t)round(total->known / (double)run_count);
        reading->low = interval.low / (double)run_count;
        reading->high = interval.high / (double)run_count;
        reading->share = reading->known ? total->gap_ns[BURST_GAP_NONE] / estimate_all_ns(total->gap_ns) : 0;
    }
}

static bool is_over(struct count_job *job, struct launch *launch, bool *stopped)
{
    if (job->command)
        return launch_poll(launch);
    *stopped = signals_next(&job->signals);
    return *stopped || !target_is_alive(&job->target);
}

static struct error *watch(struct count_job *job, struct launch *launch, struct sample_source *source,
                           bool *stopped)
{
    source->set_sampling(source, true);
    if (job->command)
        TRY(launch_release(launch));
    const uint64_t end_ns = job->duration_ns ? clock_ns(CLOCK_MONOTONIC) + job->duration_ns : UINT64_MAX;
    while (!is_over(job, launch, stopped) && clock_ns(CLOCK_MONOTONIC) < end_ns) {
        struct pollfd fds[] = {{.fd = source->fd, .events = POLLIN},
                               {.fd = job->signals.fd, .events = POLLIN}};
        poll(fds, COUNT_OF(fds), WORK_INTERVAL_MS);
        TRY(source->work(source));
    }
    return NULL;
}

struct error *estimates_take(struct count_job *job, struct launch *launch, struct counts *counts,
                             bool *stopped)
{
    if (job->command)
        TRY(launch_hold(launch, &job->signals, &(struct launch_options){.words = job->command}));
    struct burst_totals totals = {0};
    const struct burst_options options = {.plan = &job->plan,
                                          .launch = job->command ? launch : NULL,
                                          .target = &job->target,
                                          .totals = &totals};
    struct sample_source *source;
    TRY(burst_source_open(&options, NULL, &source));
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
    struct error *error = watch(job, launch, source, stopped);
    counts->wall_ns = clock_ns(CLOCK_MONOTONIC) - start_ns;
    source->close(source);
    TRY(error);
    if (job->command)
        launch_wait(launch);
    vector_push(&counts->tables, (struct count_table){.breakdown = BREAKDOWN_TOTAL});
    read_totals(job, &totals, 1, counts->tables.items);
    burst_totals_merge(&job->bursts, &totals);
    return NULL;
}

void estimates_conclude(struct count_job *job, size_t run_count, struct counts *mean)
{
    read_totals(job, &job->bursts, run_count, mean->tables.items);
    for (size_t i = 0; i < job->events.count; i++)
        if (!mean->tables.items[0].of[i].known)
            job->events.items[i].absent_cause = event_total_gap_text(&job->bursts.events[i]);
    burst_totals_explain(&job->bursts, &job->plan, &job->warnings);
}
