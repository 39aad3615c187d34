/* The library's use of the memory that it shares with the tool. */
#pragma once

#include "recorder/libprec/protocol.h"

#include <stdbool.h>

#pragma GCC visibility push(hidden)

#define SHARED_ADD(field, amount) __atomic_fetch_add(&(field), amount, __ATOMIC_RELAXED)

/* NULL unless the environment names the segment of a tool that is running. */
struct protocol_segment *prec_segment_attach(void);

/* Finds the region's number, or gives it one. If there is no name or no room, it counts the call as ignored
 * and returns false. */
bool prec_segment_region(struct protocol_segment *segment, const char *name, uint32_t *number);

void prec_segment_set_paused(struct protocol_segment *segment, bool paused);

#pragma GCC visibility pop
