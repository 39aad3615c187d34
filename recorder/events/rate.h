/* How often an event is sampled: the kernel's limit, and a fixed period for cycles.
 *
 * Asked for a frequency, the kernel starts a hardware counter at a period of 1 and feels its way up. That
 * spends most of a short program's samples on its first microseconds. Cycles come at a known rate, so they
 * get the right period from the start. */
#pragma once

#include "recorder/events/event.h"

/* kernel.perf_event_max_sample_rate as it is now, or UINT64_MAX if it cannot be read. */
uint64_t rate_limit_hz(void);

/* Lowers the event's frequency to that limit if need be, and then appends a notice. The kernel lowers the
 * limit by itself when sampling is slow, so call it before every run. */
void rate_keep_to_limit(struct event *event, text_vector *notices);

/* For an event that has been probed: finds the clock rate if it counts cycles, and gives it the period that
 * suits its frequency. */
void rate_fit_to_clock(struct event *event);

/* The samples that the event gives each second on a busy CPU, or 0 if that depends on the program. */
uint64_t rate_expected_hz(const struct event *event);
/* The events between two of its samples, or 0 if the kernel varies that. */
uint64_t rate_fixed_period(const struct event *event);
