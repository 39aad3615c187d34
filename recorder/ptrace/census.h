/* Finds the family's new threads and processes, and those that have woken or ended. Nothing reports these to
 * an ordinary user who is not a tracer, so they are polled for. The kernel gives out ids in rising order and
 * tells the last one, so new tasks are found without listing the old ones. */
#pragma once

#include "recorder/ptrace/family.h"

/* An id that had no task when we looked. That task has usually ended, but it may still have been in the
 * making. */
struct absent_id {
    uint32_t id;
    uint64_t since_ns, retry_ns;
};

struct census {
    struct family *family;
    _Atomic uint64_t last_birth_ns; /* of a member */
    pthread_mutex_t lock;           /* for the next two */
    uint32_t last_id;
    VECTOR(struct absent_id) absent;

    uint64_t rounds;
    size_t active_cursor, member_cursor;
    size_t unswept; /* how many members are still to be asked whether they have run */
};

/* Adds the held command, or the target's processes, to the family. */
void census_init(struct census *census, struct family *family);
void census_free(struct census *census);

/* Adds the tasks that were born since the last call, and appends their ids to tids unless that is NULL. Any
 * thread may call it. */
void census_find_births(struct census *census, id_vector *tids);

/* Finds births, and brings some members up to date, in a time that does not grow with their number. It is for
 * one thread to call, about 100 times a second. */
void census_take(struct census *census);

/* Brings all members up to date, and charges what is left of their time. */
void census_settle(struct census *census);
