/* What the watching thread finds out about threads, and hands to the main thread in time order. */
#pragma once

#include "recorder/wall/reading.h"

enum change_kind {
    CHANGE_RUNS, /* it was given a CPU */
    CHANGE_PREEMPTED,
    CHANGE_BLOCKS,
    CHANGE_TOTALS,        /* its scheduling counters were read */
    CHANGE_READING,       /* it was found blocked, and read */
    CHANGE_SEEN_RUNNABLE, /* a thread whose state was not known was found running or waiting for a CPU */
    CHANGE_GONE,
    CHANGE_LOSS, /* switch records were lost; it has no task */
};

struct change {
    uint64_t time_ns;
    struct task_id task;
    enum change_kind kind;
    union {
        uint64_t ago_ns; /* how long before time_ns a switch, an exit or the start of a loss took place */
        struct schedule_totals totals;
        struct reading *reading; /* owned by the change */
    };
};

typedef VECTOR(struct change) change_list;

/* Frees the changes from this index on, and leaves the list empty. */
void change_list_free(change_list *changes, size_t first);

/* One way of following threads: by the kernel's switch records, or by polling. The watcher calls it with its
 * lock held. */
struct follower {
    /* Appends all changes from before now_ns that it has not given yet. */
    void (*collect)(struct follower *follower, uint64_t now_ns, change_list *changes);
    /* Looks at threads. It is called on each tick after collect, which later gives what was found. */
    void (*look)(struct follower *follower);
    /* Follows a thread whose state is not known. */
    void (*adopt)(struct follower *follower, struct task_id task);
    void (*forget)(struct follower *follower, uint32_t tid);
    void (*free)(struct follower *follower);
    bool is_costly; /* it does not ration its own work, and loses no records if ticks come later */
};
