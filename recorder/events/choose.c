#include "recorder/events/choose.h"

#include "base/quantity.h"
#include "base/text.h"
#include "recorder/events/probe.h"
#include "recorder/events/rate.h"
#include "recorder/events/resolve.h"
#include "recorder/target/ptrace_permission.h"
#include "recorder/target/scheduler.h"

#include <errno.h>
#include <inttypes.h>

/* The kernel's timers fire no faster, yet each sample would claim the period asked for. */
#define CLOCK_LEAST_PERIOD_NS 10000
#define PTRACE_MOST_ASKED_HZ 10000

struct chooser {
    const struct event_request *request;
    struct pmus pmus;
    event_list *events;
    text_vector *notices;
};

static struct error *keep_to_ticks(struct chooser *chooser, struct event *event, bool is_chosen)
{
    const uint64_t ticks_hz = NS_PER_S / scheduler_tick_ns();
    if (event->frequency_hz <= ticks_hz)
        return NULL;
    AUTO_FREE char *limit = text_format(
        PTRACE_CLOCK_NAME " samples at the scheduler's ticks, %" PRIu64 " times a second here", ticks_hz);
    if (event->frequency_hz > PTRACE_MOST_ASKED_HZ)
        return error_new("%s: give a lower --frequency, or a larger COUNT", limit);
    if (is_chosen)
        vector_push(chooser->notices, text_copy(limit));
    event->frequency_hz = ticks_hz;
    return NULL;
}

static struct error *set_rate(struct chooser *chooser, struct event *event)
{
    const struct event_request *request = chooser->request;
    const bool traced = event->kind == KIND_PTRACE, is_chosen = event->period || request->frequency_hz;
    if (event->period && (traced || event->kind == KIND_CLOCK) && event->period < CLOCK_LEAST_PERIOD_NS)
        return error_new("the COUNT of %s is in nanoseconds, and must be at least %d", event->name,
                         CLOCK_LEAST_PERIOD_NS);
    if (traced && event->period) {
        event->frequency_hz = event->period < NS_PER_S ? NS_PER_S / event->period : 1;
        event->period = 0;
    } else if (!event->period) {
        const bool costly = traced || request->stacks || request->system_wide;
        const uint64_t default_hz = costly ? REDUCED_FREQUENCY_HZ : DEFAULT_FREQUENCY_HZ;
        event->frequency_hz = request->frequency_hz ? request->frequency_hz : default_hz;
        rate_keep_to_limit(event, chooser->notices);
    }
    event->has_default_rate = !is_chosen;
    return traced ? keep_to_ticks(chooser, event, is_chosen) : NULL;
}

/* The event becomes the last of the list. *errnum says whether it opens. */
static struct error *add_event(struct chooser *chooser, const struct event_spec *spec, int *errnum)
{
    vector_resize(chooser->events, chooser->events->count + 1);
    struct event *event = vector_last(chooser->events);
    TRY(event_resolve(spec, &chooser->pmus, event));
    TRY(set_rate(chooser, event));
    *errnum = event->kind == KIND_PTRACE ? 0 : event_probe(event, chooser->request, &chooser->pmus);
    if (!*errnum)
        rate_fit_to_clock(event);
    return NULL;
}

static void drop_last(event_list *events)
{
    event_free(&events->items[--events->count]);
}

static void note_what_was_given_up(struct chooser *chooser, const struct event *event)
{
    if (event->kind != KIND_HARDWARE)
        return;
    const struct event_encoding *first = event->encodings.items;
    if (event->lacks_core_types)
        vector_push(chooser->notices,
                    text_format("%s exists on %zu of this CPU's %zu core types, such as %s: what runs on the "
                                "others is not sampled",
                                event->name, event->encodings.count, chooser->pmus.core_count,
                                first->pmu ? first->pmu : "the first"));
    if (first->precise < event->precise)
        vector_push(chooser->notices,
                    text_format("%s is sampled at precise level %u, the most that it has here", event->name,
                                first->precise));
    else if (event->precise >= PRECISE_WITHOUT_SKID && !first->is_exact)
        vector_push(
            chooser->notices,
            text_format("%s is not tied to an instruction by this CPU, so its counts land late at any "
                        "precise level",
                        event->name));
}

static struct error *check_ptrace_clock(const struct chooser *chooser, struct event *event, size_t spec_count)
{
    if (spec_count > 1)
        return error_new(PTRACE_CLOCK_NAME " cannot be sampled together with other events");
    if (chooser->request->system_wide)
        return error_new(PTRACE_CLOCK_NAME " follows processes, and cannot sample whole CPUs or a cgroup");
    if (event->user != event->kernel)
        return error_new(PTRACE_CLOCK_NAME " cannot tell user time from kernel time");
    event->kernel = false;
    return NULL;
}

static struct error *add_named(struct chooser *chooser, const struct event_spec *spec, size_t spec_count)
{
    int errnum;
    TRY(add_event(chooser, spec, &errnum));
    struct event *event = vector_last(chooser->events);
    if (event->kind == KIND_PTRACE)
        return check_ptrace_clock(chooser, event, spec_count);
    if (errnum)
        return event_explain_failure(event, chooser->request, (struct event_target){0}, errnum);
    for (const struct event *earlier = chooser->events->items; earlier < event; earlier++) {
        if (strcmp(earlier->name, event->name) != 0)
            continue;
        if (earlier->frequency_hz != event->frequency_hz ||
            (!event->frequency_hz && earlier->period != event->period))
            return error_new("%s is given twice, at different rates", event->name);
        drop_last(chooser->events);
        return NULL;
    }
    note_what_was_given_up(chooser, event);
    return NULL;
}

static struct error *try_default(struct chooser *chooser, const char *name, int *errnum)
{
    CLEANUP(specs_free) event_specs specs = {0};
    TRY(specs_parse(name, USE_SAMPLING, &specs));
    event_list_free(chooser->events);
    return add_event(chooser, specs.items, errnum);
}

static struct error *fall_back_to_ptrace(struct chooser *chooser, const struct diagnosis *no_perf)
{
    /* Whether a running process may be traced shows when the sampler attaches to it. */
    if (chooser->request->command)
        TRY(error_prefix(ptrace_probe(0), "cannot sample: %s. %s. " PTRACE_CLOCK_NAME " cannot stand in",
                         no_perf->cause, no_perf->fix));
    text_vector_free(chooser->notices);
    vector_push(chooser->notices, text_format("%s. %s. Sampling with " PTRACE_CLOCK_NAME
                                              " instead: no kernel frames (kernel time is one row, "
                                              "without callers), no hardware events, and fewer samples",
                                              no_perf->cause, no_perf->fix));
    int errnum;
    TRY(try_default(chooser, PTRACE_CLOCK_NAME, &errnum));
    return check_ptrace_clock(chooser, chooser->events->items, 1);
}

static struct error *choose_default(struct chooser *chooser)
{
    const struct event_request *request = chooser->request;
    int errnum;
    TRY(try_default(chooser, request->needs_clock ? "cpu-clock" : "cycles", &errnum));
    if (!errnum) {
        note_what_was_given_up(chooser, chooser->events->items);
        return NULL;
    }
    const struct diagnosis no_cycles = event_diagnose(chooser->events->items, request, false, errnum);

    TRY(try_default(chooser, "cpu-clock", &errnum));
    if (!errnum) {
        vector_push(chooser->notices,
                    text_format("sampling cpu-clock instead of cycles: %s", no_cycles.cause));
        return NULL;
    }
    const struct diagnosis no_clock = event_diagnose(chooser->events->items, request, false, errnum);
    if (!no_clock.forbidden || request->system_wide)
        return event_explain_failure(chooser->events->items, request, (struct event_target){0}, errnum);

    return fall_back_to_ptrace(chooser, &no_clock);
}

struct error *events_choose(const event_specs *specs, const struct event_request *request, event_list *events,
                            text_vector *notices)
{
    struct chooser chooser = {request, .events = events, .notices = notices};
    pmus_read(&chooser.pmus);
    struct error *error = specs->count ? NULL : choose_default(&chooser);
    for (size_t i = 0; i < specs->count && !error; i++)
        error = add_named(&chooser, &specs->items[i], specs->count);
    pmus_free(&chooser.pmus);
    if (error)
        event_list_free(events);
    return error;
}
