/* The registers of a stopped thread. Each architecture has a file that implements this. */
#pragma once

#include "recorder/ptrace/system_call.h"
#include "recorder/unwind/architecture.h"

#include <sys/types.h>

struct cpu_state {
    uint64_t ip, stack_pointer, frame_pointer;
    bool is_32_bit;
    uint64_t sampled[REGISTER_COUNT]; /* as perf_event_open gives the unwinder's mask */
    struct system_call call;          /* that it is just returning from */
};

/* False if the thread was killed meanwhile. */
bool cpu_read(pid_t tid, struct cpu_state *state);
