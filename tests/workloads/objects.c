/* Touches a known number of pages of objects of every kind. tests/cli/data.bats finds its lines by
 * their comments. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define SEPARATE __attribute__((noinline))

static size_t page;
static char global[200 * 65536];

static SEPARATE void touch(volatile char *memory, size_t pages)
{
    for (size_t i = 0; i < pages; i++)
        memory[i * page] = 1; /* WRITES */
}

static SEPARATE void *xmalloc(size_t size)
{
    void *block = malloc(size);
    if (!block)
        abort();
    return block;
}

static SEPARATE char *make_table(size_t pages)
{
    char *table = calloc(pages, page); /* TABLE */
    if (!table)
        abort();
    return table;
}

static SEPARATE void use_stack(size_t pages)
{
    char local[pages * page];
    touch(local, pages);
}

static void *work(void *unused)
{
    prctl(PR_SET_NAME, "worker");
    use_stack(60);
    return unused;
}

static void read_file(void)
{
    const int fd = open("mapped.bin", O_RDWR | O_CREAT, 0600);
    if (fd < 0 || ftruncate(fd, (off_t)(70 * page)) != 0)
        abort();
    touch(mmap(NULL, 70 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0), 70);
}

int main(int argc, char **argv)
{
    page = (size_t)getpagesize();
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    if (argc > 1) {
        close(open("ready", O_WRONLY | O_CREAT, 0600));
        while (access(argv[1], F_OK) != 0)
            usleep(10000);
    }
    touch(global, 200);
    touch(xmalloc(300 * page), 300); /* WRAPPED */
    touch(make_table(400), 400);     /* FIRST */
    touch(make_table(500), 500);     /* SECOND */

    /* Blocks this large go back to the kernel, so the second gets the address of the first. */
    char *early = malloc(40 << 20); /* EARLY */
    touch(early, 110);
    free(early);
    touch(malloc(40 << 20), 120); /* LATE */

    char *inherited = malloc(40 << 20); /* INHERITED */
    if (fork() == 0) {
        touch(inherited, 130);
        _exit(0);
    }
    wait(NULL);

    touch(mmap(NULL, 140 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 140);
    read_file();
    use_stack(80);
    pthread_t thread;
    pthread_create(&thread, NULL, work, NULL);
    pthread_join(thread, NULL);
    puts("done");
    return 3;
}
