/* The system calls in which threads block: what kind of wait each is, and which argument says for what. */
#pragma once

#include "format/waits.h"

enum call_object {
    OBJECT_NONE,
    OBJECT_DESCRIPTOR, /* the kind of file that is open there decides the state */
    OBJECT_LOCKED_FILE,
    OBJECT_PATH,
    OBJECT_FUTEX,
    OBJECT_POLL_ARRAY,
    OBJECT_SELECT_SETS,
    OBJECT_PROCESS,
    OBJECT_PROCESS_BY_TYPE, /* as waitid names one */
};

struct call_kind {
    long number;
    enum thread_state state;
    enum call_object object;
    unsigned argument; /* the index of the one that gives the object */
    bool may_be_idle;  /* see WAIT_MAY_BE_IDLE */
    const char *label; /* names the object where no argument does */
};

/* NULL for a call that is not known to block. Numbers are those of the architecture that we were built for.
 */
const struct call_kind *call_kind_of(long number);

/* After a stop, a wait with a timeout goes on as restart_syscall, with its arguments unchanged. This gives
 * the original call by the kernel function that the thread sleeps in, or NULL. */
const struct call_kind *call_kind_of_restart(const char *kernel_function);
