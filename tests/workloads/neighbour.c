/* neighbour: loads every CPU and sweeps through the caches. Its load drifts between none and full, over a few
 * seconds. It ends with its parent. */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define BYTES (32 << 20)
#define CYCLE_SECONDS 0.02

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* The two periods share no multiple, so the load never repeats. */
static double load_at(double seconds)
{
    return 0.5 + 0.3 * sin(seconds) + 0.2 * sin(seconds * M_E);
}

static void *disturb(void *unused)
{
    volatile char *memory = calloc(BYTES, 1);
    for (size_t at = 0; memory;) {
        const double start = now(), load = load_at(start);
        while (now() < start + load * CYCLE_SECONDS)
            for (int line = 0; line < 1000; line++, at = (at + 64) % BYTES)
                memory[at]++;
        usleep((useconds_t)((1 - load) * CYCLE_SECONDS * 1e6));
    }
    return unused;
}

int main(void)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pthread_t thread;
    for (long cpu = 1; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
        pthread_create(&thread, NULL, disturb, NULL);
    disturb(NULL);
    return 1;
}
