/* Turns what was read of a wait into the record that reports show: a futex becomes its variable and the
 * thread that holds it, and a socket becomes its peer. */
#pragma once

#include "recorder/wall/sockets.h"
#include "recorder/wall/variables.h"

struct wait_namer {
    struct tasks *tasks;
    struct sockets sockets;
    struct variables variables;
    struct id_map outer_tids; /* by our pid of a process and its own id for a thread */
    uint64_t next_read_ns;
    char *object;
};

void wait_namer_init(struct wait_namer *namer, struct tasks *tasks);
void wait_namer_free(struct wait_namer *namer);

/* The record's texts are valid until the next call, or until the tasks or awaited change. */
struct wait_record wait_namer_name(struct wait_namer *namer, const struct process *process,
                                   const struct awaited *awaited);
