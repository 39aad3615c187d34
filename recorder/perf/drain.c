#include "recorder/perf/drain.h"

#include "base/clock.h"
#include "base/system.h"
#include "recorder/events/event.h"
#include "recorder/perf/attr.h"
#include "recorder/perf/backlog.h"
#include "recorder/target/scheduler.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#define LEAST_RING_BYTES ((size_t)16 << 10)
#define MOST_SIDE_BAND_BYTES ((size_t)512 << 10)
#define ALLOWED_RING_BYTES ((size_t)512 << 10)
#define LEAST_SQUEEZED_BYTES ((size_t)32 << 10)
/* After a new mapping, samples are fetched soon, so that a binary that runs briefly is copied before it can
 * be overwritten. The wait doubles from the least to the most. */
#define LEAST_WAIT_MS 2
#define MOST_WAIT_MS 128
#define DRAIN_NICENESS (-10)
#define OVERLOAD_NICENESS (-20)
/* About how long a busy thread keeps a CPU for which others are waiting. */
#define TURN_MS 4
#define FIRST_STAND_INS 4
#define LONGEST_RING_MS 10000

struct filler {
    struct drain *drain;
    pthread_t thread;
};

struct drain {
    /* The sample rings by CPU, and then the side-band rings. */
    VECTOR(struct ring) rings;
    VECTOR(struct pollfd) polled; /* stop_fd, and then the rings' */
    size_t cpu_count, page_bytes;
    int stop_fd, ready_fd;
    uint64_t clock_offset_ns, ring_ms;
    pid_t taker;
    struct backlog *backlog;

    atomic_bool has_woken;   /* the taker, since it last looked */
    atomic_bool had_records; /* in the latest pass */
    _Atomic uint64_t passed_ns;
    atomic_long task_count; /* those that were born while we watched, less all that have ended */

    pthread_mutex_t hiring; /* held to start a filler, and guards is_stopping */
    struct filler fillers[BACKLOG_FILLERS];
    atomic_size_t filler_count;
    bool is_stopping;
};

static struct error *add_ring(struct drain *drain, struct perf_event_attr attr, uint32_t cpu, size_t size,
                              bool is_side_band)
{
    attr.watermark = true;
    attr.wakeup_watermark = is_side_band ? 1 : (uint32_t)(size / 4);
    const int fd = event_open_attr(&attr, (struct event_target){.cpu = (int)cpu});
    if (fd < 0)
        return error_system(errno, "cannot make a ring for CPU %" PRIu32, cpu);
    uint8_t *memory = mmap(NULL, drain->page_bytes + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED) {
        struct error *error = error_system(errno, "cannot map a ring for CPU %" PRIu32, cpu);
        close(fd);
        return error;
    }
    vector_push(&drain->rings, (struct ring){(void *)memory, memory + drain->page_bytes, size, cpu,
                                             .is_side_band = is_side_band});
    vector_push(&drain->polled, (struct pollfd){.fd = fd, .events = POLLIN});
    return NULL;
}

static void remove_rings(struct drain *drain)
{
    vector_each(ring, &drain->rings) {
        munmap(ring->control, drain->page_bytes + ring->size);
        close(drain->polled.items[--drain->polled.count].fd);
    }
    drain->rings.count = 0;
}

static size_t least_ring_bytes(const struct drain *drain)
{
    return drain->page_bytes > LEAST_RING_BYTES ? drain->page_bytes : LEAST_RING_BYTES;
}

static struct error *add_rings(struct drain *drain, const struct perf_event_attr *attr, const id_vector *cpus,
                               size_t sample_bytes, size_t side_band_bytes)
{
    vector_each(cpu, cpus)
        TRY(add_ring(drain, *attr, *cpu, sample_bytes, false));
    vector_each(cpu, cpus)
        TRY(add_ring(drain, *attr, *cpu, MAX(side_band_bytes, least_ring_bytes(drain)), true));
    return NULL;
}

/* Halves the rings until they fit. The kernel lets each user lock 512 KiB for every CPU, and what is beyond
 * that comes out of one limit for all CPUs. So at that size the side-band rings are the first to shrink. */
static struct error *fit_rings(struct drain *drain, const struct perf_event_attr *attr, const id_vector *cpus,
                               size_t *sample_bytes)
{
    for (size_t side_band_bytes = MOST_SIDE_BAND_BYTES;;) {
        side_band_bytes = MIN(side_band_bytes, *sample_bytes / 4);
        struct error *error = add_rings(drain, attr, cpus, *sample_bytes, side_band_bytes);
        if (!error || (error->errnum != EPERM && error->errnum != ENOMEM) ||
            *sample_bytes <= least_ring_bytes(drain))
            return error;
        error_free(error);
        remove_rings(drain);
        if (*sample_bytes == ALLOWED_RING_BYTES && side_band_bytes > LEAST_SQUEEZED_BYTES) {
            side_band_bytes /= 2;
        } else {
            *sample_bytes /= 2;
            side_band_bytes = MOST_SIDE_BAND_BYTES;
        }
    }
}

struct error *drain_open(const struct perf_event_attr *attr, const id_vector *cpus, size_t *sample_bytes,
                         struct drain **result)
{
    struct drain *drain = *result = memory_new(1, sizeof *drain);
    drain->cpu_count = cpus->count;
    drain->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    drain->stop_fd = eventfd(0, EFD_CLOEXEC);
    drain->ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    pthread_mutex_init(&drain->hiring, NULL);
    if (drain->stop_fd < 0 || drain->ready_fd < 0)
        return error_system(errno, "cannot make the rings");
    drain->clock_offset_ns = attr_clock_offset_ns();
    vector_push(&drain->polled, (struct pollfd){.fd = drain->stop_fd, .events = POLLIN});
    return fit_rings(drain, attr, cpus, sample_bytes);
}

void drain_close(struct drain *drain)
{
    if (!drain)
        return;
    if (drain->filler_count)
        drain_stop(drain);
    backlog_free(drain->backlog);
    remove_rings(drain);
    descriptor_release(&drain->stop_fd);
    descriptor_release(&drain->ready_fd);
    vector_free(&drain->rings);
    vector_free(&drain->polled);
    free(drain);
}

bool drain_connect(const struct drain *drain, int event_fd, size_t cpu_index, bool is_side_band)
{
    const size_t ring = cpu_index + (is_side_band ? drain->cpu_count : 0);
    return ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, drain->polled.items[1 + ring].fd) == 0;
}

static void *run_stand_in(void *argument);

/* Returns 0 or an errno. */
static int start_filler(struct drain *drain, void *(*run)(void *argument))
{
    struct filler *filler = &drain->fillers[drain->filler_count];
    filler->drain = drain;
    const int errnum = pthread_create(&filler->thread, NULL, run, filler);
    drain->filler_count += !errnum;
    return errnum;
}

/* There are to be enough fillers for one to get a turn before a ring is full, even if every task is busy.
 * That leaves out tasks of which we were not told, so a late pass adds more. */
static void meet_overload(struct drain *drain, const struct backlog_pass *pass)
{
    drain->task_count += (long)pass->task_growth;
    const long task_count = drain->task_count;
    const uint64_t round_ms = (uint64_t)MAX(task_count, 0) * TURN_MS / drain->cpu_count;
    uint64_t wanted = 2 * round_ms / drain->ring_ms;
    if (pass->was_late)
        wanted = MAX(wanted, drain->filler_count + MAX(drain->filler_count, FIRST_STAND_INS));
    wanted = MIN(wanted, BACKLOG_FILLERS);
    if (wanted <= drain->filler_count || pthread_mutex_trylock(&drain->hiring) != 0)
        return;
    /* Only the privileged are granted this. New threads inherit it, and the short slice too. */
    setpriority(PRIO_PROCESS, (id_t)drain->taker, OVERLOAD_NICENESS);
    setpriority(PRIO_PROCESS, (id_t)system_thread_id(), OVERLOAD_NICENESS);
    scheduler_ask_for_short_slice();
    while (!drain->is_stopping && drain->filler_count < wanted && start_filler(drain, run_stand_in) == 0)
        continue;
    pthread_mutex_unlock(&drain->hiring);
}

/* Returns whether there were side-band records. */
static bool empty_rings(const struct filler *filler)
{
    struct drain *drain = filler->drain;
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const struct backlog_pass pass =
        backlog_fill(drain->backlog, (size_t)(filler - drain->fillers), now_ns - drain->clock_offset_ns);
    drain->passed_ns = now_ns;
    meet_overload(drain, &pass);
    /* Records that were newer than the horizon wait for the next pass, so that one wakes the taker too. */
    const bool had_records = atomic_exchange(&drain->had_records, pass.has_records);
    if ((pass.has_records || had_records) && !atomic_exchange(&drain->has_woken, true))
        eventfd_write(drain->ready_fd, 1);
    return pass.has_side_band;
}

static void *run_stand_in(void *argument)
{
    const struct filler *filler = argument;
    struct drain *drain = filler->drain;
    const uint64_t interval_ms = MAX(drain->ring_ms / 4, LEAST_WAIT_MS);
    unsigned seed = (unsigned)system_thread_id();
    struct pollfd stop = {.fd = drain->stop_fd, .events = POLLIN};
    while (poll(&stop, 1, 1 + rand_r(&seed) % (int)(interval_ms * drain->filler_count)) <= 0)
        if (clock_ns(CLOCK_MONOTONIC) >= drain->passed_ns + interval_ms * NS_PER_MS / 2)
            empty_rings(filler);
    return NULL;
}

static void *run_drain(void *argument)
{
    const struct filler *filler = argument;
    struct drain *drain = filler->drain;
    /* Granted only to the privileged, and only to this thread. */
    setpriority(PRIO_PROCESS, (id_t)system_thread_id(), DRAIN_NICENESS);
    for (int wait_ms = MOST_WAIT_MS; !drain->polled.items[0].revents;) {
        /* While side-band records keep coming, they are gathered rather than woken for one by one. */
        const size_t watched = wait_ms == LEAST_WAIT_MS ? drain->cpu_count : drain->rings.count;
        poll(drain->polled.items, 1 + watched, wait_ms);
        if (empty_rings(filler))
            wait_ms = LEAST_WAIT_MS;
        else if (wait_ms < MOST_WAIT_MS)
            wait_ms *= 2;
    }
    return NULL;
}

void drain_expect_stream_ids(struct drain *drain)
{
    vector_each(ring, &drain->rings)
        ring->has_stream_ids = !ring->is_side_band;
}

struct error *drain_start(struct drain *drain, uint32_t stack_size, uint64_t ring_ms)
{
    vector_each(ring, &drain->rings)
        ring->stack_size = stack_size;
    drain->ring_ms = MIN(MAX(ring_ms, 1), LONGEST_RING_MS);
    drain->taker = system_thread_id();
    drain->backlog = backlog_new(drain->rings.items, drain->rings.count, drain->cpu_count);
    pthread_mutex_lock(&drain->hiring);
    const int errnum = start_filler(drain, run_drain);
    pthread_mutex_unlock(&drain->hiring);
    return errnum ? error_system(errnum, "cannot start a thread") : NULL;
}

void drain_stop(struct drain *drain)
{
    pthread_mutex_lock(&drain->hiring);
    drain->is_stopping = true;
    pthread_mutex_unlock(&drain->hiring);
    eventfd_write(drain->stop_fd, 1);
    for (size_t i = 0; i < drain->filler_count; i++)
        pthread_join(drain->fillers[i].thread, NULL);
    drain->filler_count = 0;
    backlog_fill(drain->backlog, 0, UINT64_MAX);
}

int drain_fd(const struct drain *drain)
{
    return drain->ready_fd;
}

bool drain_take(struct drain *drain, queue_vector *queues)
{
    eventfd_read(drain->ready_fd, &(eventfd_t){0});
    drain->has_woken = false;
    return backlog_take(drain->backlog, queues, drain->clock_offset_ns);
}
