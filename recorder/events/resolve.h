/* From a spec's name to its encodings, without asking the kernel whether they open. */
#pragma once

#include "recorder/events/pmus.h"
#include "recorder/events/spec.h"

/* A name that nobody knows is an error, with a suggestion. One that is known, but has no equivalent on this
 * CPU, gives an event with no encodings. The caller frees the event, also after an error. */
MUST_CHECK struct error *event_resolve(const struct event_spec *spec, const struct pmus *pmus,
                                       struct event *event);

/* For the encoding of a generic event that the kernel does not know: changes it to the event that sysfs names
 * for the same thing, and returns whether there is one. */
bool event_respell(const struct event *event, const struct pmus *pmus, struct event_encoding *encoding);
