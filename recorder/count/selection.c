#include "recorder/count/selection.h"

#include "base/text.h"
#include "recorder/count/budget.h"
#include "recorder/count/rusage.h"
#include "recorder/events/probe.h"
#include "recorder/events/resolve.h"

/* Five hardware events fit the counters of every common CPU at once. */
#define DEFAULTS_AFTER_CLOCK                                                                                 \
    ",context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses,cache-misses"

/* The events that are absent for one reason. */
struct absence {
    char *reason, *names;
    char *simulable;   /* those that can be simulated, as a value for -e; or NULL */
    const char *offer; /* as event_offer_simulations has it for any of them */
    size_t count;
};
typedef VECTOR(struct absence) absences;

static void note_absence(absences *all, const struct event *event, const struct diagnosis *diagnosis)
{
    AUTO_FREE char *reason = diagnosis_text(diagnosis);
    size_t index = 0;
    while (index < all->count && strcmp(all->items[index].reason, reason) != 0)
        index++;
    if (index == all->count)
        vector_push(all, (struct absence){.reason = text_copy(reason), .offer = ""});
    struct absence *absence = &all->items[index];
    absence->count++;
    text_append(&absence->names, ", ", "%s", event->name);
    const char *simulated = event_simulated_name(event);
    if (simulated)
        text_append(&absence->simulable, ",", "%s", simulated);
    if (!*absence->offer)
        absence->offer = event_offer_simulations(event);
}

static void tell_absences(absences *all, const char *command, text_vector *notices)
{
    vector_each(absence, all) {
        AUTO_FREE char *instead = absence->simulable && command
                                      ? text_format("%s. Try: pcount --simulate -e %s %s", absence->offer,
                                                    absence->simulable, command)
                                      : text_copy("");
        vector_push(notices, text_format("%s %s absent: %s%s", absence->names,
                                         absence->count == 1 ? "is" : "are", absence->reason, instead));
        free(absence->reason);
        free(absence->names);
        free(absence->simulable);
    }
    vector_free(all);
}

struct selector {
    const struct event_request *request;
    bool whole_command;
    struct pmus pmus;
    absences absences;
};

static struct error *settle(struct selector *selector, const struct event_spec *spec,
                            struct counted_event *counted)
{
    const struct event_request *request = selector->request;
    struct event *event = &counted->event;
    struct error *error = event_resolve(spec, &selector->pmus, event);
    if (error)
        return spec->mask > UINT8_MAX ? error_advise(error, "pcount's events have no COUNT") : error;
    if (event->kind == KIND_PTRACE)
        return error_new(PTRACE_CLOCK_NAME " is for sampling. Count task-clock instead");

    const int errnum = event_probe(event, request, &selector->pmus);
    /* A clock that is counted includes kernel mode even when told not to, so nothing is missing. */
    event->kernel_denied &= event->kind != KIND_CLOCK;
    if (event->kind == KIND_CLOCK && spec->user != spec->kernel)
        return error_new("the kernel cannot count %s for one mode. User and system time follow the table",
                         spec->name);
    if (event->kernel_only && !spec->kernel)
        return error_new("%s happens in kernel mode only, so %s would always be 0", spec->name, event->name);
    if (!errnum) {
        counted->source = SOURCE_COUNTER;
        return NULL;
    }

    const struct diagnosis diagnosis = event_diagnose(event, request, false, errnum);
    counted->absent_cause = text_copy(diagnosis.cause);
    event->kernel_denied = false;
    if (selector->whole_command && spec->user && spec->kernel && rusage_covers(event))
        counted->source = SOURCE_RUSAGE;
    else
        note_absence(&selector->absences, event, &diagnosis);
    return NULL;
}

struct error *selection_choose(const event_specs *specs, const struct event_request *request,
                               bool whole_command, counted_events *events, text_vector *notices)
{
    CLEANUP(specs_free) event_specs defaults = {0};
    if (!specs->count) {
        TRY(specs_parse(request->system_wide ? "cpu-clock" DEFAULTS_AFTER_CLOCK
                                             : "task-clock" DEFAULTS_AFTER_CLOCK,
                        USE_COUNTING, &defaults));
        specs = &defaults;
    }
    struct selector selector = {.request = request, .whole_command = whole_command};
    pmus_read(&selector.pmus);
    vector_resize(events, specs->count);
    struct error *error = NULL;
    for (size_t i = 0; i < specs->count && !error; i++)
        error = settle(&selector, &specs->items[i], &events->items[i]);
    if (!error && request->command && !request->system_wide)
        budget_for_regions(events);
    tell_absences(&selector.absences, request->system_wide ? NULL : request->command, notices);
    pmus_free(&selector.pmus);
    return error;
}

void selection_add_simulated(const struct simulated_selection *selection, enum count_source source,
                             counted_events *events)
{
    for (size_t i = 0; i < selection->count; i++) {
        const struct simulated_event *simulated = selection->events[i];
        const struct event event = {
            .name = text_copy(simulated->name), .generic = simulated->name, .user = true};
        vector_push(events, (struct counted_event){event, .source = source, .simulated = simulated});
    }
}
