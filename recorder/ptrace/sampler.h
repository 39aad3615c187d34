/* Decides which threads to interrupt, and makes samples of those that have stopped. A thread is kept
 * stopped only for what cannot be read afterwards. */
#pragma once

#include "recorder/ptrace/ptrace_source.h"
#include "recorder/ptrace/tracees.h"

/* The default of kernel.perf_event_max_stack, so that both sources cut stacks alike. */
#define CHAIN_MOST_ADDRESSES 127

struct ptrace_sampler {
    struct ptrace_options options;
    struct feed *feed;
    uint64_t ticks;

    /* The sample in the making. */
    struct raw_sample sample;
    struct cpu_state state;
    uint8_t *stack;
    uint64_t chain[1 + CHAIN_MOST_ADDRESSES];
};

void sampler_init(struct ptrace_sampler *sampler, const struct ptrace_options *options, struct feed *feed);
void sampler_free(struct ptrace_sampler *sampler);

/* Leaves out the CPU time that was used while sampling was off. */
void sampler_start(struct tracees *tracees);

/* Interrupts the threads that are using a CPU. Returns how many. */
size_t sampler_tick(struct ptrace_sampler *sampler, struct tracees *tracees);

/* While the thread is stopped. False if it has earned no sample. */
bool sampler_capture(struct ptrace_sampler *sampler, struct tracee *tracee, const struct cpu_state *state);
/* After a capture, once the thread runs again. */
void sampler_submit(struct ptrace_sampler *sampler, struct tracee *tracee);

/* How long a thread that has just stopped is known to have slept before. */
uint64_t sampler_slept_ns(const struct tracee *tracee);
