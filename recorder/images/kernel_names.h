/* Readings of /proc/kallsyms, made in the background: each takes the kernel tens of milliseconds.
 *
 * The readings are numbered from 0, and epoch N is the time before reading N began. Code outside the kernel
 * proper comes and goes, and its addresses are used again, so a sample is named by the readings on either
 * side of its epoch. */
#pragma once

#include "recorder/host/host.h"
#include "recorder/images/kallsyms.h"

#include <pthread.h>

struct kernel_reading {
    struct kallsyms table;
    uint64_t number;
    uint64_t started_ns, cost_ns; /* by CLOCK_MONOTONIC, and in CPU time */
    bool exists;
};

/* Set host, and leave the rest zero. */
struct kernel_names {
    const struct host *host;
    uint64_t epoch;                       /* the present one, and so the number of the next reading */
    struct kernel_reading latest, before; /* those that are finished */

    struct kernel_reading next; /* the thread's, while is_reading */
    pthread_t thread;
    bool is_reading, is_read, stores_text;
};

/* Begins the next reading, which ends the epoch, and forgets all but the latest. None may be under way.
 * With stores_text, the reading is kept as kernel_text.h says. */
void kernel_names_start(struct kernel_names *names, bool stores_text);
/* Takes over a reading that has finished. With waits, it waits for one that is under way. */
void kernel_names_collect(struct kernel_names *names, bool waits);
/* Whether it is time for another reading, if they are to take only a small part of a CPU. */
bool kernel_names_are_due(const struct kernel_names *names);

/* Names an address by the latest two readings. False if they show that it changed hands between them. */
bool kernel_names_find_between(const struct kernel_names *names, uint64_t address, struct name_record *name);

void kernel_names_free(struct kernel_names *names);
