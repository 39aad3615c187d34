/* Waits in known ways and times itself. The first argument picks the scene; see main. A scene that ends
 * prints "FUNCTION NANOSECONDS [PREEMPTIONS]" for each function whose elapsed time it measured. */
#include "spin.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))
/* External linkage keeps the compiler from making clones with other names. */
#define SCENE_FUNCTION NOT_INLINED void

static int wait_ms = 10;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static pthread_t start_thread(const char *name, void *(*function)(void *), void *argument)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 512 << 10);
    CHECK(pthread_create(&thread, &attributes, function, argument) == 0);
    pthread_setname_np(thread, name);
    return thread;
}

static void say_ready(void)
{
    CHECK(close(creat("ready", 0666)) == 0);
}

/* The helper thread takes a letter for each wait that it is to end. */
static pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
static int orders[2], replies[2], served_socket;

static void *help(void *unused)
{
    for (char order; read(orders[0], &order, 1) == 1;) {
        if (order == 'l') {
            pthread_mutex_lock(&ledger_lock);
            CHECK(write(replies[1], "", 1) == 1);
        }
        usleep(wait_ms * 1000);
        if (order == 'l')
            pthread_mutex_unlock(&ledger_lock);
        else
            CHECK(write(order == 's' ? served_socket : replies[1], "", 1) == 1);
    }
    return unused;
}

static pthread_t start_helper(void)
{
    CHECK(pipe(orders) == 0 && pipe(replies) == 0);
    return start_thread("helper", help, NULL);
}

static void order(char letter)
{
    CHECK(write(orders[1], &letter, 1) == 1);
    CHECK(letter != 'l' || read(replies[0], &letter, 1) == 1);
}

SCENE_FUNCTION sleeps(void)
{
    CHECK(nanosleep(&(struct timespec){wait_ms / 1000, wait_ms % 1000 * 1000000L}, NULL) == 0);
}

SCENE_FUNCTION locks(void)
{
    pthread_mutex_lock(&ledger_lock);
    pthread_mutex_unlock(&ledger_lock);
    KEEP_FRAME();
}

SCENE_FUNCTION reads_pipe(void)
{
    CHECK(read(replies[0], &(char){0}, 1) == 1);
}

SCENE_FUNCTION polls(void)
{
    CHECK(poll(&(struct pollfd){.fd = replies[0], .events = POLLIN}, 1, wait_ms) == 0);
}

SCENE_FUNCTION awaits_child(void)
{
    CHECK(wait(NULL) > 0);
}

SCENE_FUNCTION naps(int count)
{
    while (count--)
        usleep(100);
}

SCENE_FUNCTION computes(void)
{
    SPIN_MS(wait_ms);
}

struct timing {
    int64_t total_ns, preemptions;
};

static void add_to(struct timing *timing, int sign)
{
    struct rusage usage;
    const int64_t before_ns = now_ns();
    getrusage(RUSAGE_THREAD, &usage);
    timing->preemptions += sign * usage.ru_nivcsw;
    timing->total_ns += sign > 0 ? before_ns : -now_ns();
}

#define TIMED(timing, call) (add_to(&(timing), -1), (call), add_to(&(timing), 1))

SCENE_FUNCTION take_turns(int rounds, int naps_per_round)
{
    struct timing times[6] = {0};
    const pthread_t helper = start_helper();
    while (rounds--) {
        TIMED(times[0], sleeps());
        order('l');
        TIMED(times[1], locks());
        order('p');
        TIMED(times[2], reads_pipe());
        TIMED(times[3], polls());
        if (!fork()) {
            usleep(wait_ms * 1000);
            _exit(0);
        }
        TIMED(times[4], awaits_child());
        TIMED(times[5], naps(naps_per_round));
    }
    close(orders[1]);
    pthread_join(helper, NULL);
    const char *names[] = {"sleeps", "locks", "reads_pipe", "polls", "awaits_child", "naps"};
    for (int i = 0; i < 6; i++)
        printf("%s %lld %lld\n", names[i], (long long)times[i].total_ns, (long long)times[i].preemptions);
}

SCENE_FUNCTION reads_socket(int fd)
{
    CHECK(read(fd, &(char){0}, 1) == 1);
}

SCENE_FUNCTION locks_file(int fd)
{
    CHECK(flock(fd, LOCK_EX) == 0);
}

/* Waits for a socket, a file lock and a thread, once each. */
SCENE_FUNCTION wait_for_objects(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    const int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
    CHECK(bind(listener, (void *)&address, sizeof address) == 0 && listen(listener, 1) == 0);
    CHECK(getsockname(listener, (void *)&address, &(socklen_t){sizeof address}) == 0);
    CHECK(connect(client, (void *)&address, sizeof address) == 0);
    served_socket = accept(listener, NULL, NULL);
    printf("%d\n", ntohs(address.sin_port));
    const pthread_t helper = start_helper();
    order('s');
    reads_socket(client);

    const int held = creat("held", 0666);
    CHECK(flock(held, LOCK_EX) == 0);
    if (!fork()) {
        sleeps();
        _exit(0);
    }
    close(held);
    locks_file(open("held", O_RDONLY));

    order('l');
    locks();
    order('p');
    close(orders[1]);
    pthread_join(helper, NULL);
}

static pthread_mutex_t accounts_lock = PTHREAD_MUTEX_INITIALIZER, audit_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold;

NOT_INLINED static void *audit(void *unused)
{
    pthread_mutex_lock(&audit_lock);
    pthread_barrier_wait(&both_hold);
    pthread_mutex_lock(&accounts_lock);
    return unused;
}

SCENE_FUNCTION transfer(void)
{
    pthread_barrier_init(&both_hold, NULL, 2);
    pthread_mutex_lock(&accounts_lock);
    start_thread("auditor", audit, NULL);
    pthread_barrier_wait(&both_hold);
    say_ready();
    pthread_mutex_lock(&audit_lock);
    KEEP_FRAME();
}

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t queue_filled = PTHREAD_COND_INITIALIZER;

NOT_INLINED static void *awaits_work(void *unused)
{
    pthread_mutex_lock(&queue_lock);
    while (!unused)
        pthread_cond_wait(&queue_filled, &queue_lock);
    return unused;
}

/* One slow thread beside a pool that never gets any work. */
SCENE_FUNCTION work_beside_pool(int rounds, int pool_size)
{
    while (pool_size--)
        start_thread("pool", awaits_work, NULL);
    say_ready();
    while (rounds--) {
        sleeps();
        sleeps();
        computes();
    }
}

SCENE_FUNCTION descends(int depth)
{
    volatile char padding[1024] = {0};
    if (depth)
        descends(depth - 1);
    else
        sleeps();
    (void)padding[0];
}

/* These calls fail or come back short if the thread is woken in the middle, as by a debugger. */
SCENE_FUNCTION wait_touchily(int rounds)
{
    const int epoll_fd = epoll_create1(0);
    while (rounds--)
        CHECK(epoll_wait(epoll_fd, &(struct epoll_event){0}, 1, wait_ms) == 0);
}

SCENE_FUNCTION wait_secretly(void)
{
    CHECK(prctl(PR_SET_DUMPABLE, 0) == 0);
    say_ready();
    sleeps();
}

int main(int argc, char **argv)
{
    const int64_t start_ns = now_ns();
    CHECK(argc > 2);
    const char *scene = argv[1];
    wait_ms = atoi(argv[2]);
    const int count = argc > 3 ? atoi(argv[3]) : 1, extra = argc > 4 ? atoi(argv[4]) : 0;
    if (!strcmp(scene, "turns"))
        take_turns(count, extra);
    else if (!strcmp(scene, "objects"))
        wait_for_objects();
    else if (!strcmp(scene, "deadlock"))
        transfer();
    else if (!strcmp(scene, "pool"))
        work_beside_pool(count, extra);
    else if (!strcmp(scene, "deep"))
        descends(count);
    else if (!strcmp(scene, "touchy"))
        wait_touchily(count);
    else if (!strcmp(scene, "secretive"))
        wait_secretly();
    else
        return 2;
    printf("main %lld\n", (long long)(now_ns() - start_ns));
    return 0;
}
