/* pcount's results for people. */
#include "base/text.h"
#include "base/escape.h"
#include "base/quantity.h"
#include "recorder/count/output.h"
#include "recorder/count/rates.h"

#include <inttypes.h>
#include <math.h>

#define COUNT_WIDTH 19
/* An estimate that covers less of the CPU time says so. */
#define NOTABLE_ESTIMATED_SHARE 0.95

static double seconds(uint64_t time_ns)
{
    return (double)time_ns / (double)NS_PER_S;
}

/* An estimate has three significant digits at best. */
static struct quantity_text rounded(double estimate)
{
    const double unit = pow(10, fmax(floor(log10(fmax(estimate, 1))) - 2, 0));
    return quantity_grouped((uint64_t)(round(estimate / unit) * unit));
}

static char *count_as_text(const struct counted_event *counted, const struct reading *reading)
{
    const struct event *event = &counted->event;
    if (counted->source == SOURCE_BURSTS)
        return reading->known ? text_format("~%s", rounded((double)reading->count).text)
                              : text_copy("no number");
    if (!reading->known)
        return text_copy("absent");
    if (event->kind == KIND_CLOCK)
        return text_format("%.3f ms", (double)reading->count / (double)NS_PER_MS);
    if (event->unit)
        return text_format("%.2f %s", (double)reading->count * event->scale, event->unit);
    return text_copy(quantity_grouped(reading->count).text);
}

static void print_rate(FILE *out, struct rate rate)
{
    if (rate.value >= 1000)
        fprintf(out, "  %s", quantity_grouped((uint64_t)round(rate.value)).text);
    else
        fprintf(out, "  %.2f", rate.value);
    fprintf(out, "%s%s", *rate.unit == '%' ? "" : " ", rate.unit);
}

static void print_interval_of_estimate(FILE *out, const struct reading *reading)
{
    if (isfinite(reading->high))
        fprintf(out, "  (%s to %s", rounded(reading->low).text, rounded(reading->high).text);
    else
        fputs("  (too few bursts for an interval", out);
    if (reading->share < NOTABLE_ESTIMATED_SHARE)
        fprintf(out, "; of %.0f%% of the CPU time", 100 * reading->share);
    fputc(')', out);
}

static void print_marks(FILE *out, const struct counted_event *counted, const struct reading *reading)
{
    if (!reading->known) {
        if (counted->source == SOURCE_COUNTER)
            fputs("  (no counter ran for it)", out);
        return;
    }
    if (counted->source == SOURCE_BURSTS) {
        print_interval_of_estimate(out, reading);
        return;
    }
    if (reading->share < 1)
        fprintf(out, "  (%scounted %.1f%% of the time)", reading->scaled ? "scaled: " : "",
                floor(1000 * reading->share) / 10);
    if (counted->event.kernel_denied)
        fputs("  (user mode only)", out);
    if (counted->source == SOURCE_RUSAGE)
        fputs("  (from rusage)", out);
}

static void print_rows(const struct count_output *output, const struct count_table *table, uint64_t wall_ns,
                       bool with_spread)
{
    const counted_events *events = output->events;
    size_t width = 0;
    vector_each(counted, events)
        width = strlen(counted->event.name) > width ? strlen(counted->event.name) : width;
    for (size_t i = 0; i < events->count; i++) {
        const struct reading *reading = &table->of[i];
        AUTO_FREE char *count = count_as_text(&events->items[i], reading);
        fprintf(output->out, "  %-*s %*s", (int)width, events->items[i].event.name, COUNT_WIDTH, count);
        if (with_spread && reading->known)
            fprintf(output->out, " +- %5.2f%%",
                    reading->count ? 100 * reading->deviation / (double)reading->count : 0);
        const struct rate rate =
            rate_of(events, table, i, table->breakdown == BREAKDOWN_REGION ? 0 : wall_ns);
        if (rate.unit)
            print_rate(output->out, rate);
        print_marks(output->out, &events->items[i], reading);
        fputc('\n', output->out);
    }
}

static void print_parts(const struct count_output *output, const struct counts *counts, bool with_spread)
{
    for (size_t i = 1; i < counts->tables.count; i++) {
        const struct count_table *table = &counts->tables.items[i];
        AUTO_FREE char *name = escape_copy(ESCAPE_TERMINAL, table->name ? table->name : "");
        if (table->breakdown == BREAKDOWN_CPU)
            fprintf(output->out, "\nCPU %" PRIu32 ":\n", table->id);
        else if (table->breakdown == BREAKDOWN_THREAD)
            fprintf(output->out, "\nThread %" PRIu32 " (%s):\n", table->id, name);
        else
            fprintf(output->out, "\nRegion %s, %s call%s%s:\n", name, quantity_grouped(table->calls).text,
                    text_plural(table->calls), output->simulation ? " (simulated)" : "");
        print_rows(output, table, counts->wall_ns, with_spread);
    }
}

static void print_interval(struct count_output *output, const struct counts *counts, uint64_t end_ns)
{
    fprintf(output->out, "\nFrom %.3f s to %.3f s:\n", seconds(end_ns - counts->wall_ns), seconds(end_ns));
    print_rows(output, counts->tables.items, counts->wall_ns, false);
    print_parts(output, counts, false);
}

static void print_times(FILE *out, const struct counts *mean, bool with_spread)
{
    fprintf(out, "\n%.6f s elapsed", seconds(mean->wall_ns));
    if (with_spread)
        fprintf(out, " +- %.2f%%", 100 * mean->wall_deviation_ns / (double)mean->wall_ns);
    if (mean->has_cpu_times)
        fprintf(out, ", %.6f s user, %.6f s system", seconds(mean->user_ns), seconds(mean->system_ns));
    fputc('\n', out);
}

static void print_summary(struct count_output *output, const struct counts *mean, const count_runs *runs)
{
    FILE *out = output->out;
    const bool repeated = runs->count > 1;
    fputs("\nCounts for ", out);
    escape_text(out, ESCAPE_TERMINAL, output->subject);
    if (repeated)
        fprintf(out, " (mean and standard deviation of %zu runs)", runs->count);
    if (count_output_is_estimated(output))
        fprintf(out, ", estimated with 95%% intervals from %s %s", quantity_grouped(output->bursts).text,
                output->simulation);
    else if (output->simulation)
        fprintf(out, ", simulated by %s", output->simulation);
    fputs(":\n", out);
    if (output->shows_costs)
        costs_print(out, &mean->costs);
    else
        print_rows(output, mean->tables.items, mean->wall_ns, repeated);
    print_parts(output, mean, repeated);
    /* A simulation's time is the simulator's. */
    if (!output->simulation)
        print_times(out, mean, repeated);
}

const struct count_format count_text = {print_interval, print_summary};
