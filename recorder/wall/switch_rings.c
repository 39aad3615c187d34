#include "recorder/wall/switch_rings.h"

#include "recorder/events/diagnose.h"
#include "recorder/perf/attr.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

/* At 100,000 switches a second on one CPU, the larger size holds about 200 ms of records. The smaller is for
 * where locked memory is limited, and leaves most of it to the rings of samples. */
#define LARGE_RING_BYTES ((size_t)1 << 20)
#define SMALL_RING_BYTES ((size_t)128 << 10)
/* The large rings may take this part of the limit on locked memory. */
#define LOCKED_MEMORY_DIVISOR 4
#define WORD sizeof(uint64_t)
/* Each record ends in the task and the time. */
#define TASK_FROM_END (2 * WORD)
#define TIME_FROM_END WORD
/* A ring with less room than a record of loss and a switch together take has begun to drop records. */
#define LEAST_ROOM_BYTES (10 * WORD)

static size_t page_bytes(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void unmap_rings(struct switch_rings *rings)
{
    vector_each(ring, &rings->rings)
        munmap(ring->control, page_bytes() + ring->size);
    vector_each(fd, &rings->ring_fds)
        close((int)*fd);
    rings->rings.count = rings->ring_fds.count = 0;
}

/* False with errno. */
static bool map_rings(struct switch_rings *rings, const id_vector *cpus, size_t size)
{
    vector_each(cpu, cpus) {
        const int fd = event_open_attr(&rings->attr, (struct event_target){.cpu = (int)*cpu});
        if (fd < 0)
            return false;
        vector_push(&rings->ring_fds, (uint32_t)fd);
        uint8_t *memory = mmap(NULL, page_bytes() + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
        if (memory == MAP_FAILED)
            return false;
        vector_push(&rings->rings,
                    (struct ring){.control = (void *)memory, .data = memory + page_bytes(), .size = size});
    }
    return true;
}

static size_t wanted_ring_bytes(size_t cpu_count)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_MEMLOCK, &limit);
    size_t size = LARGE_RING_BYTES;
    while (geteuid() && size > SMALL_RING_BYTES && size * cpu_count > limit.rlim_cur / LOCKED_MEMORY_DIVISOR)
        size /= 2;
    return MAX(size, page_bytes());
}

struct error *switch_rings_open(struct switch_rings *rings, const id_vector *cpus, bool starts_at_exec)
{
    rings->clock_offset_ns = attr_clock_offset_ns();
    rings->attr = attr_for_rings();
    rings->attr.sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    for (size_t size = wanted_ring_bytes(cpus->count); !map_rings(rings, cpus, size); size /= 2) {
        if (errno != EPERM && errno != ENOMEM)
            return error_system(errno, "cannot make the rings for context switches");
        unmap_rings(rings);
        if (size <= page_bytes()) {
            const struct diagnosis diagnosis = diagnose_lock_limit();
            AUTO_FREE char *advice = diagnosis_text(&diagnosis);
            return error_new("cannot map the kernel's rings: %s", advice);
        }
    }
    rings->attr.context_switch = true;
    rings->attr.disabled = rings->attr.enable_on_exec = starts_at_exec;
    return NULL;
}

void switch_rings_close(struct switch_rings *rings)
{
    vector_each(fd, &rings->event_fds)
        close((int)*fd);
    unmap_rings(rings);
    vector_free(&rings->rings);
    vector_free(&rings->ring_fds);
    vector_free(&rings->event_fds);
    vector_free(&rings->heap);
}

struct error *switch_rings_watch(struct switch_rings *rings, struct event_target on, size_t cpu_index)
{
    rings->attr.inherit = on.tid != -1 && !on.is_cgroup;
    const int fd = event_open_attr(&rings->attr, on);
    if (fd >= 0)
        vector_push(&rings->event_fds, (uint32_t)fd);
    if ((fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, rings->ring_fds.items[cpu_index]) == 0) ||
        errno == ESRCH)
        return NULL;
    const int errnum = errno;
    struct error *error = error_system(errnum, "cannot record context switches");
    return errnum == EMFILE ? error_advise(error, "Raise the limit on open files, with ulimit -n") : error;
}

/* Records are aligned to words, so one word never wraps round the end of the ring. */
static void copy_word(const struct ring *ring, uint64_t position, void *word)
{
    memcpy(word, ring->data + (position & (ring->size - 1)), WORD);
}

/* Reads the time of the cursor's record. False, and the ring's space is given back, if the cursor has no
 * more from before the horizon. */
static bool load(const struct switch_rings *rings, struct switch_cursor *cursor, uint64_t horizon_ns)
{
    struct perf_event_header header;
    copy_word(cursor->ring, cursor->position, &header);
    const uint64_t left = cursor->end - cursor->position;
    if (header.size > left || header.size < WORD + TASK_FROM_END || header.size % WORD) {
        cursor->position = cursor->end;
    } else {
        copy_word(cursor->ring, cursor->position + header.size - TIME_FROM_END, &cursor->time_ns);
        cursor->time_ns += rings->clock_offset_ns;
        if (cursor->time_ns < horizon_ns)
            return true;
    }
    __atomic_store_n(&cursor->ring->control->data_tail, cursor->position, __ATOMIC_RELEASE);
    return false;
}

/* False if the record tells of a loss. */
static bool hand_over(struct switch_cursor *cursor, switch_receiver *receive, void *context)
{
    struct perf_event_header header;
    struct task_id task;
    copy_word(cursor->ring, cursor->position, &header);
    cursor->position += header.size;
    copy_word(cursor->ring, cursor->position - TASK_FROM_END, &task);
    if (header.type == PERF_RECORD_SWITCH || header.type == PERF_RECORD_SWITCH_CPU_WIDE)
        receive(context, cursor->time_ns, task,
                !(header.misc & PERF_RECORD_MISC_SWITCH_OUT)        ? CHANGE_RUNS
                : header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? CHANGE_PREEMPTED
                                                                    : CHANGE_BLOCKS);
    return header.type != PERF_RECORD_LOST;
}

static void sift_down(struct switch_cursor *heap, size_t count, size_t at)
{
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && heap[child + 1].time_ns < heap[child].time_ns;
        if (heap[at].time_ns <= heap[child].time_ns)
            return;
        const struct switch_cursor later = heap[at];
        heap[at] = heap[child];
        heap[child] = later;
    }
}

bool switch_rings_read(struct switch_rings *rings, uint64_t horizon_ns, switch_receiver *receive,
                       void *context)
{
    bool is_complete = true;
    rings->heap.count = 0;
    vector_each(ring, &rings->rings) {
        const uint64_t tail = ring->control->data_tail;
        /* A 32-bit kernel's head wraps at 4 GiB. */
        const size_t held = (uint32_t)(__atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE) - tail);
        if (!held || held > ring->size)
            continue;
        is_complete &= held + LEAST_ROOM_BYTES <= ring->size;
        struct switch_cursor cursor = {.ring = ring, .position = tail, .end = tail + held};
        if (load(rings, &cursor, horizon_ns))
            vector_push(&rings->heap, cursor);
    }
    struct switch_cursor *heap = rings->heap.items;
    size_t count = rings->heap.count;
    for (size_t i = count / 2; i--;)
        sift_down(heap, count, i);
    while (count) {
        is_complete &= hand_over(heap, receive, context);
        if (!load(rings, heap, horizon_ns))
            heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
    return is_complete;
}
