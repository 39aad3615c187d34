/* What one call of prec works with, and what has come of its runs so far. */
#pragma once

#include "recorder/bursts/totals.h"
#include "recorder/command/settings.h"
#include "recorder/events/choose.h"
#include "recorder/pipeline/pipeline.h"
#include "recorder/pipeline/source.h"
#include "recorder/simulate/selection.h"
#include "recorder/target/signals.h"

struct prec_job {
    const struct prec_settings *settings;
    struct signals signals;
    struct recording recording;
    struct run_record facts; /* what all its runs share */
    struct event_request event_request;
    event_list events;      /* empty for a simulation */
    struct burst_plan plan; /* for --simulate=fast */

    uint64_t run_count;
    struct pipeline_counts counts;
    uint64_t simulated_instructions;
    struct burst_totals bursts;
    uint64_t wall_ns, cpu_ns;
    bool knows_cpu_time, is_partial;
    bool is_interrupted;
    int stop_signal; /* the last that asked prec to stop while a command ran, or 0 */
    int exit_status; /* the first of the command's that was not 0 */
};

/* Each of these records one run, and itself says what cannot wait for the end. They return false after a
 * failure, which they have then said; exit_status is set. */
bool job_record_live(struct prec_job *job);
bool job_record_simulated(struct prec_job *job, const struct simulated_selection *selection);

/* Drives a replayed source until it is exhausted, fails or is stopped by a signal, and then ends its run and
 * closes it. What was fed before a failure stays in the recording. */
MUST_CHECK struct error *job_replay(struct prec_job *job, struct pipeline *pipeline,
                                    struct sample_source *source);

/* Adds a finished run to the job's totals. */
void job_add_run(struct prec_job *job, const struct pipeline_counts *counts, const struct run_status *status);

/* Says what the samples leave to explain, and returns the closing line, for the caller to free. */
char *job_summarize(const struct prec_job *job);
