/* Puts the records of all rings in time order.
 *
 * Rings have no order among them, so a sample may be read before the mapping that explains it. But that
 * mapping was in its ring before the sample was taken. So once every ring has been emptied after some time,
 * the horizon, all records from before it can be released; later ones wait for the next queue. */
#pragma once

#include "recorder/perf/ring.h"

typedef void record_receiver(void *context, const struct queued *record);

struct order_entry {
    uint64_t time_ns;
    const struct queued *record;
    size_t position;
};

/* All zero is empty. */
struct order {
    byte_buffer waiting, spare;
    VECTOR(struct order_entry) entries;
};

/* Hands over the records before the queue's horizon, oldest first, and empties the queue's bytes. Records
 * with the same time keep their order. */
void order_release(struct order *order, struct queue *queue, record_receiver *receive, void *context);
void order_free(struct order *order);
