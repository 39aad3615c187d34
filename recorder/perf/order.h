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

/* Leaves in order->entries the records before the horizon, which the queues share, oldest first. Records with
 * the same time keep their order. It empties the queues' bytes, and the records are valid until those are
 * filled again, or until the next call. */
void order_sort(struct order *order, struct queue *queues, size_t count);
/* Sorts one queue, and hands over the entries. */
void order_release(struct order *order, struct queue *queue, record_receiver *receive, void *context);
void order_free(struct order *order);
