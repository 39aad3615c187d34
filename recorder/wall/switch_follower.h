/* Follows threads by the kernel's switch records, and reads each blocked thread once for each wait. A thread
 * that stays asleep has no records, and so costs nothing.
 *
 * Reading may use only a small share of a CPU. The oldest waits are read first, since they are the likeliest
 * to be long, so under load it is the shorter waits that go unread. */
#pragma once

#include "recorder/wall/switch_rings.h"

/* The rings and the reader must outlive it. prec's own threads are not followed. */
struct follower *switch_follower_new(struct switch_rings *rings, struct thread_reader *reader);
