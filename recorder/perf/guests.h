/* How long the watched tasks or CPUs have run virtual machines. Sampled hardware events do not count then. */
#pragma once

#include "recorder/target/target.h"

#include <sys/types.h>

/* In clock ticks, since an arbitrary start. command is a launched child of ours, or 0. The figure drops when
 * an attached process ends. */
uint64_t guests_ticks(const struct target *target, pid_t command);
