/* Reads a burst's log: feeds each access to the caches, counts, draws samples, and notes the points
 * at which a window could begin or end.
 *
 * The first-level cache starts each burst empty. The last-level cache is too large to warm in one burst, and
 * is kept from each to the next. */
#pragma once

#include "recorder/replay/cache.h"
#include "recorder/replay/call_stack.h"
#include "recorder/replay/pulse.h"
#include "recorder/replay/trace.h"
#include "recorder/replay/window.h"

/* A burst is read in pieces, each of which offers at most one marker on data and one on code. */
#define MODEL_PIECE_STEPS 4096
#define MODEL_MOST_PIECES 2560
#define MODEL_CODE_LINES 16384
#define MODEL_TOUCHED_BITS (1 << 21)

/* Keeps an even sample of one counter's events, by halving its rate whenever it is full. */
struct model_counter {
    uint64_t countdown; /* to the next sample */
    uint64_t due;       /* the count at which that is taken */
    uint64_t interval;
    uint32_t sample_count;
    struct {
        struct replay_sample sample;
        uint64_t step;
    } drawn[REPLAY_SAMPLES_PER_COUNTER];
};

struct cache_model {
    struct cache first_level, last_level;
    bool wants_calls;
    const struct trace_block *blocks;
    uint64_t fs_base;
    uint64_t space; /* is added to addresses in the last level, to tell processes apart */
    uint64_t random;

    uint64_t steps, instructions, string_elements, system_calls, cold_misses, new_lines;
    struct model_counter counters[REPLAY_COUNTERS];
    struct call_stack stack;

    /* A bit for each line that was touched, by a hash. A line whose bit is clear is certainly new. */
    uint8_t touched[MODEL_TOUCHED_BITS / 8];
    struct replay_marker watched; /* a byte whose accesses have all been counted, in hits */
    struct pulse pulse;
    uint32_t executions[TRACE_MOST_BLOCKS]; /* by branch */
    uint32_t heat[MODEL_CODE_LINES];        /* how often each line of code has run, by a hash */

    struct window_end on_data, on_code; /* the best of this piece so far */
    struct window_end candidates[2 * MODEL_MOST_PIECES];
    struct replay_counts progress[MODEL_MOST_PIECES]; /* at the end of each piece */
    uint32_t candidate_count, piece_count;
    uint64_t piece_end, most_steps;
    bool is_long_enough;
};

struct cache_model *cache_model_new(const struct replay_setup *setup);
void cache_model_free(struct cache_model *model);

/* The blocks must stay where they are until the burst's end. */
void cache_model_begin(struct cache_model *model, const struct replay_request *request,
                       const struct trace_block *blocks);
/* Takes more of the log, in whole blocks. False once the burst is long enough. */
bool cache_model_add(struct cache_model *model, const uint64_t *words, size_t count);
/* Fills in all of the reply but its end, and up to REPLAY_MOST_SAMPLES samples. The calls are in
 * model->stack. */
void cache_model_finish(struct cache_model *model, struct replay_reply *reply, struct replay_sample *samples);
