/* Follows threads where the kernel gives no switch records, by reading their scheduling counters on each
 * tick. The counters give the totals of running and of waiting for a CPU exactly. When a wait began or ended
 * is known only to lie between two looks, and is taken to be halfway, which is right on average. */
#pragma once

#include "recorder/wall/change.h"

/* The reader must outlive it. Only threads that were adopted are followed. */
struct follower *poll_follower_new(struct thread_reader *reader);
