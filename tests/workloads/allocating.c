/* Uses the allocator in the ways that a wrapper of it could break, and prints what it finds. The argument is
 * the number of rounds; with a second, it first waits for that file. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define THREADS 3
#define KEPT 64

static long rounds;
/* Calls through these are not optimised away. */
static void *(*volatile allocate)(size_t) = malloc;
static volatile size_t too_much = SIZE_MAX / 2;

static __attribute__((noinline)) void *at_depth(unsigned depth, size_t size)
{
    volatile char frame[16 + depth * 8];
    frame[0] = 0;
    void *block = depth ? at_depth(depth - 1, size) : allocate(size);
    return (char *)block + frame[0];
}

static void *churn(void *seed)
{
    uint64_t random = (uintptr_t)seed, sum = 0;
    unsigned char *kept[KEPT] = {0};
    for (long round = 0; round < rounds; round++) {
        random = random * 6364136223846793005U + 1;
        unsigned char **slot = &kept[random >> 58];
        const size_t size = 1 + (random >> 40) % 300;
        sum += *slot ? **slot : 0;
        errno = EDOM;
        if (round % 3)
            free(*slot);
        *slot = round % 3 ? at_depth((random >> 32) % 20, size) : realloc(*slot, size);
        sum += errno != EDOM;
        **slot = (unsigned char)round;
    }
    for (size_t i = 0; i < KEPT; i++)
        free(kept[i]);
    return (void *)(uintptr_t)sum;
}

static void on_small_stack(void)
{
    free(allocate(10));
}

static void try_coroutine(void)
{
    const size_t page = (size_t)getpagesize(), size = 16 * page;
    char *stack = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + page, size, PROT_READ | PROT_WRITE);
    ucontext_t here, there;
    getcontext(&there);
    there.uc_stack = (stack_t){.ss_sp = stack + page, .ss_size = size};
    there.uc_link = &here;
    makecontext(&there, on_small_stack, 0);
    swapcontext(&here, &there);
}

static void try_edges(void)
{
    errno = 0;
    printf("too much: %d", !allocate(too_much));
    printf(" %d %d\n", errno == ENOMEM, !calloc(too_much, 4));
    void *block = NULL;
    printf("bad alignment: %d\n", posix_memalign(&block, 3, 8) == EINVAL);
    void *blocks[] = {aligned_alloc(256, 512), memalign(256, 10), valloc(10), strdup("text")};
    for (size_t i = 0; i < 4; i++) {
        printf("%d %d\n", i < 3 && (uintptr_t)blocks[i] % 256 == 0, malloc_usable_size(blocks[i]) >= 5);
        free(blocks[i]);
    }
    printf("next descriptor: %d\n", dup(0));
}

int main(int argc, char **argv)
{
    rounds = atol(argv[1]);
    if (argc > 2) {
        close(open("ready", O_WRONLY | O_CREAT, 0600));
        while (access(argv[2], F_OK) != 0)
            usleep(10000);
    }
    try_edges();
    try_coroutine();
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, churn, (void *)(i + 1));
    for (int i = 0; i < 10; i++) {
        if (fork() == 0)
            _exit(at_depth((unsigned)i, 100) ? 7 : 0);
        int status;
        wait(&status);
        printf("%d", WEXITSTATUS(status));
    }
    for (size_t i = 0; i < THREADS; i++) {
        void *sum;
        pthread_join(threads[i], &sum);
        printf(" %zu", (size_t)sum);
    }
    puts(" end");
    return 0;
}
