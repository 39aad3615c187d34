/* crowd MODE NUMBER: many threads, children or libraries at once. The modes are in the table at the end. */
#include "spin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static int number;
static double start_ms;

NOT_INLINED void *compute(void *unused)
{
    SPIN_MS(number);
    return unused;
}

/* One thread computes for NUMBER ms while another is in the kernel for as long. */
static void mix_modes(void)
{
    static char bytes[1 << 22];
    pthread_t thread;
    pthread_create(&thread, NULL, compute, NULL);
    const int zero = open("/dev/zero", O_RDONLY);
    while (thread_cpu_ms() < number && read(zero, bytes, sizeof bytes) > 0)
        continue;
    pthread_join(thread, NULL);
}

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

static void start_sleepers(int count)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 1 << 17);
    for (int i = 0; i < count; i++)
        if (pthread_create(&(pthread_t){0}, &small, sleep_for_ever, NULL) != 0)
            exit(1);
}

static void *compute_later(void *unused)
{
    usleep(200000);
    return compute(unused);
}

/* One of 300 sleeping threads wakes, and computes for NUMBER ms. */
static void wake_one_sleeper(void)
{
    pthread_t thread;
    start_sleepers(150);
    pthread_create(&thread, NULL, compute_later, NULL);
    start_sleepers(150);
    pthread_join(thread, NULL);
}

static double cpu_ms(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1e3 +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e3;
}

/* NUMBER children of half a millisecond each, and then as much time in the parent. Writes the children's
 * share to the file children_percent. */
static void bear_children(void)
{
    for (int i = 0; i < number; i++) {
        if (fork() == 0) {
            prctl(PR_SET_NAME, "crowd-child");
            while (thread_cpu_ms() < 0.5)
                for (volatile int step = 0; step < 10000; step++)
                    continue;
            _exit(0);
        }
        wait(NULL);
    }
    number /= 2;
    compute(NULL);
    FILE *file = fopen("children_percent", "w");
    fprintf(file, "%f\n", 100 * cpu_ms(RUSAGE_CHILDREN) / (cpu_ms(RUSAGE_CHILDREN) + cpu_ms(RUSAGE_SELF)));
    fclose(file);
}

static double clock_ms(clockid_t clock)
{
    struct timespec time = {0};
    clock_gettime(clock, &time);
    return (double)time.tv_sec * 1e3 + (double)time.tv_nsec / 1e6;
}

/* Prints the CPU time of our parent, the profiler, and how long we have run, as JSON in milliseconds. */
static void print_costs(void)
{
    clockid_t clock;
    if (clock_getcpuclockid(getppid(), &clock) == 0)
        printf("{\"cpu\": %f, \"wall\": %f}\n", clock_ms(clock), clock_ms(CLOCK_MONOTONIC) - start_ms);
}

static void brief_spin(void)
{
    for (volatile int step = 0; step < 100000; step++)
        continue;
}

/* Starts NUMBER threads that sleep, with a little work after each. */
static void grow_threads(void)
{
    for (int i = 0; i < number; i++) {
        start_sleepers(1);
        brief_spin();
    }
    print_costs();
}

/* Loads ./1.so to ./NUMBER.so, and calls the function spin of each for a moment. */
static void grow_libraries(void)
{
    for (int i = 1; i <= number; i++) {
        char path[32];
        snprintf(path, sizeof path, "./%d.so", i);
        void *library = dlopen(path, RTLD_NOW);
        void (*spin)(double) = library ? dlsym(library, "spin") : NULL;
        if (!spin)
            exit(1);
        spin(0.01);
    }
    print_costs();
}

static const struct {
    const char *name;
    void (*function)(void);
} modes[] = {
    {"mixed", mix_modes},      {"sleepers", wake_one_sleeper}, {"children", bear_children},
    {"threads", grow_threads}, {"libraries", grow_libraries},
};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < sizeof modes / sizeof modes[0]; i++) {
        if (strcmp(argv[1], modes[i].name) == 0) {
            start_ms = clock_ms(CLOCK_MONOTONIC);
            number = atoi(argv[2]);
            modes[i].function();
            return 0;
        }
    }
    return 2;
}
