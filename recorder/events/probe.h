/* Finds out by trial opens what an event can do on this machine, so that the real opens need no retries. */
#pragma once

#include "recorder/events/choose.h"
#include "recorder/events/diagnose.h"
#include "recorder/events/pmus.h"

/* The precise_ip from which the kernel asks the CPU for no skid at all. */
#define PRECISE_WITHOUT_SKID 2

/* Gives up kernel mode, precision and core types as far as it must. Returns 0, or the errno of why the event
 * cannot be used at all. The event's period or frequency must be set already. */
int event_probe(struct event *event, const struct event_request *request, const struct pmus *pmus);

/* Resolves and probes one spec from our own tables. The caller frees the event in either case. */
int event_probe_name(const char *text, const struct event_request *request, const struct pmus *pmus,
                     struct event *event);

/* For an errno from event_probe or from a real open. foreign: of a process that we did not start. */
struct diagnosis event_diagnose(const struct event *event, const struct event_request *request, bool foreign,
                                int errnum);
