/* Threads that share rounds of work with their owner, for rounds too short to start threads for.
 *
 * The CPUs are busy with the program that is being sampled, so a helper may wake late. The owner therefore
 * works too, and waits only for jobs that a helper has begun. */
#pragma once

#include <stddef.h>

struct crew;

/* member is 0 for the owner, and counts the helpers from 1. */
typedef void crew_job(void *context, size_t index, size_t member);

/* The helpers are started at the first round, and the owner makes up for any that cannot be. */
struct crew *crew_new(size_t helper_count);
/* NULL is allowed. */
void crew_free(struct crew *crew);

/* Calls job once for each index below count, and returns when all are done. One thread at a time may call it.
 */
void crew_run(struct crew *crew, size_t count, crew_job *job, void *context);
