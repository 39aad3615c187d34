#include "recorder/perf/drain.h"

#include "base/clock.h"
#include "base/system.h"
#include "recorder/events/event.h"
#include "recorder/perf/attr.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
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
#define LEAST_QUEUE_BYTES ((size_t)16 << 20)
#define QUEUE_BYTES_PER_CPU ((size_t)2 << 20)
/* After a new mapping, samples are fetched soon, so that a binary that runs briefly is copied before it can
 * be overwritten. The wait doubles from the least to the most. */
#define LEAST_WAIT_MS 2
#define MOST_WAIT_MS 128
#define DRAIN_NICENESS (-10)

struct drain {
    /* The sample rings by CPU, and then the side-band rings. */
    VECTOR(struct ring) rings;
    VECTOR(struct pollfd) polled; /* stop_fd, and then the rings' */
    size_t cpu_count, page_bytes, most_queued_bytes;
    int stop_fd, ready_fd;
    uint64_t clock_offset_ns;
    pthread_t thread;
    bool has_thread, had_records;

    pthread_mutex_t lock; /* guards the rest */
    struct queue queue;
    bool is_new, has_woken; /* since the last drain_take */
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
    const size_t queue_bytes = cpus->count * QUEUE_BYTES_PER_CPU;
    *drain =
        (struct drain){.cpu_count = cpus->count,
                       .page_bytes = (size_t)sysconf(_SC_PAGESIZE),
                       .most_queued_bytes = queue_bytes > LEAST_QUEUE_BYTES ? queue_bytes : LEAST_QUEUE_BYTES,
                       .stop_fd = eventfd(0, EFD_CLOEXEC),
                       .ready_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
                       .lock = PTHREAD_MUTEX_INITIALIZER};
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
    if (drain->has_thread)
        drain_stop(drain);
    remove_rings(drain);
    descriptor_release(&drain->stop_fd);
    descriptor_release(&drain->ready_fd);
    vector_free(&drain->rings);
    vector_free(&drain->polled);
    buffer_free(&drain->queue.bytes);
    free(drain);
}

bool drain_connect(const struct drain *drain, int event_fd, size_t cpu_index, bool is_side_band)
{
    const size_t ring = cpu_index + (is_side_band ? drain->cpu_count : 0);
    return ioctl(event_fd, PERF_EVENT_IOC_SET_OUTPUT, drain->polled.items[1 + ring].fd) == 0;
}

/* Returns whether there were side-band records. */
static bool empty_rings(struct drain *drain, uint64_t horizon_ns)
{
    bool has_side_band = false, has_records = false;
    pthread_mutex_lock(&drain->lock);
    drain->queue.horizon_ns = horizon_ns;
    vector_each(ring, &drain->rings) {
        const bool was_filled = ring_drain(ring, &drain->queue, drain->most_queued_bytes);
        has_records |= was_filled;
        has_side_band |= was_filled && ring->is_side_band;
    }
    /* Records that were newer than the horizon wait for the next pass, so that one wakes the reader too. */
    const bool wakes = !drain->has_woken && (has_records || drain->had_records);
    drain->has_woken |= wakes;
    drain->is_new = true;
    pthread_mutex_unlock(&drain->lock);
    if (wakes)
        eventfd_write(drain->ready_fd, 1);
    drain->had_records = has_records;
    return has_side_band;
}

static void *run_drain(void *context)
{
    struct drain *drain = context;
    /* Granted only to the privileged, and only to this thread. */
    setpriority(PRIO_PROCESS, (id_t)system_thread_id(), DRAIN_NICENESS);
    for (int wait_ms = MOST_WAIT_MS; !drain->polled.items[0].revents;) {
        /* While side-band records keep coming, they are gathered rather than woken for one by one. */
        const size_t watched = wait_ms == LEAST_WAIT_MS ? drain->cpu_count : drain->rings.count;
        poll(drain->polled.items, 1 + watched, wait_ms);
        if (empty_rings(drain, clock_ns(CLOCK_MONOTONIC) - drain->clock_offset_ns))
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

struct error *drain_start(struct drain *drain, uint32_t stack_size)
{
    vector_each(ring, &drain->rings)
        ring->stack_size = stack_size;
    const int errnum = pthread_create(&drain->thread, NULL, run_drain, drain);
    drain->has_thread = !errnum;
    return errnum ? error_system(errnum, "cannot start a thread") : NULL;
}

void drain_stop(struct drain *drain)
{
    eventfd_write(drain->stop_fd, 1);
    pthread_join(drain->thread, NULL);
    drain->has_thread = false;
    empty_rings(drain, UINT64_MAX);
}

int drain_fd(const struct drain *drain)
{
    return drain->ready_fd;
}

bool drain_take(struct drain *drain, struct queue *queue)
{
    eventfd_read(drain->ready_fd, &(eventfd_t){0});
    pthread_mutex_lock(&drain->lock);
    const bool is_new = drain->is_new;
    if (is_new) {
        const struct queue empty = {.bytes = queue->bytes};
        *queue = drain->queue;
        drain->queue = empty;
        drain->is_new = drain->has_woken = false;
    }
    pthread_mutex_unlock(&drain->lock);
    return is_new;
}
