/* How large a CPU's sample ring should be, and what to do with a smaller one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A ring that holds less than this loses samples on a busy machine. The default stacks must give no more than
 * 512 KiB in that time, which is all that an ordinary user can count on locking for each CPU. */
#define SIZING_LEAST_MS 15

struct sample_flow {
    uint64_t rate_hz;    /* on one busy CPU */
    uint32_t stack_size; /* 0 without a copy of the stack */
    size_t other_bytes;  /* of a sample */
};

/* The size to ask for, which is a power of two. */
size_t sizing_wanted_bytes(struct sample_flow flow, size_t cpu_count);

/* How much of the stack to copy into a ring of that size. A size that the user chose shrinks only if fewer
 * than three samples would fit. */
uint32_t sizing_stack_size(struct sample_flow flow, size_t ring_bytes, bool is_chosen);

/* Whether a ring that is smaller than was wanted is small enough to tell the user. */
bool sizing_is_tight(struct sample_flow flow, size_t ring_bytes);

/* How long a busy CPU takes to fill such a ring. */
uint64_t sizing_ring_ms(struct sample_flow flow, size_t ring_bytes);

/* The fastest that the dense twins of events may sample, all together, into such a ring. */
uint64_t sizing_dense_hz(struct sample_flow flow, size_t ring_bytes);
