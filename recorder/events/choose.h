/* From -e to events that are known to open here, and what to say when they do not. */
#pragma once

#include "recorder/events/event.h"
#include "recorder/events/spec.h"

#define DEFAULT_FREQUENCY_HZ 3989
/* With stacks, system-wide, and for ptrace-clock, where samples cost more. */
#define REDUCED_FREQUENCY_HZ 997
/* Takes its place while script frames are read, which costs some 150 us a sample in a virtual machine. */
#define SPARSE_FREQUENCY_HZ 229

struct event_request {
    enum event_use use;
    uint64_t frequency_hz; /* -F, or 0 for the default */
    bool stacks;
    bool needs_clock;    /* the default is to measure time, and so cannot be cycles */
    bool system_wide;    /* CPUs or a cgroup are watched, and not threads */
    const char *command; /* as typed to a shell, for advice; NULL if none is launched */
};

/* The events to sample: those of specs, or else the best default that works. Either all of them open here, or
 * the only one is of KIND_PTRACE. Appends what the user should be told to notices. */
MUST_CHECK struct error *events_choose(const event_specs *specs, const struct event_request *request,
                                       event_list *events, text_vector *notices);

/* Why an open that watched target failed with errnum, and the smallest fix. */
__attribute__((returns_nonnull)) MUST_CHECK struct error *
event_explain_failure(const struct event *event, const struct event_request *request,
                      struct event_target target, int errnum);

/* What to tell the user about an event that gave no sample or count although the target ran, for the caller
 * to free. NULL for a clock, which only says that little CPU time was used. */
char *event_explain_silence(const struct event *event, const struct event_request *request);

/* The simulated event that measures the same, or NULL. */
const char *event_simulated_name(const struct event *event);
/* A sentence that offers both simulations, after ". "; or an empty string unless both can give the event
 * here. */
const char *event_offer_simulations(const struct event *event);
