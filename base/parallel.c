#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>

#define MOST_HELPERS 15

struct jobs {
    parallel_job *job;
    void *context;
    size_t count;
    atomic_size_t next;
};

static void *work(void *argument)
{
    struct jobs *jobs = argument;
    for (size_t index; (index = jobs->next++) < jobs->count;)
        jobs->job(jobs->context, index);
    return NULL;
}

size_t parallel_cpu_count(void)
{
    /* The call fails only on a machine with more CPUs than the set holds. */
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed) : CPU_SETSIZE;
}

void parallel_for(size_t count, parallel_job *job, void *context)
{
    struct jobs jobs = {job, context, count, 0};
    const size_t cpus = parallel_cpu_count();
    pthread_t helpers[MOST_HELPERS];
    size_t started = 0;
    while (started < MOST_HELPERS && started + 1 < cpus && started + 1 < count &&
           pthread_create(&helpers[started], NULL, work, &jobs) == 0)
        started++;
    work(&jobs);
    while (started)
        pthread_join(helpers[--started], NULL);
}
