/* Finds out what a blocked thread waits for, as far as that must be read while the thread is still blocked.
 * What can be looked up later, such as a lock's variable, is left to naming.h. */
#pragma once

#include "format/waits.h"
#include "recorder/wall/thread_files.h"

struct awaited {
    enum thread_state state;
    bool may_be_idle;      /* see WAIT_MAY_BE_IDLE */
    char *name;            /* owned; NULL for a futex, and where there is nothing to name */
    uint64_t socket_inode; /* 0 unless it is a socket */

    uint64_t futex_address; /* 0 unless it is a futex */
    bool is_futex_shared;   /* other processes may use it too */
    /* Both come from the program's memory, so they count only if such a thread exists. 0 for none. */
    uint32_t holder_tid, joined_tid;
};

struct awaited awaited_read(const struct host *host, struct task_id task, const struct blocked_call *call);

/* The same for a thread whose call says nothing, from its state in /proc/TID/stat. */
struct awaited awaited_by_state(char state);
