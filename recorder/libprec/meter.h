/* What one thread has counted outside the library. The counters are read as each call enters and again as
 * it leaves, and what little of the library lies between those readings is measured and subtracted. */
#pragma once

#include "recorder/libprec/counter.h"
#include "recorder/libprec/protocol.h"

#pragma GCC visibility push(hidden)

struct meter_counter {
    struct counter counter;
    uint32_t event;
    bool was_read;
    uint64_t at_leave, at_enter;
    uint64_t own_cost, least_step;
};

/* All zero is closed. */
struct meter {
    uint64_t totals[PROTOCOL_EVENTS];
    uint32_t absent; /* a bit for each event that is not being counted */
    uint32_t counter_count;
    struct meter_counter counters[PROTOCOL_COUNTERS];
};

void prec_meter_open(struct meter *meter, struct protocol_segment *segment);
void prec_meter_close(struct meter *meter);
/* In a forked child, which has its parent's descriptors but not their pages. */
void prec_meter_close_inherited(struct meter *meter);

/* Brings the totals up to date. Returns a bit for each event whose counting has broken off since the last
 * call; it goes on from here if it can. */
uint32_t prec_meter_enter(struct meter *meter, struct protocol_segment *segment);
void prec_meter_leave(struct meter *meter);

/* Takes the smallest count yet seen between two calls to be the library's own cost. */
void prec_meter_calibrate(struct meter *meter);

#pragma GCC visibility pop
