#include "recorder/perf/backlog.h"

#include "base/clock.h"
#include "recorder/pipeline/crew.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

/* Samples are thinned from this size on, and the backlog never grows much beyond twice as large. */
#define LEAST_WHOLE_BYTES ((size_t)16 << 20)
#define WHOLE_BYTES_PER_CPU ((size_t)1 << 20)
/* Copying the deepest stacks of this many busy CPUs takes about a fifth of a CPU. */
#define CPUS_PER_PART 32
#define MOST_PARTS 16

struct lane {
    pthread_mutex_t lock; /* held from before a record leaves its ring until it is in the queue */
    struct queue queue;
    struct backlog_pass found; /* in the latest pass; only its filler uses this */
};

struct backlog {
    const struct ring *rings;
    size_t ring_count, whole_bytes;
    /* Filler 0 divides the rings into parts, which have the first lanes. Each other filler has one lane. */
    size_t part_count, lane_count;
    struct lane lanes[MOST_PARTS + BACKLOG_FILLERS - 1];
    struct crew *crew;

    atomic_size_t queued_bytes;
    /* A taker that was behind is likely to stay so. Thinning from the start by as much as was needed last
     * time gives even weights, and so less noise than waiting for the room to run out. */
    atomic_size_t least_thinning;
    _Atomic uint64_t horizon_ns; /* the latest start of a finished pass */
    uint64_t taken_ns;           /* no record that has been taken is later */
};

struct pass {
    struct backlog *backlog;
    uint64_t start_ns;
    size_t first_lane, part_count;
};

struct backlog *backlog_new(const struct ring *rings, size_t ring_count, size_t cpu_count)
{
    struct backlog *backlog = memory_new(1, sizeof *backlog);
    backlog->rings = rings;
    backlog->ring_count = ring_count;
    backlog->whole_bytes = MAX(cpu_count * WHOLE_BYTES_PER_CPU, LEAST_WHOLE_BYTES);
    backlog->part_count = MIN(MAX(cpu_count / CPUS_PER_PART, 1), MOST_PARTS);
    backlog->lane_count = backlog->part_count + BACKLOG_FILLERS - 1;
    backlog->crew = crew_new(backlog->part_count - 1);
    for (size_t i = 0; i < backlog->lane_count; i++)
        pthread_mutex_init(&backlog->lanes[i].lock, NULL);
    return backlog;
}

void backlog_free(struct backlog *backlog)
{
    if (!backlog)
        return;
    crew_free(backlog->crew);
    for (size_t i = 0; i < backlog->lane_count; i++)
        buffer_free(&backlog->lanes[i].queue.bytes);
    free(backlog);
}

static void fill_part(void *context, size_t part, size_t member)
{
    (void)member;
    const struct pass *pass = context;
    struct backlog *backlog = pass->backlog;
    struct lane *lane = &backlog->lanes[pass->first_lane + part];
    struct queue *queue = &lane->queue;
    pthread_mutex_lock(&lane->lock);
    lane->found = (struct backlog_pass){0};
    queue->horizon_ns = pass->start_ns;
    for (size_t i = part; i < backlog->ring_count; i += pass->part_count) {
        const struct ring *ring = &backlog->rings[i];
        const size_t before = queue->bytes.count;
        const struct drained drained =
            ring_drain(ring, queue,
                       (struct queue_room){backlog->whole_bytes, backlog->queued_bytes - before,
                                           backlog->least_thinning});
        if (!drained.bytes)
            continue;
        backlog->queued_bytes += queue->bytes.count - before;
        lane->found.has_records = true;
        lane->found.has_side_band |= ring->is_side_band;
        lane->found.was_late |= !ring->is_side_band && drained.bytes > ring->size / 4 * 3;
        lane->found.task_growth += drained.task_growth;
    }
    pthread_mutex_unlock(&lane->lock);
}

struct backlog_pass backlog_fill(struct backlog *backlog, size_t filler, uint64_t now_ns)
{
    struct pass pass = {backlog, now_ns, filler ? backlog->part_count + filler - 1 : 0,
                        filler ? 1 : backlog->part_count};
    if (pass.part_count == 1)
        fill_part(&pass, 0, 0);
    else
        crew_run(backlog->crew, pass.part_count, fill_part, &pass);
    for (uint64_t known_ns = backlog->horizon_ns;
         known_ns < now_ns && !atomic_compare_exchange_weak(&backlog->horizon_ns, &known_ns, now_ns);)
        continue;

    struct backlog_pass sum = {0};
    for (size_t i = 0; i < pass.part_count; i++) {
        const struct backlog_pass *found = &backlog->lanes[pass.first_lane + i].found;
        sum.has_records |= found->has_records;
        sum.has_side_band |= found->has_side_band;
        sum.was_late |= found->was_late;
        sum.task_growth += found->task_growth;
    }
    return sum;
}

/* The horizon is read first. Whatever had left a ring by then is in a lane once that lane's lock is free. */
bool backlog_take(struct backlog *backlog, queue_vector *queues, uint64_t clock_offset_ns)
{
    const uint64_t horizon_ns = backlog->horizon_ns;
    if (horizon_ns <= backlog->taken_ns)
        return false;
    vector_resize(queues, backlog->lane_count);
    uint64_t offered_bytes = 0;
    for (size_t i = 0; i < backlog->lane_count; i++) {
        struct lane *lane = &backlog->lanes[i];
        struct queue *taken = &queues->items[i];
        /* The stand-ins take turns at random, so in time each would hold the memory for a whole backlog. */
        if (i >= backlog->part_count)
            buffer_free(&taken->bytes);
        const struct queue empty = {.bytes = taken->bytes};
        pthread_mutex_lock(&lane->lock);
        *taken = lane->queue;
        lane->queue = empty;
        backlog->queued_bytes -= taken->bytes.count;
        pthread_mutex_unlock(&lane->lock);
        taken->horizon_ns = horizon_ns;
        offered_bytes += taken->bytes.count + taken->thinned_bytes;
    }
    backlog->least_thinning = (size_t)howmany(offered_bytes, backlog->whole_bytes);
    backlog->taken_ns = clock_ns(CLOCK_MONOTONIC) - clock_offset_ns;
    return true;
}
