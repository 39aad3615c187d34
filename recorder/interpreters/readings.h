/* Holds script frames from the moment they are read until their sample comes through the pipeline, some tens
 * of milliseconds later. It has no lock of its own. */
#pragma once

#include "base/id_map.h"
#include "recorder/interpreters/weave.h"

#define READING_LONGEST_SPAN_NS 100000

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
