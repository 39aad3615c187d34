/* The first thread computes while its children exit, and a second waits in epoll_wait. SIGCHLD is ignored, so
 * nothing should interrupt that wait. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int interruptions;

static void *keep_waiting(void *unused)
{
    const int epoll = epoll_create1(0);
    while (epoll_wait(epoll, &(struct epoll_event){0}, 1, -1) < 0 && errno == EINTR)
        interruptions++;
    return unused;
}

int main(void)
{
    pthread_create(&(pthread_t){0}, NULL, keep_waiting, NULL);
    for (int child = 1; child <= 20; child++) {
        if (fork() == 0) {
            usleep(child * 15000);
            _exit(0);
        }
    }
    while (waitpid(-1, NULL, WNOHANG) >= 0)
        for (volatile int step = 0; step < 5000000; step++)
            continue;
    printf("%d interruptions\n", interruptions);
}
