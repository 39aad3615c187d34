/* Reads what the replay helper needs to know of a stopped thread: its registers, and which memory it may
 * read. */
#pragma once

#include "base/vector.h"
#include "recorder/host/raw_sample.h"
#include "recorder/replay/protocol.h"

typedef VECTOR(struct replay_region) region_vector;

/* All zero is an empty one. */
struct snapshot {
    struct replay_request request; /* without its seed */
    region_vector regions;
};

/* For the thread's tracer. False if the thread has gone, or runs 32-bit code. */
bool snapshot_take(struct snapshot *snapshot, struct task_id task);

/* Sets the regions and the code's version from the text of /proc/PID/maps, which it changes. */
void snapshot_parse_maps(struct snapshot *snapshot, char *text);
