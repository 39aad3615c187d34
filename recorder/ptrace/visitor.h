/* Another use of ptrace-clock's safe stops: a visitor takes the place of its samples. Every call comes from
 * one of the source's threads, and several may come at once. */
#pragma once

#include "recorder/ptrace/feed.h"

struct cpu_times {
    uint64_t user_ns, system_ns;
};

struct ptrace_visitor {
    /* Whether it wants to stop a thread that has used this much user time for which no visit stands. If
     * so, release follows, perhaps after visit and follow. */
    bool (*claim)(struct ptrace_visitor *visitor, uint64_t user_ns);
    /* While the thread is stopped. The pipeline has been told of all its code. */
    void (*visit)(struct ptrace_visitor *visitor, struct task_id task);
    /* Once it runs again, and before the pipeline can hear of its exit. The sample is of the stop, and the
     * times are those that it stands for. */
    void (*follow)(struct ptrace_visitor *visitor, const struct raw_sample *sample, struct cpu_times times,
                   struct feed *feed);
    void (*release)(struct ptrace_visitor *visitor);
    /* This much user time went by with no visit to stand for it. */
    void (*miss)(struct ptrace_visitor *visitor, uint64_t user_ns);
    /* The most user time that one visit may stand for. */
    _Atomic uint64_t most_ns;
};
