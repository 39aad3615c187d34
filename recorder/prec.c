/* prec: records where programs spend their time. */
#include "base/terminal.h"
#include "base/text.h"
#include "recorder/bursts/burst_source.h"
#include "recorder/command/compare.h"
#include "recorder/command/imported_run.h"
#include "recorder/command/job.h"
#include "recorder/host/machine.h"
#include "recorder/images/runtime_flags.h"
#include "recorder/simulate/simulation.h"
#include "recorder/simulate/valgrind.h"
#include "recorder/survey/survey.h"
#include "recorder/target/launch.h"
#include "recorder/wall/wall_source.h"

static void describe(struct prec_job *job, struct interner *texts)
{
    const struct prec_settings *settings = job->settings;
    const struct target *target = &settings->target;
    AUTO_FREE char *command =
        text_shell_words((const char *const *)settings->operands.words, settings->operands.count);
    AUTO_FREE char *watched = target_describe(target);
    job->facts.mode = target->system_wide ? RUN_SYSTEM : target->pids.count ? RUN_ATTACHED : RUN_COMMAND;
    job->facts.command = interner_keep(texts, command);
    job->facts.target = interner_keep(texts, watched);
    machine_describe(&job->facts, texts);
}

static struct error *choose_events(struct prec_job *job)
{
    const struct prec_settings *settings = job->settings;
    job->event_request =
        (struct event_request){.use = USE_SAMPLING,
                               .frequency_hz = settings->frequency_hz,
                               .stacks = settings->stacks,
                               .needs_clock = settings->wall,
                               .system_wide = settings->target.system_wide,
                               .command = settings->operands.count ? job->facts.command : NULL};
    CLEANUP(text_vector_free) text_vector notices = {0};
    TRY(events_choose(&settings->specs, &job->event_request, &job->events, &notices));
    vector_each(notice, &notices)
        terminal_say("%s", *notice);
    vector_each(event, &job->events)
        job->facts.events[job->facts.event_count++] =
            settings->wall ? wall_event_record(event) : event_to_record(event);
    return NULL;
}

static struct error *prepare_simulation(const struct prec_settings *settings,
                                        struct simulated_selection *selection)
{
    TRY(simulated_select(&settings->specs, selection));
    TRY(valgrind_check());
    terminal_say(SIMULATION_NOTICE);
    return NULL;
}

static struct error *prepare_bursts(struct prec_job *job, struct interner *texts)
{
    const struct prec_settings *settings = job->settings;
    TRY(burst_plan_make(&job->plan, USE_SAMPLING, &settings->specs, &settings->caches));
    TRY(burst_source_check(&job->plan));
    AUTO_FREE char *simulation = burst_plan_text(&job->plan);
    job->facts.simulation = interner_keep(texts, simulation);
    simulated_describe(&job->plan.selection, METHOD_MODELLED, &job->facts);
    terminal_say("%s", burst_source_notice(&settings->target));
    return NULL;
}

static int record_runs(struct prec_job *job, const struct simulated_selection *selection)
{
    const struct prec_settings *settings = job->settings;
    if (settings->compare)
        return compare_record(job, selection);
    struct error *error = recording_open(&job->recording, &settings->recording);
    bool is_well = !error;
    while (is_well && job->run_count < (settings->repeat ?: 1) && !job->is_interrupted)
        is_well =
            settings->method == METHOD_EXACT ? job_record_simulated(job, selection) : job_record_live(job);
    AUTO_FREE char *closing_line = is_well ? job_summarize(job) : NULL;
    struct error *at_close = recording_close(&job->recording);
    if (is_well)
        error = at_close;
    else
        error_free(at_close);
    if (error)
        return terminal_fail(error, EXIT_OWN_FAILURE);
    if (closing_line)
        terminal_say("%s", closing_line);
    return job->exit_status;
}

static int record(const struct prec_settings *settings)
{
    struct prec_job job = {.settings = settings, .signals.fd = -1};
    CLEANUP(interner_free) struct interner texts = {0};
    struct simulated_selection selection;
    if (settings->sets_runtime_flags)
        runtime_flags_apply();
    describe(&job, &texts);
    struct error *error = signals_open(&job.signals);
    if (!error)
        error = settings->method == METHOD_EXACT      ? prepare_simulation(settings, &selection)
                : settings->method == METHOD_MODELLED ? prepare_bursts(&job, &texts)
                                                      : choose_events(&job);
    const int status = error ? terminal_fail(error, EXIT_OWN_FAILURE) : record_runs(&job, &selection);
    event_list_free(&job.events);
    signals_close(&job.signals);
    signals_end_if_interrupted();
    return status;
}

static struct error *answer(const struct prec_settings *settings, bool *passed)
{
    if (settings->check && !settings->operands.answered)
        TRY(survey_answer(stdout, settings->check, passed));
    else if (!settings->operands.answered)
        TRY(survey_list_events(stdout, settings->operands.words[0]));
    return terminal_close_output(stdout, "the output");
}

int main(int argc, char **argv)
{
    valgrind_relaunch(argc, argv);
    CLEANUP(prec_settings_free) struct prec_settings settings = {0};
    struct error *error = prec_settings_parse(&settings, argc, argv);
    if (!error && !settings.operands.answered && !settings.check && !settings.list_events)
        return settings.import ? imported_run_record(&settings) : record(&settings);
    bool passed = true;
    if (!error)
        error = answer(&settings, &passed);
    return error ? terminal_fail(error, EXIT_OWN_FAILURE) : !passed;
}
