/* What a source captured of one thread at one moment, before any address has been looked up. */
#pragma once

#include "format/records.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What stands for a pid where there is none. */
#define PID_IDLE 0
#define PID_FOREIGN (UINT32_MAX - 1) /* a task outside our PID namespace */
#define PID_ENDED UINT32_MAX         /* a task in the last steps of its exit */

/* What stands for the address of a sample whose interrupt came only after the CPU had left the sampled mode.
 */
#define IP_SKIDDED UINT64_MAX
/* The addresses of samples that stand for a thread's time in the kernel, and for user time during which it
 * could not be sampled. Such a sample has no stack. */
#define IP_IN_KERNEL (UINT64_MAX - 1)
#define IP_NOT_SAMPLED (UINT64_MAX - 2)

static inline bool ip_is_label(uint64_t ip)
{
    return ip == IP_IN_KERNEL || ip == IP_NOT_SAMPLED;
}

struct task_id {
    uint32_t pid, tid;
};

/* What a source says of a process that cannot be looked up on its host. A zero field changes nothing. */
struct process_facts {
    const char *name, *cgroup;
    uint64_t executable_address; /* an address in the mapping of its main executable */
    bool is_kernel;
};

/* The data that a sample touched. What is not known is zero. */
struct raw_access {
    uint64_t address;
    uint64_t stack_pointer; /* the thread's, in user mode */
    uint64_t until_ns; /* for a sample from a burst: the access was made between the sample's time and this */
    uint32_t latency_cycles;
    enum memory_level level;
};

struct raw_sample {
    uint64_t time_ns;
    struct task_id task;
    uint32_t cpu;   /* or CPU_UNKNOWN */
    uint32_t event; /* an index into the run's events */
    uint64_t weight;
    uint64_t ip;
    struct raw_access data;
    uint32_t burst; /* this and is_withheld are as in struct sample */
    bool is_withheld;
    bool in_kernel;
    bool is_idle_work; /* of PID_IDLE: it counts as a kernel thread's work, such as handling an interrupt */

    /* The rest is for stacks, laid out as perf_event_open gives it. What was not captured is zero. */
    const uint64_t *chain; /* with its PERF_CONTEXT_ markers */
    size_t chain_count;
    size_t chain_limit;         /* the most addresses that a chain may have; 0 if unknown */
    uint64_t register_abi;      /* PERF_SAMPLE_REGS_ABI_NONE, _32 or _64 */
    const uint64_t *registers;  /* one for each bit of unwinder_register_mask, lowest first */
    uint64_t missing_registers; /* bit N is set if registers[N] was not captured, as for a blocked thread */
    const uint8_t *stack;       /* from the user stack pointer up */
    size_t stack_size;          /* the bytes that were copied */
    size_t stack_requested;     /* the bytes that were asked for */
};
