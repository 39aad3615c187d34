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
    /* Switch records were lost between these two, which have no task. */
    CHANGE_LOSS_BEGINS,
    CHANGE_LOSS_ENDS,
};

struct change {
    uint64_t time_ns;
    struct task_id task;
    enum change_kind kind;
    union {
        uint64_t ago_ns; /* how long before time_ns a switch or an exit took place, as polling estimates it */
        struct schedule_totals totals;
        struct reading *reading; /* owned by the change */
    };
};

typedef VECTOR(struct change) change_list;

/* Removes and frees the changes from this index on. */
void change_list_cut(change_list *changes, size_t first);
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
