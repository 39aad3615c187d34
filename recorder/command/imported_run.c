#include "recorder/command/imported_run.h"

#include "base/terminal.h"
#include "recorder/command/job.h"
#include "recorder/import/import.h"
#include "recorder/target/launch.h"

#include <sys/stat.h>

static bool is_same_file(const char *left, const char *right)
{
    struct stat first, second;
    return stat(left, &first) == 0 && stat(right, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

struct error *imported_run_check(const struct prec_settings *settings)
{
    const struct target *target = &settings->target;
    const char *output = settings->recording.session.output;
    const struct {
        bool is_given;
        const char *what;
    } misfits[] = {
        {settings->operands.count, "a command or a second file"},
        {settings->specs.count, "-e; select an event in the report, with prep event:NAME"},
        {settings->frequency_hz || settings->wall, "-F or --wall"},
        {settings->stacks || settings->stack_size,
         "-g or --stack-size; stacks are imported if perf recorded them"},
        {settings->method != METHOD_SAMPLED || caches_are_set(&settings->caches), "--simulate or --cache"},
        {target->pids.count || target->system_wide || target->cpus.count || target->cgroup,
         "-p, -s, --cpu or --cgroup; select in the report, as with prep tgid:PID"},
        {settings->duration_ns || settings->delay_ns || settings->paused,
         "--duration, --delay or --paused; select in the report, with prep time:1s..2s"},
        {settings->wants_data, "--data; addresses are imported if perf recorded them"},
        {settings->repeat > 1, "--repeat; add more files with prec -a --import FILE"},
    };
    for (size_t i = 0; i < COUNT_OF(misfits); i++)
        if (misfits[i].is_given)
            return error_new("--import converts what perf has recorded, so it does not take %s",
                             misfits[i].what);
    if (output && is_same_file(output, strcmp(settings->import, "-") == 0 ? "/dev/stdin" : settings->import))
        return error_new("%s is the file to import. Give --output another name", output);
    return NULL;
}

static struct error *replay(struct prec_job *job, struct import *import)
{
    struct recording_options options = job->settings->recording;
    options.host = &absent_host;
    options.vmlinux = NULL;
    TRY(recording_open(&job->recording, &options));
    job->recording.foreign_kernel = import_kernel(import);
    struct pipeline *pipeline = pipeline_new(&job->recording, import_stacks(import));
    struct error *error = job_replay(job, pipeline, import_source(import, pipeline, &job->recording.images));
    if (!error && !pipeline_has_begun(pipeline))
        error = error_new("the import was stopped before its first sample");
    pipeline_free(pipeline);
    job->facts = *import_run(import);
    return error;
}

static int convert(struct prec_job *job, struct import *import)
{
    struct error *error = replay(job, import);
    AUTO_FREE char *closing_line = error ? NULL : job_summarize(job);
    struct error *at_close = recording_close(&job->recording);
    if (error)
        error_free(at_close);
    if (error || at_close)
        return terminal_fail(error ? error : at_close, EXIT_OWN_FAILURE);
    vector_each(message, import_messages(import))
        terminal_say("%s", *message);
    terminal_say("%s", closing_line);
    return 0;
}

int imported_run_record(const struct prec_settings *settings)
{
    struct prec_job job = {.settings = settings, .signals.fd = -1};
    struct import *import = NULL;
    /* Opening may wait for a pipe. Nothing has been written by then, so a signal may simply end us. */
    struct error *error = import_open(settings->import, settings->recording.vmlinux, &import);
    if (!error)
        error = signals_open(&job.signals);
    const int status = error ? terminal_fail(error, EXIT_OWN_FAILURE) : convert(&job, import);
    import_free(import);
    signals_close(&job.signals);
    signals_end_if_interrupted();
    return status;
}
