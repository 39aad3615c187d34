/* Attaches to threads, follows their forks, execs and exits, and answers each of their stops so that they
 * behave as if untraced. ptrace ties all of this to one thread, whose end lets go of them. */
#pragma once

#include "recorder/ptrace/sampler.h"

struct tracer {
    struct tracees tracees;
    struct ptrace_sampler sampler;
    struct feed *feed;
    pid_t command; /* 0 if there is none, or it has ended */
    bool is_sampling, is_leaving;
    bool lacked_descriptors;
    bool cut_transfer; /* by leaving */
};

void tracer_init(struct tracer *tracer, const struct ptrace_options *options, struct feed *feed);
void tracer_free(struct tracer *tracer);

/* To the command, or to every thread of the target's processes. None of them notices. */
MUST_CHECK struct error *tracer_attach(struct tracer *tracer);

/* Answers one stop or exit. False if there was none: at once, or with wait, when a signal comes. */
bool tracer_serve(struct tracer *tracer, bool wait);

/* Whether a thread is in a transfer that tracing has split, or may be about to say so. */
bool tracer_is_transferring(const struct tracer *tracer);

/* Starts to bring every thread to where it can be let go. */
void tracer_leave(struct tracer *tracer);
bool tracer_can_let_go(const struct tracer *tracer);
