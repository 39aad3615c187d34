/* pcount: exact event counts for a command, running processes or the whole system. */
#include "base/terminal.h"
#include "base/text.h"
#include "recorder/bursts/burst_source.h"
#include "recorder/count/estimates.h"
#include "recorder/count/selection.h"
#include "recorder/count/settings.h"
#include "recorder/simulate/simulation.h"
#include "recorder/simulate/valgrind.h"

#include <errno.h>
#include <inttypes.h>

static struct error *choose_events(struct count_settings *settings)
{
    struct count_job *job = &settings->job;
    if (job->method == METHOD_EXACT) {
        struct simulated_selection selection;
        TRY(simulated_select(&settings->specs, &selection));
        selection_add_simulated(&selection, SOURCE_SIMULATOR, &job->events);
        return valgrind_check();
    }
    if (job->method == METHOD_MODELLED) {
        TRY(burst_plan_make(&job->plan, USE_COUNTING, &settings->specs, &job->caches));
        selection_add_simulated(&job->plan.selection, SOURCE_BURSTS, &job->events);
        job->simulation = burst_plan_text(&job->plan);
        return burst_source_check(&job->plan);
    }
    const bool launches = job->command && !job->target.system_wide;
    const bool whole_command = launches && !job->interval.step_ns && !job->duration_ns;
    TRY(selection_choose(&settings->specs, &job->request, whole_command, &job->events, &job->warnings));

    bool any = false;
    vector_each(counted, &job->events) {
        any |= counted->source != SOURCE_NONE;
        AUTO_FREE char *encodings = event_encodings_text(&counted->event);
        if (settings->verbose)
            terminal_say("%s: %s", counted->event.name, encodings);
    }
    /* A command is still worth running, for its times and its exit status. */
    return any || launches ? NULL : error_new("nothing can be counted. %s", job->warnings.items[0]);
}

static void warn_of_silence(struct count_job *job, const struct count_table *total)
{
    for (size_t i = 0; i < job->events.count; i++) {
        const struct counted_event *counted = &job->events.items[i];
        if (job->command && counted->source == SOURCE_COUNTER && counted->event.kind == KIND_HARDWARE &&
            total->of[i].known && !total->of[i].count)
            run_add_warning(job, event_explain_silence(&counted->event, &job->request));
    }
}

static struct error *count_all_runs(struct count_settings *settings, struct count_output *output,
                                    count_runs *runs, int *exit_status)
{
    struct run_outcome outcome = {0};
    while (runs->count < settings->repeat && !outcome.exit_status && !outcome.stopped) {
        vector_resize(runs, runs->count + 1);
        struct error *error = run_count(&settings->job, output, vector_last(runs), &outcome);
        *exit_status = outcome.exit_status;
        TRY(error);
    }
    if (runs->count < settings->repeat)
        run_add_warning(&settings->job,
                        text_format("stopped after run %zu of %" PRIu64 ", which ended with status %d",
                                    runs->count, settings->repeat, outcome.exit_status));
    return NULL;
}

static struct error *count_and_write(struct count_settings *settings, FILE *out, int *exit_status)
{
    struct count_job *job = &settings->job;
    struct count_output output = {
        .out = out,
        .format = settings->format,
        .events = &job->events,
        .subject = settings->subject,
        .shows_costs = job->method == METHOD_EXACT && !settings->specs.count,
        .warnings = &job->warnings,
    };
    /* JSON carries its warnings, and on stderr it would not parse with notices around it. */
    const bool may_speak = out != stderr || output.format != &count_json;
    if (!job->command && !job->duration_ns && !job->interval.limit)
        terminal_say("counting %s; press Ctrl-C to stop", settings->subject);
    if (job->method != METHOD_SAMPLED && may_speak)
        terminal_say("%s",
                     job->method == METHOD_EXACT ? SIMULATION_NOTICE : burst_source_notice(&job->target));
    CLEANUP(count_runs_free) count_runs runs = {0};
    TRY(count_all_runs(settings, &output, &runs, exit_status));

    CLEANUP(counts_free) struct counts mean;
    counts_mean(&runs, job->events.count, &mean);
    if (job->method == METHOD_MODELLED)
        estimates_conclude(job, runs.count, &mean);
    output.bursts = job->bursts.bursts;
    warn_of_silence(job, mean.tables.items);
    output.simulation = job->simulation;
    output.format->summary(&output, &mean, &runs);
    fflush(out);
    if (may_speak)
        vector_each(warning, &job->warnings)
            terminal_say("%s", *warning);
    return NULL;
}

static struct error *pcount(struct count_settings *settings, int *exit_status)
{
    TRY(choose_events(settings));
    TRY(signals_open(&settings->job.signals));
    const char *path = settings->output_path;
    const bool to_file = path && strcmp(path, "-") != 0;
    FILE *out = to_file ? fopen(path, "we") : !path && settings->job.command ? stderr : stdout;
    if (!out)
        return error_system(errno, "cannot write %s", path);
    struct error *error = count_and_write(settings, out, exit_status);
    struct error *closing = out == stderr ? NULL : terminal_close_output(out, to_file ? path : "the results");
    if (error) {
        error_free(closing);
        return error;
    }
    if (closing)
        *exit_status = EXIT_OWN_FAILURE;
    return closing;
}

int main(int argc, char **argv)
{
    valgrind_relaunch(argc, argv);
    CLEANUP(count_settings_free) struct count_settings settings;
    int exit_status = EXIT_OWN_FAILURE;
    struct error *error = count_settings_read(&settings, argc, argv);
    if (!error && settings.answered)
        return 0;
    if (!error)
        error = pcount(&settings, &exit_status);
    if (error)
        return terminal_fail(error, exit_status);
    signals_end_if_interrupted();
    return exit_status;
}
