#include "recorder/wall/watcher.h"

#include "base/clock.h"
#include "base/system.h"
#include "recorder/target/scheduler.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>

/* Ticks are irregular so that they cannot fall into step with a program that works to a timer. */
#define SHORTEST_TICK_NS (700 * NS_PER_US)
#define LONGEST_TICK_NS (1300 * NS_PER_US)
/* Polling hundreds of active threads could take a whole CPU. So a sleep lasts at least this many times the
 * CPU time that the tick before it used, and at most the second limit. */
#define SLEEP_PER_WORK 3
#define LONGEST_SLEEP_NS (100 * NS_PER_MS)
#define WATCHER_NICENESS (-10)
/* If the main thread falls this far behind, nothing more is collected until it has caught up. */
#define MOST_QUEUED_BYTES (64 * MIB)
#define RECENT_SOCKET_COUNT 1024

struct watcher {
    pthread_t thread;
    bool has_thread;
    atomic_bool must_stop;
    int socket_fd;

    pthread_mutex_t lock; /* guards the rest */
    struct follower *follower;
    change_list queue;
    size_t queued_bytes;
    uint64_t collected_ns;
    socket_sightings sockets;
    uint64_t recent_sockets[RECENT_SOCKET_COUNT];
};

static void note_socket(struct watcher *watcher, uint32_t tid, uint64_t inode)
{
    uint64_t *recent = &watcher->recent_sockets[inode % RECENT_SOCKET_COUNT];
    if (!inode || *recent == inode)
        return;
    *recent = inode;
    if (!watcher->sockets.count)
        eventfd_write(watcher->socket_fd, 1);
    vector_push(&watcher->sockets, (struct socket_sighting){tid, inode});
}

static void collect(struct watcher *watcher)
{
    const size_t first = watcher->queue.count;
    watcher->collected_ns = clock_ns(CLOCK_MONOTONIC);
    watcher->follower->collect(watcher->follower, watcher->collected_ns, &watcher->queue);
    for (size_t i = first; i < watcher->queue.count; i++) {
        const struct change *change = &watcher->queue.items[i];
        watcher->queued_bytes += sizeof *change;
        if (change->kind == CHANGE_READING) {
            watcher->queued_bytes += sizeof *change->reading + change->reading->stack_size;
            note_socket(watcher, change->task.tid, change->reading->awaited.socket_inode);
        }
    }
}

static void *run_watcher(void *context)
{
    struct watcher *watcher = context;
    /* Granted only to the privileged, and only to this thread. */
    setpriority(PRIO_PROCESS, (id_t)system_thread_id(), WATCHER_NICENESS);
    scheduler_ask_for_short_slice();
    /* With slack, the kernel would put a tick off until the timer of a watched thread expires too. */
    prctl(PR_SET_TIMERSLACK, 1);
    pthread_setname_np(pthread_self(), "prec-waits");
    unsigned seed = 1;
    for (uint64_t used_ns = 0; !watcher->must_stop;) {
        pthread_mutex_lock(&watcher->lock);
        if (watcher->queued_bytes < MOST_QUEUED_BYTES) {
            collect(watcher);
            watcher->follower->look(watcher->follower);
        }
        pthread_mutex_unlock(&watcher->lock);
        const uint64_t before_ns = used_ns;
        used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        const uint64_t tick_ns =
            SHORTEST_TICK_NS + (uint64_t)rand_r(&seed) % (LONGEST_TICK_NS - SHORTEST_TICK_NS);
        const uint64_t rest_ns = watcher->follower->is_costly ? (used_ns - before_ns) * SLEEP_PER_WORK : 0;
        nanosleep(&(struct timespec){.tv_nsec = (long)MIN(MAX(tick_ns, rest_ns), LONGEST_SLEEP_NS)}, NULL);
    }
    return NULL;
}

struct error *watcher_start(struct follower *follower, struct watcher **result)
{
    struct watcher *watcher = *result = memory_new(1, sizeof *watcher);
    watcher->follower = follower;
    pthread_mutex_init(&watcher->lock, NULL);
    watcher->socket_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (watcher->socket_fd < 0)
        return error_system(errno, "cannot make an event descriptor");
    const int errnum = pthread_create(&watcher->thread, NULL, run_watcher, watcher);
    watcher->has_thread = !errnum;
    return errnum ? error_system(errnum, "cannot start a thread for --wall") : NULL;
}

void watcher_stop(struct watcher *watcher)
{
    watcher->must_stop = true;
    if (watcher->has_thread)
        pthread_join(watcher->thread, NULL);
    watcher->has_thread = false;
}

void watcher_free(struct watcher *watcher)
{
    if (!watcher)
        return;
    watcher_stop(watcher);
    watcher->follower->free(watcher->follower);
    change_list_free(&watcher->queue, 0);
    vector_free(&watcher->sockets);
    descriptor_release(&watcher->socket_fd);
    pthread_mutex_destroy(&watcher->lock);
    free(watcher);
}

void watcher_adopt(struct watcher *watcher, struct task_id task)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->follower->adopt(watcher->follower, task);
    pthread_mutex_unlock(&watcher->lock);
}

void watcher_forget(struct watcher *watcher, uint32_t tid)
{
    pthread_mutex_lock(&watcher->lock);
    watcher->follower->forget(watcher->follower, tid);
    pthread_mutex_unlock(&watcher->lock);
}

uint64_t watcher_take_changes(struct watcher *watcher, uint64_t until_ns, change_list *changes)
{
    pthread_mutex_lock(&watcher->lock);
    if (watcher->collected_ns < until_ns)
        collect(watcher);
    const change_list empty = *changes;
    *changes = watcher->queue;
    watcher->queue = empty;
    watcher->queued_bytes = 0;
    const uint64_t collected_ns = watcher->collected_ns;
    pthread_mutex_unlock(&watcher->lock);
    return collected_ns;
}

int watcher_fd(const struct watcher *watcher)
{
    return watcher->socket_fd;
}

void watcher_take_sockets(struct watcher *watcher, socket_sightings *sockets)
{
    if (eventfd_read(watcher->socket_fd, &(eventfd_t){0}) != 0)
        return;
    pthread_mutex_lock(&watcher->lock);
    vector_each(socket, &watcher->sockets)
        vector_push(sockets, *socket);
    watcher->sockets.count = 0;
    pthread_mutex_unlock(&watcher->lock);
}
