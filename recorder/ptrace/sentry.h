/* A sentry is a thread of ours that is pinned to one CPU and wakes at each of its ticks. It samples the
 * member that the tick interrupted, if it can show two things: that the tick was charged as user time, and
 * that the member has stood still since. Such a thread is in no system call, so stopping it changes nothing.
 */
#pragma once

#include "recorder/ptrace/census.h"

struct sentry;

struct sentry *sentry_new(struct census *census, uint32_t cpu);
/* NULL is allowed. */
void sentry_free(struct sentry *sentry);

/* Says that members are active on its CPU, and starts its thread unless that runs. The thread ends by itself
 * once this has not been said for a while. */
void sentry_rouse(struct sentry *sentry);

/* Asks the thread to end. sentry_free waits for that. */
void sentry_dismiss(struct sentry *sentry);
