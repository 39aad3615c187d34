#include "recorder/count/counts.h"

#include "base/text.h"

#include <math.h>

/* A mean of whole numbers that stays exact even if their sum would overflow. */
struct average {
    uint64_t run_count, whole, remainders;
    double running_mean, squares;
    size_t added;
};

static void average_add(struct average *average, uint64_t value)
{
    average->whole += value / average->run_count;
    average->remainders += value % average->run_count;
    const double step = (double)value - average->running_mean;
    average->running_mean += step / (double)++average->added;
    average->squares += step * ((double)value - average->running_mean);
}

static uint64_t average_mean(const struct average *average)
{
    return average->whole + (average->remainders + average->run_count / 2) / average->run_count;
}

static double average_deviation(const struct average *average)
{
    return average->added > 1 ? sqrt(average->squares / (double)(average->added - 1)) : 0;
}

static const struct count_table *find_like(const struct counts *counts, const struct count_table *wanted)
{
    vector_each(table, &counts->tables)
        if (table->breakdown == wanted->breakdown && table->id == wanted->id &&
            (table->breakdown != BREAKDOWN_REGION || strcmp(table->name, wanted->name) == 0))
            return table;
    return NULL;
}

static void fill_mean_table(const count_runs *runs, size_t event_count, struct count_table *mean)
{
    struct average calls = {.run_count = runs->count}, counts[RUN_MAX_EVENTS], unpaired[RUN_MAX_EVENTS];
    for (size_t i = 0; i < event_count; i++) {
        counts[i] = unpaired[i] = calls;
        mean->of[i] = (struct reading){.known = true, .share = 1};
    }
    vector_each(run, runs) {
        const struct count_table *table = find_like(run, mean);
        average_add(&calls, table ? table->calls : 0);
        for (size_t i = 0; i < event_count; i++) {
            average_add(&counts[i], table ? table->of[i].count : 0);
            if (!table)
                continue;
            average_add(&unpaired[i], table->of[i].unpaired);
            mean->of[i].known &= table->of[i].known;
            mean->of[i].scaled |= table->of[i].scaled;
            mean->of[i].share = fmin(mean->of[i].share, table->of[i].share);
        }
    }
    mean->calls = average_mean(&calls);
    for (size_t i = 0; i < event_count; i++) {
        mean->of[i].count = average_mean(&counts[i]);
        mean->of[i].unpaired = average_mean(&unpaired[i]);
        mean->of[i].deviation = average_deviation(&counts[i]);
    }
}

static void fill_mean_totals(const count_runs *runs, struct counts *mean)
{
    struct average wall = {.run_count = runs->count}, user = wall, system = wall, costs[COST_COUNTERS];
    for (size_t i = 0; i < COST_COUNTERS; i++)
        costs[i] = wall;
    vector_each(run, runs) {
        average_add(&wall, run->wall_ns);
        average_add(&user, run->user_ns);
        average_add(&system, run->system_ns);
        for (size_t i = 0; i < COST_COUNTERS; i++)
            average_add(&costs[i], run->costs.of[i]);
    }
    mean->wall_ns = average_mean(&wall);
    mean->wall_deviation_ns = average_deviation(&wall);
    mean->user_ns = average_mean(&user);
    mean->system_ns = average_mean(&system);
    for (size_t i = 0; i < COST_COUNTERS; i++)
        mean->costs.of[i] = average_mean(&costs[i]);
}

void counts_mean(const count_runs *runs, size_t event_count, struct counts *mean)
{
    *mean = (struct counts){.has_cpu_times = runs->items[0].has_cpu_times};
    fill_mean_totals(runs, mean);
    vector_each(run, runs) {
        vector_each(table, &run->tables) {
            if (find_like(mean, table))
                continue;
            vector_push(&mean->tables,
                        (struct count_table){table->breakdown, table->id, .name = text_copy(table->name)});
            fill_mean_table(runs, event_count, vector_last(&mean->tables));
        }
    }
}

void counts_free(struct counts *counts)
{
    vector_each(table, &counts->tables)
        free(table->name);
    vector_free(&counts->tables);
}

void count_runs_free(count_runs *runs)
{
    vector_each(run, runs)
        counts_free(run);
    vector_free(runs);
}

void counted_events_free(counted_events *events)
{
    vector_each(counted, events) {
        event_free(&counted->event);
        free(counted->absent_cause);
    }
    vector_free(events);
}
