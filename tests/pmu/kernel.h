/* The state of the made-up kernel, which system_calls.c keeps and playback.c drives. Only the main thread
 * touches it. */
#pragma once

#include "recorder/host/perf_abi.h"
#include "tests/pmu/script.h"

#include <sys/types.h>

/* What one task's copy of an event has counted towards its next sample. */
struct stream {
    uint64_t id;
    uint64_t period;      /* the one that will be loaded next */
    uint64_t loaded;      /* the one that is being counted down */
    double left;          /* of that */
    uint64_t overflow_ns; /* the time of its last sample */
};

struct made_up_event {
    int fd;
    struct perf_event_attr attr;
    pid_t pid;
    int cpu;
    uint64_t id;
    bool is_hardware, is_enabled;
    bool has_no_counter; /* it is pinned, and none was free */
    uint32_t kind;       /* which generic hardware event it is */
    uint32_t core_type;  /* 0 for any */
    struct made_up_event *output;
    struct perf_event_mmap_page *ring;
    size_t ring_bytes;

    double count;
    uint64_t enabled_ns, running_ns;
    struct stream streams[2]; /* of the command, and of its child of the moment */
    uint64_t tick, samples_in_tick;
    bool is_throttled;
};

struct made_up_kernel {
    VECTOR(struct made_up_event *) events;
    uint64_t last_id;
    pid_t command; /* 0 while there is none to play */
    uint64_t runs_played, guest_ns;
};

extern struct made_up_kernel kernel;

/* The type of the CPU's core, or 0 if all are alike. */
uint32_t kernel_core_type(uint64_t cpu);
uint64_t kernel_rate_limit(void);

/* Plays a millisecond of the program, or its start. Returns false when it has ended. */
bool playback_step(void);
