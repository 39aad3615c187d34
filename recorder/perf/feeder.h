/* Feeds the pipeline from queues of the kernel's records: in time order, and with no thread counted twice. */
#pragma once

#include "base/id_map.h"
#include "recorder/perf/multiplexing.h"
#include "recorder/perf/order.h"
#include "recorder/perf/periods.h"
#include "recorder/perf/record.h"
#include "recorder/perf/tails.h"
#include "recorder/perf/twins.h"

/* How to read one event's samples, and what to correct in them. */
struct fed_event {
    struct sample_layout layout;
    bool lacks_user, lacks_kernel; /* a sample in a mode that it leaves out has skidded there */
    bool has_next_periods;         /* see periods.h */
    struct twins twins;
};

/* One descriptor of a sampled event, with all the copies that tasks inherit from it. */
struct fed_counter {
    uint32_t event;
    enum pace pace;
    const struct multiplexing *multiplexing; /* NULL if it never waits for a counter */
    uint64_t ignored_from_ns, ignored_to_ns;
};

/* Fill in the first part, and leave the rest zero. */
struct feeder {
    struct pipeline *pipeline;
    struct fed_event events[RUN_MAX_EVENTS];
    uint32_t event_count;
    const id_vector *cpus;
    size_t chain_limit;
    uint64_t clock_offset_ns;
    bool has_build_ids;
    bool follows_tasks; /* the events are on tasks, and not on CPUs */
    bool is_nested;     /* we are in a PID namespace, so pid 0 is a task outside it */
    /* A thread that is born during an attach may inherit an event and be given one of its own too. Each
     * sees all of the thread, so only the first that is heard from on each CPU is believed. */
    bool may_overlap;

    uint64_t announced_samples, announced_side_band; /* the losses that PERF_RECORD_LOST has told of */
    unsigned detached_count;
    struct id_map by_id, believed;
    VECTOR(struct fed_counter) counters;
    uint64_t thinning; /* one in this many samples like the latest is kept; 0 before the first */
    uint64_t strained_until_ns;
    struct tails tails[RUN_MAX_EVENTS];
    struct periods periods;
    struct order order;
};

/* id is the counter's PERF_EVENT_IOC_ID. Returns its index. */
uint32_t feeder_add_counter(struct feeder *feeder, uint64_t id, struct fed_counter counter);
/* Drops that counter's samples from one time of CLOCK_MONOTONIC up to another, because a twin of it has them
 * too. It replaces the counter's last such time. */
void feeder_ignore(struct feeder *feeder, uint32_t counter, uint64_t from_ns, uint64_t to_ns);
/* Says that samples could not all be taken at this time of the records' clock, or could not if they were
 * dense. */
void feeder_note_strain(struct feeder *feeder, uint64_t time_ns);
/* The queues are as order_sort takes them. */
void feeder_feed(struct feeder *feeder, struct queue *queues, size_t count);
/* Takes the kernel's totals of dropped records, and counts those that no PERF_RECORD_LOST has told of. */
void feeder_count_unannounced(struct feeder *feeder, uint64_t samples, uint64_t side_band);
void feeder_free(struct feeder *feeder);
