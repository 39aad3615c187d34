/* Hands over the kernel's records in a perf.data file in time order, in bounded memory.
 *
 * perf copies one CPU's ring after another, and marks the end of each such round. A record that is older than
 * the newest of one round was in its ring by then, and so is in that round or the next. That makes the newest
 * time of each round the horizon of the next, as order.h defines it. Where a file has no marks, or a round is
 * huge, rounds are cut at a fixed size. */
#pragma once

#include "recorder/import/perf_file.h"
#include "recorder/perf/order.h"

/* The next record of one of the file's streams. */
struct lookahead {
    struct stream_record record;
    uint64_t time_ns;
    bool is_filled, has_ended;
};

struct rounds {
    struct perf_file *file;
    VECTOR(struct lookahead) lookaheads;
    struct queue queue;
    struct order order;
    uint64_t newest_ns; /* in the round that is being read */
    uint64_t bytes_read;
    bool has_aux_data, has_unknown_records;
    uint64_t unreadable_records;

    record_receiver *receive;
    void *context;
    struct queued *reread; /* room for the largest record */
};

/* Reads up to the first of the kernel's records, by when even a pipe has described its events. The file must
 * outlive the rounds. */
void rounds_start(struct rounds *rounds, struct perf_file *file, record_receiver *receive, void *context);
/* Reads one round, and hands over what can be. STREAM_RECORD means that there are more. */
enum stream_result rounds_read(struct rounds *rounds);
/* Hands over what has been read and is still waiting. */
void rounds_finish(struct rounds *rounds);
/* Safe on all zero. */
void rounds_free(struct rounds *rounds);
