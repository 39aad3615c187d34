/* Drives a replayed source through one run. */
#include "base/terminal.h"
#include "recorder/command/job.h"
#include "recorder/simulate/record.h"

static struct error *feed_all(struct prec_job *job, struct pipeline *pipeline, struct sample_source *source)
{
    for (;;) {
        TRY(source->work(source));
        if (source->is_exhausted)
            return NULL;
        if (pipeline_has_begun(pipeline))
            TRY(pipeline_flush(pipeline, &source->status, false));
        job->is_interrupted = signals_next(&job->signals);
        if (job->is_interrupted) {
            source->status.flags |= RUN_PARTIAL;
            return NULL;
        }
    }
}

struct error *job_replay(struct prec_job *job, struct pipeline *pipeline, struct sample_source *source)
{
    struct error *error = feed_all(job, pipeline, source);
    struct run_status status = source->status;
    source->close(source);
    job_add_run(job, pipeline_counts(pipeline), &status);
    struct error *at_end = pipeline_has_begun(pipeline) ? pipeline_flush(pipeline, &status, true) : NULL;
    if (!error)
        return at_end;
    error_free(at_end);
    return error;
}

bool job_record_simulated(struct prec_job *job, const struct simulated_selection *selection)
{
    const struct prec_settings *settings = job->settings;
    const struct simulation_request request = {&job->signals, settings->operands.words, settings->caches,
                                               settings->paused};
    CLEANUP(simulation_free) struct simulation simulation = {0};
    struct launch launch = {0};
    struct pipeline *pipeline = pipeline_new(&job->recording, STACKS_NONE);
    struct error *error =
        job_replay(job, pipeline,
                   simulation_source_open(&simulation, &request, selection, &job->facts, pipeline, &launch));
    pipeline_free(pipeline);
    vector_each(warning, &simulation.report.warnings)
        terminal_say("%s", *warning);
    job->simulated_instructions += simulation.totals.of[COST_INSTRUCTIONS];
    job->is_interrupted = launch.stop_signal || launch.was_killed;
    job->stop_signal = launch.stop_signal;
    /* A simulation that has a description did run the command, so the failure is ours. */
    if (error)
        job->exit_status =
            terminal_fail(error, simulation.description ? EXIT_OWN_FAILURE : launch.exit_status);
    else if (!job->exit_status)
        job->exit_status = launch.exit_status;
    return !error;
}
