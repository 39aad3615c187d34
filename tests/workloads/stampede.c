/* stampede THREADS MILLISECONDS: that many threads start at once, and each uses that much CPU time: the first
 * three quarters in early, and the rest in late. So samples that go missing at one time of the run skew the
 * shares. Each thread has 12 KiB of stack in use. It prints early's true percentage.
 *
 * A new thread is a whole period away from its first sample, which would understate early whatever the
 * recorder does. So each first runs for a random part of a millisecond. */
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static double each_ms;
static pthread_barrier_t start;

struct runner {
    pthread_t thread;
    double lead_ms, early_ms, late_ms;
};

/* SPIN_MS is too coarse for parts of a millisecond. */
#define SPIN_FINELY_MS(milliseconds)                                                                         \
    for (const double end_ = thread_cpu_ms() + (milliseconds); thread_cpu_ms() < end_;)                      \
        for (int step_ = 0; step_ < 100000; step_++)                                                         \
    __asm__ volatile("")

NOT_INLINED void early(void)
{
    SPIN_FINELY_MS(each_ms * 0.75);
}

NOT_INLINED void late(void)
{
    SPIN_FINELY_MS(each_ms * 0.25);
}

NOT_INLINED void *run(void *argument)
{
    struct runner *runner = argument;
    char ballast[12 << 10];
    for (size_t i = 0; i < sizeof ballast; i += 512)
        ((volatile char *)ballast)[i] = 1;
    pthread_barrier_wait(&start);
    SPIN_FINELY_MS(runner->lead_ms);
    const double start_ms = thread_cpu_ms();
    early();
    runner->early_ms = thread_cpu_ms() - start_ms;
    late();
    runner->late_ms = thread_cpu_ms() - start_ms - runner->early_ms;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const unsigned count = (unsigned)strtoul(argv[1], NULL, 10);
    each_ms = strtod(argv[2], NULL);
    struct runner *runners = calloc(count, sizeof *runners);
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 18);
    pthread_barrier_init(&start, NULL, count);
    for (unsigned i = 0; i < count; i++) {
        runners[i].lead_ms = drand48();
        if (pthread_create(&runners[i].thread, &small, run, &runners[i]) != 0)
            exit(1);
    }
    double early_ms = 0, late_ms = 0;
    for (unsigned i = 0; i < count; i++) {
        pthread_join(runners[i].thread, NULL);
        early_ms += runners[i].early_ms;
        late_ms += runners[i].late_ms;
    }
    printf("%.2f\n", 100 * early_ms / (early_ms + late_ms));
    free(runners);
}
