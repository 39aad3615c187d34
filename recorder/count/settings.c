#include "recorder/count/settings.h"

#include "base/quantity.h"
#include "base/text.h"

#include <inttypes.h>

#define INTERVAL_LEAST_NS NS_PER_MS

static struct error *set_format(void *field, const char *value)
{
    static const char *const names[] = {"text", "json", "csv", NULL};
    static const struct count_format *const formats[] = {&count_text, &count_json, &count_csv};
    size_t index;
    TRY(option_choose(value, names, &index));
    *(const struct count_format **)field = formats[index];
    return NULL;
}

static struct error *set_brief(void *field, const char *value)
{
    (void)value;
    *(const struct count_format **)field = &count_brief;
    return NULL;
}

/* A bare number is milliseconds, as it is for ocount. */
static struct error *set_interval(void *field, const char *value)
{
    struct count_interval *interval = field;
    const int length = (int)strcspn(value, ":");
    const bool bare = length && strspn(value, "0123456789.") == (size_t)length;
    AUTO_FREE char *step = text_format("%.*s%s", length, value, bare ? "ms" : "");
    TRY(quantity_parse_time(step, &interval->step_ns));
    if (interval->step_ns < INTERVAL_LEAST_NS)
        return error_new("it must be at least %s", quantity_time(INTERVAL_LEAST_NS).text);
    return value[length] ? error_prefix(option_count(&interval->limit, value + length + 1), "N") : NULL;
}

#define AT(field) offsetof(struct count_settings, field)

static const struct option_row what_rows[] = {
    {'e', "events", "LIST",
     "NAME[:UNITMASK[:KERNEL[:USER]]], or with :u or :k; prec --list-events has the names. By default CPU "
     "time, switches, faults, cycles, instructions, branches and cache misses",
     option_counted_events, AT(specs)},
    {'p', "process-list", "PIDS", "count running processes, and all that they start", option_ids,
     AT(job.target.pids)},
    {0, "pid", "PIDS", NULL, option_ids, AT(job.target.pids)},
    {'r', "thread-list", "TIDS", "count running threads alone", option_ids, AT(job.threads)},
    {'s', "system-wide", NULL, "count every CPU, for as long as COMMAND runs if one is given", option_flag,
     AT(job.target.system_wide)},
    {'C', "cpu-list", "CPUS", "the same for some CPUs, such as 2,4-11", option_ids, AT(job.target.cpus)},
    {0, "cpu", "CPUS", NULL, option_ids, AT(job.target.cpus)},
    {0, "duration", "TIME", "stop counting after this long; a command is waited for", option_duration,
     AT(job.duration_ns)},
    {0, "repeat", "N", "run the command N times, and give the mean and the standard deviation", option_count,
     AT(repeat)},
    {0, "simulate", "[=exact|fast]",
     "exact (the default) counts instructions, cache misses and branches under valgrind. fast estimates data "
     "misses from short bursts",
     option_simulate, AT(job.method)},
    {0, "cache", "LEVEL=SIZE,WAYS,LINE", "the geometry of the simulated I1, D1 or LL", option_cache,
     AT(job.caches)},
    {0},
};

static const struct option_row result_rows[] = {
    {'t', "separate-thread", NULL, "add a table for each thread of -p or -r", option_flag, AT(job.by_thread)},
    {'c', "separate-cpu", NULL, "add a table for each CPU of -s or -C", option_flag, AT(job.by_cpu)},
    {'i', "time-interval", "MS[:N]", "also give the counts of every MS milliseconds, and stop after N",
     set_interval, AT(job.interval)},
    {0, "format", "FORMAT", "text, json or csv", set_format, AT(format)},
    {'b', "brief-format", NULL, "ocount's short CSV: [id,]event,count,percent", set_brief, AT(format)},
    {'o', "output", "FILE", "write there; - is stdout. By default stderr with a command, else stdout",
     option_text, AT(output_path)},
    {'f', "output-file", "FILE", "the same", option_text, AT(output_path)},
    {'V', "verbose", NULL, "say how each event is encoded", option_flag, AT(verbose)},
    {0},
};

static struct error *check_combination(const struct count_settings *settings)
{
    const struct count_job *job = &settings->job;
    const bool attached = job->target.pids.count || job->threads.count;
    const bool on_cpus = job->target.system_wide;
    if (!job->command && !attached && !on_cpus)
        return error_new("give a command to count, or -p PID, or -s. See pcount --help");
    if (attached && (job->command || on_cpus || (job->target.pids.count && job->threads.count)))
        return error_new(
            "-p and -r each go alone: with no command, -s or -C. To limit the time, use --duration");
    if (job->by_thread && !attached)
        return error_new("--separate-thread needs -p or -r");
    if (job->by_cpu && !on_cpus)
        return error_new("--separate-cpu needs -s or -C");
    if (settings->repeat > 1 && (!job->command || job->interval.step_ns))
        return error_new("--repeat needs a command, and does not go with --time-interval");
    if (job->method == METHOD_MODELLED &&
        (on_cpus || job->threads.count || job->by_thread || job->interval.step_ns))
        return error_new("--simulate=fast gives totals for a command or -p: it does not go with -r, -s, -C, "
                         "-t or -i. For threads and times, record with prec");
    if (job->method == METHOD_EXACT &&
        (!job->command || on_cpus || job->interval.step_ns || job->duration_ns))
        return error_new(
            "--simulate counts a command from start to end: it does not go with -p, -r, -s, -C, -i "
            "or --duration");
    if (caches_are_set(&job->caches) && job->method == METHOD_SAMPLED)
        return error_new("--cache sets up the simulator, so it needs --simulate");
    return NULL;
}

static struct error *check_threads(id_vector *threads)
{
    size_t kept = 0;
    vector_each(tid, threads) {
        if (!target_is_alive(&(struct target){.pids = {tid, 1, 1}}))
            return error_new("there is no running thread %" PRIu32, *tid);
        bool repeated = false;
        for (size_t i = 0; i < kept; i++)
            repeated |= threads->items[i] == *tid;
        if (!repeated)
            threads->items[kept++] = *tid;
    }
    threads->count = kept;
    return NULL;
}

static char *describe_subject(const struct count_settings *settings)
{
    const struct count_job *job = &settings->job;
    if (job->threads.count)
        return text_format("%zu thread%s", job->threads.count, text_plural(job->threads.count));
    if (job->command && !job->target.system_wide)
        return text_copy(settings->command_text);
    AUTO_FREE char *target = target_describe(&job->target);
    return text_format("%s%s%s", *target ? target : "the whole system", job->command ? " during " : "",
                       job->command ? settings->command_text : "");
}

struct error *count_settings_read(struct count_settings *settings, int argc, char **argv)
{
    *settings = (struct count_settings){.job.signals.fd = -1, .repeat = 1, .format = &count_text};
    const struct option_group groups[] = {{"What to count", what_rows, settings},
                                          {"Results", result_rows, settings}};
    const struct command_line line = {
        "pcount",
        "Usage: pcount [OPTIONS] [--] COMMAND...\n"
        "       pcount [OPTIONS] -p PID[,PID...]\n"
        "       pcount [OPTIONS] -s [[--] COMMAND...]\n"
        "Counts events exactly, for a command, running processes or the whole system.\n",
        "  pcount ./matmul\n"
        "  pcount -e cycles,instructions --repeat 5 ./matmul\n"
        "  pcount --simulate ./matmul\n"
        "  pcount -s -i 1000:10 --format csv\n",
        groups,
        COUNT_OF(groups),
        true,
    };
    struct operands operands;
    TRY(options_parse(&line, argc, argv, &operands));
    settings->answered = operands.answered;
    if (operands.answered)
        return NULL;

    struct count_job *job = &settings->job;
    if (operands.count) {
        job->command = operands.words;
        settings->command_text = text_shell_words((const char *const *)operands.words, operands.count);
    }
    job->target.system_wide |= job->target.cpus.count > 0;
    TRY(check_combination(settings));
    TRY(target_resolve(&job->target, job->command));
    TRY(check_threads(&job->threads));
    job->request = (struct event_request){USE_COUNTING, .system_wide = job->target.system_wide,
                                          .command = settings->command_text};
    settings->subject = describe_subject(settings);
    return NULL;
}

void count_settings_free(struct count_settings *settings)
{
    struct count_job *job = &settings->job;
    target_free(&job->target);
    id_vector_free(&job->threads);
    signals_close(&job->signals);
    counted_events_free(&job->events);
    text_vector_free(&job->warnings);
    free(job->simulation);
    specs_free(&settings->specs);
    free(settings->subject);
    free(settings->command_text);
}
