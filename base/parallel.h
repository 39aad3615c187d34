/* Runs independent jobs on the machine's CPUs. */
#pragma once

#include <stddef.h>

typedef void parallel_job(void *context, size_t index);

/* How many CPUs this thread may run on. */
size_t parallel_cpu_count(void);

/* Calls job once for each index below count, lowest first, and returns when all are done. */
void parallel_for(size_t count, parallel_job *job, void *context);
