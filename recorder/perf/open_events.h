/* The descriptors of a recording's events, which are switched, read and closed together. */
#pragma once

#include "recorder/events/event.h"
#include "recorder/perf/feeder.h"

enum descriptor_role {
    ROLE_SIDE_BAND,
    ROLE_SAMPLES,
    ROLE_TWIN, /* see twins.h */
};

struct open_event {
    int fd;
    uint32_t cpu;
    enum descriptor_role role;
    uint32_t event, encoding; /* indexes, except for a side-band event */
    enum pace pace;
    uint32_t counter;           /* the feeder's index of it */
    struct counter_times start; /* when measuring last began; it includes the twins that follow */
};

/* The state of one of the run's events. */
struct event_state {
    struct multiplexing *by_encoding; /* NULL unless it needs a hardware counter */
    double counts_per_s;              /* while it has a counter; 0 if that is unknown */
    enum pace pace;                   /* says whether a twin is sampling in its place */
    unsigned repeats_left;            /* of the last change of pace */
    bool has_noted_turns;
};

struct open_events {
    const event_list *events;
    struct feeder *feeder;
    VECTOR(struct open_event) list; /* each side-band event is followed by the others of its task and CPU */
    struct event_state states[RUN_MAX_EVENTS];
    uint64_t most_dense_hz; /* a dense twin that would sample faster is left off */
    bool is_sampling;       /* or it will be, at the command's exec */
    uint64_t next_reading_ns;
};

/* The events and the feeder must outlive it. */
void open_events_init(struct open_events *open, const event_list *events, struct feeder *feeder);
void open_events_free(struct open_events *open);

/* Takes over the descriptor, and tells the feeder of it. False with errno if it has no id. */
bool open_events_add(struct open_events *open, struct open_event added);

/* Closes the CPU-wide events that the kernel has taken off a CPU. */
void open_events_retire_cpu(struct open_events *open, uint32_t cpu);

void open_events_set_sampling(struct open_events *open, bool on);
/* Disables the side-band events too. */
void open_events_stop(struct open_events *open);

/* Call it before each feeding: it brings the scales of multiplexed events up to date, as often as that is
 * cheap. is_last forces a reading, and the note on any event that had to take turns. */
void open_events_measure(struct open_events *open, bool is_last);
/* Call it after each feeding: it switches between each event and its twins as the feeder has found best.
 * Returns whether a sparse twin is sampling. */
bool open_events_adapt(struct open_events *open, bool are_samples_costly);

/* Tells the feeder of records that were dropped at the very end, which no ring announces. */
void open_events_count_last_losses(const struct open_events *open);
