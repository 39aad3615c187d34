/* A job's totals, and what prec says of them when it ends. */
#include "base/quantity.h"
#include "base/terminal.h"
#include "base/text.h"
#include "recorder/command/job.h"

/* A profile with fewer samples than this shows nothing that can be trusted. */
#define FEW_SAMPLES 20
#define LITTLE_CPU_NS (50 * NS_PER_MS)
/* A command that was off the CPU for less than this in each run is not worth a word about waits. */
#define LITTLE_WAIT_NS (100 * NS_PER_MS)

void job_add_run(struct prec_job *job, const struct pipeline_counts *counts, const struct run_status *status)
{
    for (size_t i = 0; i < RUN_MAX_EVENTS; i++)
        job->counts.by_event[i] += counts->by_event[i];
    job->counts.samples += counts->samples;
    job->counts.lost_samples += counts->lost_samples;
    job->counts.thinned += counts->thinned;
    job->wall_ns += status->wall_ns;
    job->cpu_ns += status->user_ns + status->system_ns;
    job->knows_cpu_time = status->flags & RUN_CPU_TIMES;
    job->is_partial |= (status->flags & RUN_PARTIAL) != 0;
    job->run_count++;
}

static bool mostly_waited(const struct prec_job *job)
{
    return job->knows_cpu_time && job->wall_ns > 2 * job->cpu_ns &&
           job->wall_ns - job->cpu_ns > job->run_count * LITTLE_WAIT_NS;
}

static char *advice_on_few_samples(const struct prec_job *job)
{
    const struct prec_settings *settings = job->settings;
    if (settings->target.descendant_count && !settings->target.children)
        return text_copy("the target itself hardly ran. If its children do the work, add --children");
    if (settings->paused)
        return text_copy(
            "sampling was paused for nearly all of the run. Does the command call prec_resume()?");
    if (job->is_partial)
        return text_copy("little ran while it was being sampled. Try without --delay, --duration or --cpu");
    if (!job->knows_cpu_time)
        return text_format("hardly anything ran in %s. Record for longer, or under load",
                           quantity_time(job->wall_ns).text);
    if (job->cpu_ns > LITTLE_CPU_NS)
        return NULL;
    return text_format(
        "the %s used only %s of CPU time in %s. %s", job->facts.mode == RUN_COMMAND ? "command" : "target",
        quantity_time(job->cpu_ns).text, quantity_time(job->wall_ns).text,
        mostly_waited(job) ? "It was mostly not running, and only running code is sampled. To see where it "
                             "waits, record with --wall"
        : job->facts.mode == RUN_COMMAND ? "Give it more work, or add up many runs with --repeat 100"
                                         : "Record for longer, or under load");
}

static void explain_samples(const struct prec_job *job)
{
    AUTO_FREE char *advice = job->counts.samples < FEW_SAMPLES ? advice_on_few_samples(job) : NULL;
    if (advice)
        terminal_say("little to see: %s", advice);
    else if (job->facts.mode == RUN_COMMAND && mostly_waited(job))
        terminal_say("the command mostly waited: it used %s of CPU time in %s, and only that was sampled. To "
                     "see the rest, record with --wall",
                     quantity_time(job->cpu_ns).text, quantity_time(job->wall_ns).text);
    for (size_t i = 0; i < job->events.count; i++) {
        AUTO_FREE char *silence = job->counts.by_event[i]
                                      ? NULL
                                      : event_explain_silence(&job->events.items[i], &job->event_request);
        if (silence)
            terminal_say("%s", silence);
    }
}

static void explain_bursts(const struct prec_job *job)
{
    CLEANUP(text_vector_free) text_vector notices = {0};
    burst_totals_explain(&job->bursts, &job->plan, &notices);
    vector_each(notice, &notices)
        terminal_say("%s", *notice);
}

static char *next_command(const struct prec_job *job)
{
    const struct session_options *options = &job->settings->recording.session;
    const char *path = job->recording.session.path;
    const char *words[5] = {"prep"};
    size_t count = 1;
    if (job->settings->wants_data) {
        words[count++] = "--by";
        words[count++] = "data";
    } else if (job->settings->stacks || job->facts.stacks) {
        words[count++] = "--tree";
    } else if (job->facts.mode != RUN_SYSTEM) {
        words[count++] = "-l";
    }
    AUTO_FREE char *operand =
        options->output || options->folder ? text_format("%s%s", *path == '-' ? "./" : "", path)
        : options->name ? text_format("session:%.*s", (int)(strlen(text_basename(path)) - strlen(".prec")),
                                      text_basename(path))
                        : NULL;
    if (operand)
        words[count++] = operand;
    return text_shell_words(words, count);
}

char *job_summarize(const struct prec_job *job)
{
    const struct pipeline_counts *counts = &job->counts;
    const struct writer *writer = job->recording.writer;
    const enum event_method method = job->settings->method;
    if (method == METHOD_MODELLED)
        explain_bursts(job);
    else if (method == METHOD_SAMPLED && !job->settings->wall && !job->settings->import)
        explain_samples(job);
    const uint64_t count = method == METHOD_EXACT      ? job->simulated_instructions
                           : method == METHOD_MODELLED ? job->bursts.bursts
                                                       : counts->samples;
    AUTO_FREE char *line = text_format("%s %s%s", quantity_grouped(count).text,
                                       method == METHOD_EXACT      ? "simulated instruction"
                                       : method == METHOD_MODELLED ? "burst"
                                                                   : "sample",
                                       text_plural(count));
    if (counts->thinned)
        text_append(&line, " ", "(thinned from %s to keep up)",
                    quantity_grouped(count + counts->thinned).text);
    if (counts->lost_samples)
        text_append(&line, " ", "(and %s lost)", quantity_grouped(counts->lost_samples).text);
    if (job->run_count > 1)
        text_append(&line, " ", "from %s runs", quantity_grouped(job->run_count).text);
    AUTO_FREE char *next = next_command(job);
    return text_format("%s, %s in %s%s. Next: %s", line, quantity_size(writer_file_bytes(writer)).text,
                       job->recording.session.path,
                       writer_oldest_segment(writer) ? " (wrapped: it holds the newest)" : "", next);
}
