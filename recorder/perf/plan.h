/* What to ask of the kernel for each sampled event, and what will need correcting in its samples. */
#pragma once

#include "recorder/events/event.h"
#include "recorder/perf/feeder.h"
#include "recorder/perf/sizing.h"
#include "recorder/target/target.h"

/* The samples that the events are expected to give on one busy CPU. */
struct sample_flow plan_flow(const event_list *events, enum stack_mode stacks, uint32_t stack_size);

/* The fastest that dense twins may sample into a ring of that size, all together. 0 if there are to be none.
 */
uint64_t plan_dense_hz(const struct target *target, struct sample_flow flow, size_t ring_bytes);

/* Whether the recording can afford the descriptors of twins. */
bool plan_has_room_for_twins(const struct target *target);

/* Whether samples must say which task's copy of an event took them: see periods.h. */
bool plan_needs_stream_ids(const event_list *events);

/* shared is the attr that all sampled events start from. may_be_costly says that samples may come to need a
 * sparse twin, which an event gets only if the user has left its rate to us. */
struct fed_event plan_event(const struct event *event, const struct perf_event_attr *shared,
                            uint64_t most_dense_hz, bool may_be_costly);
