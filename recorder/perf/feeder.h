/* Feeds the pipeline from queues of the kernel's records: in time order, and with no thread counted twice. */
#pragma once

#include "base/id_map.h"
#include "recorder/perf/order.h"
#include "recorder/perf/record.h"

/* Fill in the first part, and leave the rest zero. */
struct feeder {
    struct pipeline *pipeline;
    struct sample_layout layouts[RUN_MAX_EVENTS];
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
    id_vector event_of;
    struct order order;
};

/* Says which of the run's events has this PERF_EVENT_IOC_ID. */
void feeder_add_id(struct feeder *feeder, uint64_t id, uint32_t event);
void feeder_feed(struct feeder *feeder, struct queue *queue);
void feeder_free(struct feeder *feeder);
