/* Takes apart the kernel's records, whether they were drained from a ring or read from a file of perf's. */
#pragma once

#include "base/cursor.h"
#include "recorder/perf/ring.h"
#include "recorder/pipeline/pipeline.h"

/* PERF_RECORD_CGROUP, which the oldest kernel headers that we build with lack. */
#define RECORD_CGROUP 19

/* What the event that wrote a sample had asked for, in its perf_event_attr. */
struct sample_layout {
    uint64_t sample_type;
    uint64_t period; /* the weight, where the sample has none */
    unsigned register_count;
    unsigned interrupt_register_count;
    uint64_t read_format, branch_sample_type;
};

/* What a sample may hold besides a raw_sample. A field that the event did not ask for is zero. */
struct sample_details {
    uint64_t id, stream_id;
    uint64_t data_address;
    uint64_t data_source; /* a union perf_mem_data_src */
    uint64_t latency;     /* the kernel calls this the sample's weight */
    uint64_t cgroup_id;
    /* The counters that were read with the sample: see record_counter. */
    const uint64_t *counters;
    size_t counter_count;
    uint64_t enabled_ns, running_ns;
};

struct counter_reading {
    uint64_t value;
    uint64_t id; /* 0 if the read_format has none */
};

/* Kernel code that was made at run time, such as a BPF program. */
struct symbol_report {
    uint64_t address, size;
    const char *name;
    bool is_removed;
};

/* Any record but a sample. Its pointers lead into the queue. */
struct side_band {
    uint32_t type; /* PERF_RECORD_ */
    uint16_t misc; /* PERF_RECORD_MISC_ */
    struct task_id task, parent;
    uint64_t task_time_ns; /* of a fork or an exit */
    const char *name;      /* a task's, or a cgroup's path */
    bool is_exec;
    struct mapping_report mapping;
    uint64_t inode_generation;
    struct symbol_report symbol;
    uint64_t id; /* of a cgroup, or of the event that lost records or was throttled */
    uint64_t lost;
};

/* For events with RING_SAMPLE_TYPE: the id of the event that wrote a sample, or 0 for any other record. */
uint64_t record_sample_id(const struct queued *record);

/* These find the id of the event that wrote a record, and its time, in the record's bytes. Other records than
 * samples have them only if the event set sample_id_all. They give 0 for a field that is absent. */
uint64_t record_id(struct cursor record, uint64_t sample_type);
uint64_t record_time_ns(struct cursor record, uint64_t sample_type);

/* The parsers return false for a malformed record. A sample's event and chain_limit are left 0. Without a CPU
 * or a time of its own it has those of the queued record, and without a task, PID_FOREIGN. The first parser
 * is for our own rings, and so takes RING_SAMPLE_TYPE for granted. */
bool record_parse_sample(const struct queued *record, const struct sample_layout *layout,
                         struct raw_sample *sample);
bool record_parse_detailed_sample(const struct queued *record, const struct sample_layout *layout,
                                  struct raw_sample *sample, struct sample_details *details);
/* has_build_ids says whether the event asked for them. A record that we do not use gets only type and misc.
 */
bool record_parse_side_band(const struct queued *record, bool has_build_ids, struct side_band *parsed);

/* One of a sample's counters. In a group, the leader is the first. */
struct counter_reading record_counter(const struct sample_details *details,
                                      const struct sample_layout *layout, size_t index);
