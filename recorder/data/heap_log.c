#include "recorder/data/heap_log.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/host/host.h"
#include "recorder/regions/shared_memory.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <unistd.h>

/* No program fills the ring within the shorter nap. One that wakes from idleness may have to wait out the
 * longer. */
#define BUSY_NAP_NS NS_PER_MS
#define IDLE_NAP_NS (4 * NS_PER_MS)
/* A slot that stays unwritten this long is taken to be that of a thread which was killed. */
#define MOST_LATE_NS NS_PER_S

/* A slot that was reserved and not yet written when the reading passed it. Its event can be taken out of
 * turn, because its thread has not yet let the allocator or the program have the block. */
struct late_slot {
    uint32_t number;
    uint64_t since_ns;
};

struct moment {
    uint64_t ns, ticks;
};

struct heap_log {
    struct heap_segment *segment;
    bool counts_ticks, has_thread;
    pthread_t thread;
    struct moment opened;

    pthread_mutex_t lock; /* for the rest */
    struct heap heap;
    uint32_t next;
    VECTOR(struct late_slot) late;
    struct moment drained;
    bool is_stopping, was_closed;
};

static struct moment now(void)
{
    const uint64_t before = heap_log_ticks(), ns = clock_ns(CLOCK_MONOTONIC);
    return (struct moment){ns, before + (heap_log_ticks() - before) / 2};
}

/* A time in the future would hold up all the events behind it. */
static uint64_t time_ns_of(const struct heap_log *log, uint64_t time)
{
    const struct moment *first = &log->opened, *last = &log->drained;
    if (!log->counts_ticks)
        return MIN(time, last->ns);
    if (time <= first->ticks || time >= last->ticks)
        return time <= first->ticks ? first->ns : last->ns;
    return first->ns + (uint64_t)((double)(time - first->ticks) / (double)(last->ticks - first->ticks) *
                                  (double)(last->ns - first->ns));
}

static bool take(struct heap_log *log, uint32_t number)
{
    const struct heap_slot *slot = &log->segment->slots[number % HEAP_LOG_SLOTS];
    if (__atomic_load_n(&slot->mark, __ATOMIC_ACQUIRE) != number + 1)
        return false;
    heap_add(&log->heap,
             &(struct heap_slot){0, slot->pid, time_ns_of(log, slot->time), slot->address, slot->packed});
    return true;
}

/* Returns whether there was anything. The counters are the program's word, so they are bounded. */
static bool drain(struct heap_log *log)
{
    struct heap_segment *segment = log->segment;
    const uint32_t reserved = __atomic_load_n(&segment->reserved, __ATOMIC_RELAXED);
    log->drained = now();
    if (log->was_closed)
        return false;
    size_t kept = 0;
    vector_each(late, &log->late)
        if (!take(log, late->number) && log->drained.ns - late->since_ns < MOST_LATE_NS)
            log->late.items[kept++] = *late;
    log->late.count = kept;
    const uint32_t first = log->next, read = kept ? log->late.items[0].number : first;
    for (; log->next != reserved && log->next - read < HEAP_LOG_SLOTS; log->next++)
        if (!take(log, log->next))
            vector_push(&log->late, (struct late_slot){log->next, log->drained.ns});
    __atomic_store_n(&segment->read, log->late.count ? log->late.items[0].number : log->next,
                     __ATOMIC_RELEASE);
    /* Releases are missed from now on, so no block can be trusted. */
    log->was_closed = __atomic_load_n(&segment->is_closed, __ATOMIC_RELAXED);
    if (log->was_closed)
        heap_free(&log->heap);
    return log->next != first;
}

static void *run(void *argument)
{
    struct heap_log *log = argument;
    for (;;) {
        pthread_mutex_lock(&log->lock);
        const bool is_stopping = log->is_stopping, is_busy = !is_stopping && drain(log);
        pthread_mutex_unlock(&log->lock);
        if (is_stopping)
            return NULL;
        nanosleep(&(struct timespec){.tv_nsec = is_busy ? BUSY_NAP_NS : IDLE_NAP_NS}, NULL);
    }
}

struct error *heap_log_open(bool for_bursts, text_vector *environment, struct heap_log **log)
{
    *log = NULL;
    struct stat space;
    if (!host_stat(&this_host, &space, "/proc/self/ns/pid"))
        return error_system(errno, "cannot read /proc/self/ns/pid");
    int id;
    void *memory;
    TRY(shared_memory_new(sizeof(struct heap_segment), &id, &memory));
    struct heap_segment *segment = memory;
    *log = memory_new(1, sizeof **log);
    **log = (struct heap_log){
        .segment = segment, .counts_ticks = for_bursts, .opened = now(), .lock = PTHREAD_MUTEX_INITIALIZER};
    segment->token = clock_ns(CLOCK_REALTIME) ^ (uint64_t)getpid() << 40;
    segment->pid_namespace = space.st_ino;
    segment->counts_ticks = for_bursts;
    vector_push(environment, text_format(HEAP_LOG_VARIABLE "=%d:%" PRIu64, id, segment->token));
    return NULL;
}

struct error *heap_log_start(struct heap_log *log)
{
    const int errnum = pthread_create(&log->thread, NULL, run, log);
    log->has_thread = !errnum;
    return errnum ? error_system(errnum, "cannot start a thread to read the command's allocations") : NULL;
}

void heap_log_close(struct heap_log *log)
{
    if (!log)
        return;
    pthread_mutex_lock(&log->lock);
    log->is_stopping = true;
    pthread_mutex_unlock(&log->lock);
    __atomic_store_n(&log->segment->is_closed, true, __ATOMIC_RELAXED);
    if (log->has_thread)
        pthread_join(log->thread, NULL);
    shmdt(log->segment);
    heap_free(&log->heap);
    vector_free(&log->late);
    free(log);
}

struct heap *heap_log_lock(struct heap_log *log, uint64_t time_ns)
{
    pthread_mutex_lock(&log->lock);
    if (time_ns > log->drained.ns)
        drain(log);
    return &log->heap;
}

void heap_log_unlock(struct heap_log *log)
{
    pthread_mutex_unlock(&log->lock);
}

const char *heap_log_problem(struct heap_log *log)
{
    heap_log_lock(log, 0);
    const bool was_closed = log->was_closed;
    heap_log_unlock(log);
    if (was_closed)
        return "prec stood still for so long that the command gave up logging its allocations, so from then "
               "on no heap block is named. Record again.";
    return __atomic_load_n(&log->segment->site_count, __ATOMIC_RELAXED) >= HEAP_MOST_SITES
               ? "The command allocated from too many different stacks, so the blocks of the later ones are "
                 "just [heap]. Record a shorter run, or fewer processes."
               : NULL;
}
