/* Holds script frames from the moment they are read until their sample comes through the pipeline, some tens
 * of milliseconds later. It has no lock of its own. */
#pragma once

#include "base/id_map.h"
#include "recorder/interpreters/weave.h"
#include "recorder/target/scheduler.h"

#define READING_LONGEST_SPAN_NS 1000000

/* How long before a thread's preemption its sample may lie, given the times of the reader that preempted it:
 * at its previous reading, and now.
 *
 * The sampling interrupt wakes the reader. If that did not wait for the CPU, then the thread has not run
 * since the interrupt, which can take hundreds of microseconds in a virtual machine. Otherwise the only
 * evidence is that the preemption came within the usual time of an interrupt. */
uint64_t readings_longest_span_ns(struct run_times before, struct run_times after);

/* The times that a thread's sample may have, both included, for a reading to belong to it. */
struct reading_span {
    uint32_t tid;
    uint64_t earliest_ns, latest_ns; /* at most READING_LONGEST_SPAN_NS apart */
};

struct reading_generation {
    VECTOR(struct stored_reading) readings;
    script_frames frames;
    struct id_map newest_by_slot;
};

/* All zero is empty. */
struct readings {
    struct reading_generation newer, older;
};

void readings_add(struct readings *readings, struct reading_span span, struct script_stack stack);
/* Sets the frames and the count of *stack to the reading for a sample. They are valid until the next call. */
bool readings_find(const struct readings *readings, uint32_t tid, uint64_t sampled_ns,
                   struct script_stack *stack);
/* Forgets what was added before the previous sweep. */
void readings_sweep(struct readings *readings);
void readings_free(struct readings *readings);
