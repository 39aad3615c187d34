/* The explanations of choose.h: an event that does not open, and one that never fires. */
#include "base/text.h"
#include "recorder/events/choose.h"
#include "recorder/events/costs.h"
#include "recorder/events/probe.h"

#include <errno.h>

const char *event_simulated_name(const struct event *event)
{
    if (event->kind != KIND_HARDWARE || !event->generic || !event->user)
        return NULL;
    const struct simulated_event *simulated = simulated_event_find(event->generic);
    return simulated ? simulated->name : NULL;
}

const char *event_offer_simulations(const struct event *event)
{
#if defined(__x86_64__)
    const char *name = event_simulated_name(event);
    if (name && simulated_event_find(name)->counters & COSTS_OF_DATA)
        return ". --simulate counts exactly, and --simulate=fast estimates data misses in far less time";
#endif
    (void)event;
    return "";
}

/* ". Try: " and a command that gets the user the nearest thing; or an empty string. */
static char *alternative(const struct event *event, const struct event_request *request, bool forbidden)
{
    const bool sampling = request->use == USE_SAMPLING;
    if (!request->command || request->system_wide)
        return text_copy("");
    const char *simulated = event_simulated_name(event);
    if (simulated)
        return text_format("%s. Try: %s --simulate -e %s %s", event_offer_simulations(event),
                           sampling ? "prec" : "pcount", simulated, request->command);
    const bool is_time =
        event->kind == KIND_CLOCK || (event->generic && strcmp(event->generic, "cycles") == 0);
    if (sampling && is_time && event->user && (forbidden || event->kind == KIND_HARDWARE))
        return text_format(". Try: prec -e %s %s", forbidden ? PTRACE_CLOCK_NAME : "cpu-clock",
                           request->command);
    return text_copy("");
}

struct error *event_explain_failure(const struct event *event, const struct event_request *request,
                                    struct event_target target, int errnum)
{
    const bool foreign = !request->system_wide && !request->command && target.tid > 0;
    const struct diagnosis diagnosis = event_diagnose(event, request, foreign, errnum);
    AUTO_FREE char *reason = diagnosis_text(&diagnosis);
    AUTO_FREE char *instead =
        errnum == EMFILE ? text_copy("") : alternative(event, request, diagnosis.forbidden);
    AUTO_FREE char *where = foreign ? text_format(" in task %d", (int)target.tid) : text_copy("");
    struct error *error = error_new("cannot %s %s%s: %s%s", request->use == USE_SAMPLING ? "sample" : "count",
                                    event->name, where, reason, instead);
    error->errnum = errnum;
    return error;
}

char *event_explain_silence(const struct event *event, const struct event_request *request)
{
    if (event->kind == KIND_CLOCK || event->kind == KIND_PTRACE)
        return NULL;
    if (event->kernel_only && !event->kernel)
        return text_format("%s never fired: it happens in kernel mode, which was left out", event->name);
    const char *rare = event->period > 1 && !event->frequency_hz ? "it happened fewer than COUNT times"
                                                                 : "it did not happen";
    if (event->kind != KIND_HARDWARE)
        return text_format("%s never fired: %s", event->name, rare);
    AUTO_FREE char *instead = alternative(event, request, false);
    return text_format("%s never fired: either %s, or this CPU accepts the event without counting it, as "
                       "virtual and emulated ones do%s",
                       event->name, rare, instead);
}
