/* What valgrind's log of one process says: what it loaded, and what went wrong. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdio.h>

struct loaded_object {
    char *path;
    uint64_t bias;       /* an address in the process, less its link-time address */
    uint64_t elapsed_ms; /* from the exec to the load */
};

/* The caller sets the fields up to parent, and valgrind_log_parse the rest. */
struct valgrind_log {
    uint32_t pid;
    bool is_forked;                    /* it was forked, and has not run exec since */
    bool is_orphan;                    /* its parent had ended before the log could name it */
    uint64_t exec_unix_ns;             /* of the program, which a forked child shares with its parent */
    const struct valgrind_log *parent; /* whose objects a fork inherits; for an orphan, its first ancestor */

    uint32_t parent_pid;
    uint64_t elapsed_ms;                  /* from the exec to the start of this log */
    char *command;                        /* the first word */
    VECTOR(struct loaded_object) objects; /* the program first, unless forked */
    bool is_finished;                     /* the process came to its end, and its costs were written */
    bool refused_setuid, died_of_illegal_instruction;
    char *unknown_instruction; /* its bytes and place, if valgrind met one that it does not know */
    char *complaint;           /* the first line in which valgrind tells of trouble of its own */
};

/* A log is prose, so lines that are not understood are passed over. */
void valgrind_log_parse(FILE *in, struct valgrind_log *log);
void valgrind_log_free(struct valgrind_log *log);
