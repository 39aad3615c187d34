/* Turns a block's columns of samples into rows. That needs nothing of the scope's tables, so it can run ahead
 * of them on another thread; the scope's decoder then checks the highest ids. */
#pragma once

#include "base/cursor.h"
#include "base/id_map.h"
#include "format/layout.h"
#include "format/records.h"

/* Far beyond any real time, and small enough that sums of times cannot overflow. */
#define MOST_TIME_US (UINT64_C(1) << 53)

struct stored_sample {
    uint64_t time_us, count, weight;
    uint32_t thread, cpu, event, node;
};
typedef VECTOR(struct stored_sample) sample_vector;

/* What only the samples of a modelled run, or of one with data, have. */
struct stored_extras {
    uint64_t offset;
    uint32_t burst;
    uint32_t object; /* NO_ID if it has none */
    uint32_t latency_cycles;
    uint8_t level; /* enum memory_level */
    bool is_withheld;
};
typedef VECTOR(struct stored_extras) extras_vector;

/* All zero is empty. */
struct sample_rows {
    sample_vector samples;
    extras_vector extras; /* one for each sample, or none */
    bool is_sound;
    uint64_t highest_thread, highest_event, highest_node;
};

/* Replaces the rows with those of the payload's section of samples, if it has one. *nodes_sampled is carried
 * from each block of a scope to the next, starting with 0. */
void sample_rows_decode(struct sample_rows *rows, struct cursor payload, uint32_t *nodes_sampled);
void sample_rows_free(struct sample_rows *rows);
