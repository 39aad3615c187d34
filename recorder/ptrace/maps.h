/* Keeps the pipeline's picture of a process's code current. Nothing tells us of an mmap, so the mapping under
 * each sample is checked. For the callers' sake, all are read again once the process has had a page fault,
 * without which it cannot run new code. */
#pragma once

#include "recorder/ptrace/feed.h"

#include <stdatomic.h>

/* All zero but the pid is a process of which nothing is known. */
struct maps {
    uint32_t pid;
    char *text; /* holds the paths */
    VECTOR(struct mapping_report) mappings;
    atomic_bool may_be_stale;
    uint64_t next_check_ns, next_refresh_ns; /* before which they do not read the maps */
};

/* After an exec. False if the executable is not mapped yet. */
bool maps_read_program(struct maps *maps, const char *executable, struct feed *feed);

/* While the thread is stopped at that address: reads the maps unless its mapping is as it was. False if they
 * need reading, that would take more than its share of the time, and the kernel cannot be asked about the one
 * address. */
bool maps_check(struct maps *maps, pid_t tid, uint64_t address, struct feed *feed);

/* Reads them all, whatever that costs. False if the process has gone. */
bool maps_read(struct maps *maps, pid_t tid, struct feed *feed);

/* Once the thread runs again, for the sake of its callers' mappings. Takes a bounded share of the time. */
void maps_refresh(struct maps *maps, pid_t tid, uint64_t address, struct feed *feed);

void maps_forget(struct maps *maps);
