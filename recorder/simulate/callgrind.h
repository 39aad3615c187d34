/* Parses callgrind's output: a series of parts, each with the costs of one thread since its last part. */
#pragma once

#include "base/error.h"
#include "recorder/events/costs.h"
#include "recorder/simulate/caches.h"

#define CALLGRIND_MAX_THREAD 100000

struct callgrind_part {
    uint64_t number;                  /* shared by all threads' parts that were written together */
    uint32_t thread;                  /* from 1 to CALLGRIND_MAX_THREAD */
    uint64_t first_block, last_block; /* basic blocks run so far; a child counts on from its parent */
    const char *trigger;              /* why it was written */
    const char *creator;
    struct caches caches;
    struct costs totals; /* of the lines so far */
};

/* What the callbacks get is valid only during the call. */
struct callgrind_handler {
    void (*begin_part)(void *context, const struct callgrind_part *part);
    /* An instruction's own cost; an address may come many times. object is NULL where callgrind knows none,
     * and the address is 0 in a file without addresses. May be NULL. */
    void (*cost)(void *context, const char *object, uint64_t address, const struct costs *costs);
    /* The part is whole, and its lines add up to its totals line. */
    void (*end_part)(void *context, const struct callgrind_part *part);
    void *context;
};

/* An empty stream has no parts. The error for a damaged one starts with "line N". */
MUST_CHECK struct error *callgrind_parse(FILE *in, const struct callgrind_handler *handler);
