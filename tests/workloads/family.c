/* Does known work in a function of its own for each stage of a process's life. The
 * first argument names how it gets from one to the next. */
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Each function that is defined with this runs 100,000 conditional branches, and next to no others. The
 * assembly statement claims to change the counter, so that no compiler can unroll the loop without its test.
 */
#define STAGE(name)                                                                                          \
    static __attribute__((noinline)) void *name(void *unused)                                                \
    {                                                                                                        \
        for (int step = 0; step < 100000; step++)                                                            \
            __asm__ volatile("# " #name : "+r"(step));                                                       \
        return unused;                                                                                       \
    }

STAGE(before_fork)
STAGE(in_thread)
STAGE(before_exec)
STAGE(after_exec)
STAGE(in_grandchild)
STAGE(after_wait)

static void run_thread(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
}

static void start_child(const char *way, char *program)
{
    char *const words[] = {program, "again", NULL};
    pid_t pid;
    if (strcmp(way, "spawn") == 0) {
        posix_spawn(&pid, program, NULL, NULL, words, environ);
    } else if ((strcmp(way, "raw") == 0 ? syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) : fork()) == 0) {
        before_exec(NULL);
        if (strcmp(way, "thread") == 0)
            _exit(0);
        execv("/no/such/program", words);
        execve(program, words, (char *const[]){NULL});
        _exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    const char *way = argc > 1 ? argv[1] : "fork";
    if (strcmp(way, "again") == 0) {
        after_exec(NULL);
        if (fork() == 0)
            in_grandchild(NULL);
        else
            wait(NULL);
        return 0;
    }
    before_fork(NULL);
    if (strncmp(way, "thread", strlen("thread")) == 0)
        run_thread();
    if (strcmp(way, "thread-exec") == 0)
        execl(argv[0], argv[0], "again", NULL);
    start_child(way, argv[0]);
    wait(NULL);
    after_wait(NULL);
    return 0;
}
