/* The data that a sample touched: which events tell it, and what the kernel's codes for it mean. */
#pragma once

#include "recorder/events/event.h"
#include "recorder/perf/record.h"

/* What to add to the event's sample_type to learn its data. 0 for an event that has none. */
uint64_t memory_access_sample_type(const struct event *event);

struct raw_access memory_access_of(const struct sample_details *details);
