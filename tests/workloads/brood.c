/* brood [CHILDREN [MICROSECONDS]]: starts children one after another, each of which uses that much CPU time
 * in child_work, and then uses as much as all of them together in parent_work. It prints the CPU time that
 * each function really took, in microseconds. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static inline __attribute__((always_inline)) int64_t used_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Returns the time that it took. */
static inline __attribute__((always_inline)) int64_t burn(int64_t wanted_ns)
{
    const int64_t start_ns = used_ns();
    int64_t now_ns;
    do {
        for (int step = 0; step < 30000; step++)
            __asm__ volatile("");
        now_ns = used_ns();
    } while (now_ns - start_ns < wanted_ns);
    return now_ns - start_ns;
}

static __attribute__((noinline, used)) int64_t child_work(int64_t wanted_ns)
{
    __asm__ volatile("nop"); /* keeps the compiler from merging the two functions */
    return burn(wanted_ns);
}

static __attribute__((noinline, used)) int64_t parent_work(int64_t wanted_ns)
{
    return burn(wanted_ns);
}

int main(int argc, char **argv)
{
    const long children = argc > 1 ? strtol(argv[1], NULL, 10) : 3000;
    const int64_t each_ns = 1000 * (argc > 2 ? strtol(argv[2], NULL, 10) : 500);
    int64_t *children_ns =
        mmap(NULL, sizeof *children_ns, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (children_ns == MAP_FAILED)
        return 1;
    for (long i = 0; i < children; i++) {
        const pid_t child = fork();
        if (child == 0) {
            *children_ns += child_work(each_ns);
            _exit(0);
        }
        if (child < 0 || waitpid(child, NULL, 0) != child)
            return 1;
    }
    const int64_t parent_ns = parent_work(*children_ns);
    printf("%lld %lld\n", (long long)(*children_ns / 1000), (long long)(parent_ns / 1000));
    return 0;
}
