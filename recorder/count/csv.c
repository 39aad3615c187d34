/* pcount's results as CSV: our own, with a row for each count, and ocount's brief format. */
#include "base/escape.h"
#include "recorder/count/output.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

static const char *status_of(const struct counted_event *counted, const struct reading *reading)
{
    if (!reading->known)
        return "absent";
    if (counted->source == SOURCE_SIMULATOR)
        return "simulated";
    if (counted->source == SOURCE_BURSTS)
        return "estimated";
    return reading->scaled ? "scaled" : counted->source == SOURCE_RUSAGE ? "rusage" : "counted";
}

static void write_row(const struct count_output *output, const struct count_table *table, size_t index,
                      uint64_t end_ns, bool repeated)
{
    static const char *const breakdowns[] = {[BREAKDOWN_TOTAL] = "total",
                                             [BREAKDOWN_CPU] = "cpu",
                                             [BREAKDOWN_THREAD] = "thread",
                                             [BREAKDOWN_REGION] = "region"};
    FILE *out = output->out;
    const struct counted_event *counted = &output->events->items[index];
    const struct reading *reading = &table->of[index];
    escape_csv_field(out, counted->event.name);
    fputc(',', out);
    if (reading->known)
        fprintf(out, "%" PRIu64, reading->count);
    fprintf(out, ",%s,%s,", count_unit(&counted->event), status_of(counted, reading));
    if (reading->known)
        fprintf(out, "%.2f", 100 * reading->share);
    fputc(',', out);
    if (reading->known && repeated)
        fprintf(out, "%.2f", reading->deviation);
    fprintf(out, ",%d,%s,", counted->event.kernel_denied, breakdowns[table->breakdown]);
    if (table->breakdown == BREAKDOWN_CPU || table->breakdown == BREAKDOWN_THREAD)
        fprintf(out, "%" PRIu32, table->id);
    fputc(',', out);
    escape_csv_field(out, table->name ? table->name : "");
    fputc(',', out);
    if (table->breakdown == BREAKDOWN_REGION)
        fprintf(out, "%" PRIu64, table->calls);
    fputc(',', out);
    if (end_ns)
        fprintf(out, "%" PRIu64, end_ns);
    if (counted->source == SOURCE_BURSTS && reading->known && isfinite(reading->high))
        fprintf(out, ",%.0f,%.0f", reading->low, reading->high);
    else if (counted->source == SOURCE_BURSTS)
        fputs(",,", out);
    fputc('\n', out);
}

static void write_rows(struct count_output *output, const struct counts *counts, uint64_t end_ns,
                       bool repeated)
{
    if (!output->started)
        fprintf(output->out,
                "event,count,unit,status,percent_counted,stddev,kernel_denied,scope,id,name,calls,interval_"
                "end_ns%s\n",
                count_output_is_estimated(output) ? ",low,high" : "");
    output->started = true;
    vector_each(table, &counts->tables)
        for (size_t i = 0; i < output->events->count; i++)
            write_row(output, table, i, end_ns, repeated);
}

static void write_interval(struct count_output *output, const struct counts *counts, uint64_t end_ns)
{
    write_rows(output, counts, end_ns, false);
}

static void write_summary(struct count_output *output, const struct counts *mean, const count_runs *runs)
{
    write_rows(output, mean, 0, runs->count > 1);
}

const struct count_format count_csv = {write_interval, write_summary};

/* [id,]event,count,percent: for each thread or CPU where they are kept apart, and otherwise for the total. */
static void write_brief_rows(const struct count_output *output, const struct counts *counts)
{
    const bool by_place = counts->tables.count > 1 && counts->tables.items[1].breakdown != BREAKDOWN_REGION;
    vector_each(table, &counts->tables) {
        if (table->breakdown == BREAKDOWN_REGION || (by_place && table->breakdown == BREAKDOWN_TOTAL))
            continue;
        for (size_t i = 0; i < output->events->count; i++) {
            if (by_place)
                fprintf(output->out, "%" PRIu32 ",", table->id);
            escape_csv_field(output->out, output->events->items[i].event.name);
            if (table->of[i].known)
                fprintf(output->out, ",%" PRIu64 ",%.2f\n", table->of[i].count, 100 * table->of[i].share);
            else
                fputs(",absent,0.00\n", output->out);
        }
    }
}

static void write_brief_interval(struct count_output *output, const struct counts *counts, uint64_t end_ns)
{
    (void)end_ns;
    output->started = true;
    fprintf(output->out, "timestamp,%lld\n", (long long)time(NULL));
    write_brief_rows(output, counts);
}

/* There is no total after intervals, because a reader would take it for one more interval. */
static void write_brief_summary(struct count_output *output, const struct counts *mean,
                                const count_runs *runs)
{
    (void)runs;
    if (!output->started)
        write_brief_rows(output, mean);
}

const struct count_format count_brief = {write_brief_interval, write_brief_summary};
