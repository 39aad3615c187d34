/* The four calls of prec.h, and each thread's open regions. */
#include "recorder/libprec/prec.h"

#include "recorder/libprec/meter.h"
#include "recorder/libprec/segment.h"
#include "recorder/libprec/simulator.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#undef prec_region_begin
#undef prec_region_end

#define CALIBRATION_ROUNDS 8
/* Until the first look at the environment every flag is set, so that each call takes its slow path. */
#define FLAGS_UNKNOWN UINT32_MAX

struct open_region {
    uint32_t depth;     /* begins that await their end */
    uint32_t inherited; /* those of the parent process, which this one may end in silence */
    uint32_t broken;    /* a bit for each event whose counting broke off in it */
    uint64_t start[PROTOCOL_EVENTS];
};

/* It comes from mmap and not malloc, so that an allocator may have regions too. */
struct thread {
    /* Alone in a page that the kernel zeroes in a child, even after a fork that runs no handlers. */
    bool *is_ready;
    bool is_busy; /* a signal handler's calls are ignored meanwhile */
    uint32_t region_limit;
    struct meter meter;
    struct open_region regions[PROTOCOL_REGIONS];
};

enum action {
    ACTION_BEGIN,
    ACTION_END,
    ACTION_CALIBRATE,
    ACTION_NONE,
};

static pthread_once_t attach_once = PTHREAD_ONCE_INIT;
static struct protocol_segment *segment;
static uint32_t flags = FLAGS_UNKNOWN;
static pthread_key_t thread_key;
static __thread struct thread *this_thread;

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void release_thread(void *pointer)
{
    struct thread *thread = pointer;
    this_thread = NULL;
    if (*thread->is_ready)
        prec_meter_close(&thread->meter);
    else
        prec_meter_close_inherited(&thread->meter);
    munmap(thread->is_ready, page_size() + sizeof *thread);
}

/* For kernels before 4.14, which cannot zero a page at a fork. */
static void note_fork(void)
{
    if (this_thread)
        *this_thread->is_ready = false;
}

static void attach(void)
{
    const int errnum = errno;
    segment = prec_segment_attach();
    uint32_t wanted = segment ? segment->flags : 0;
#ifdef SIMULATOR_UNREACHABLE
    if (wanted & PROTOCOL_SIMULATED)
        wanted = 0;
#endif
    if (wanted & PROTOCOL_COUNT_REGIONS &&
        (pthread_key_create(&thread_key, release_thread) || pthread_atfork(NULL, NULL, note_fork)))
        wanted = 0;
    __atomic_store_n(&flags, wanted, __ATOMIC_RELEASE);
    errno = errnum;
}

static uint32_t known_flags(void)
{
    return __atomic_load_n(&flags, __ATOMIC_ACQUIRE);
}

static bool is_wanted(enum protocol_flag flag)
{
    pthread_once(&attach_once, attach);
    return known_flags() & flag;
}

static bool is_simulated(void)
{
    return known_flags() & PROTOCOL_SIMULATED;
}

static struct thread *map_thread(void)
{
    char *pages = mmap(NULL, page_size() + sizeof(struct thread), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    madvise(pages, page_size(), MADV_WIPEONFORK);
    struct thread *thread = (void *)(pages + page_size());
    thread->is_ready = (bool *)pages;
    pthread_setspecific(thread_key, thread);
    return thread;
}

static void call_library(enum action action, const char *name);

/* This calls the library as cheaply as any program could, so that no more than the true cost is subtracted.
 */
static __attribute__((noinline)) void call_for_calibration(void)
{
    if (known_flags() & PROTOCOL_COUNT_REGIONS)
        call_library(ACTION_CALIBRATE, NULL);
}

static void calibrate(struct thread *thread)
{
    /* This is inside a call, where the simulator's counting is off. */
    if (is_simulated())
        simulator_toggle_counting();
    for (int round = is_simulated() ? 1 : CALIBRATION_ROUNDS; round > 0; round--) {
        call_for_calibration();
        call_for_calibration();
    }
    if (is_simulated())
        simulator_toggle_counting();
    prec_meter_calibrate(&thread->meter);
}

/* For a thread's first call, and its first in a forked child. NULL if regions are not counted. */
static __attribute__((noinline)) struct thread *prepare_thread(void)
{
    if (!is_wanted(PROTOCOL_COUNT_REGIONS))
        return NULL;
    const int errnum = errno;
    struct thread *thread = this_thread ? this_thread : map_thread();
    if (thread) {
        thread->is_busy = true;
        *thread->is_ready = true;
        this_thread = thread;
        for (uint32_t number = 0; number < thread->region_limit; number++) {
            thread->regions[number].inherited += thread->regions[number].depth;
            thread->regions[number].depth = 0;
        }
        prec_meter_close_inherited(&thread->meter);
        prec_meter_open(&thread->meter, segment);
        thread->is_busy = false;
        calibrate(thread);
    } else {
        SHARED_ADD(segment->calls_without_room, 1);
    }
    errno = errnum;
    return thread;
}

static void mark(const char *text)
{
    if (is_simulated())
        simulator_send_text(REQUEST_DUMP_THREAD, text);
}

/* The number is formatted by hand, since snprintf would sweep through the simulated caches. */
static void mark_region(const char *prefix, uint32_t number)
{
    _Static_assert(PROTOCOL_REGIONS <= 10000, "four digits");
    char text[sizeof MARK_START + 4];
    char *at = stpcpy(text, prefix);
    for (uint32_t place = 1000; place; place /= 10)
        *at++ = (char)('0' + number / place % 10);
    *at = '\0';
    mark(text);
}

static void begin_region(struct thread *thread, uint32_t number)
{
    struct open_region *open = &thread->regions[number];
    SHARED_ADD(segment->regions[number].begun, 1);
    if (number >= thread->region_limit)
        thread->region_limit = number + 1;
    /* A region inside itself counts from its outermost begin, so that nothing is counted twice. */
    if (open->depth++) {
        mark(MARK_CALL);
    } else if (is_simulated()) {
        mark_region(MARK_START, number);
    } else {
        open->broken = 0;
        memcpy(open->start, thread->meter.totals, sizeof open->start);
    }
}

static void add_counts(struct protocol_region *region, struct open_region *open, const struct meter *meter)
{
    for (size_t event = 0; event < PROTOCOL_EVENTS; event++) {
        if (meter->totals[event] != open->start[event])
            SHARED_ADD(region->counts[event], meter->totals[event] - open->start[event]);
        open->start[event] = meter->totals[event];
    }
    if (open->broken | meter->absent)
        __atomic_fetch_or(&region->absent, open->broken | meter->absent, __ATOMIC_RELAXED);
}

static void end_region(struct thread *thread, uint32_t number)
{
    struct open_region *open = &thread->regions[number];
    struct protocol_region *region = &segment->regions[number];
    if (!open->depth) {
        if (open->inherited)
            open->inherited--;
        else
            SHARED_ADD(region->stray_ends, 1);
        mark(MARK_CALL);
        return;
    }
    open->depth--;
    if (is_simulated())
        mark_region(MARK_ADD, number);
    else
        add_counts(region, open, &thread->meter);
    SHARED_ADD(region->ended, 1);
}

static void act_on_region(struct thread *thread, enum action action, const char *name)
{
    uint32_t number;
    if (!prec_segment_region(segment, name, &number))
        mark(MARK_CALL);
    else if (action == ACTION_BEGIN)
        begin_region(thread, number);
    else
        end_region(thread, number);
}

/* Does the work of a call between two readings of the real counters, so that it is in no count. */
static __attribute__((noinline)) void act(enum action action, const char *name)
{
    struct thread *thread = this_thread && *this_thread->is_ready ? this_thread : prepare_thread();
    if (!thread || thread->is_busy)
        return;
    thread->is_busy = true;
    const int errnum = errno;
    const uint32_t broken = prec_meter_enter(&thread->meter, segment);
    for (uint32_t number = 0; broken && number < thread->region_limit; number++)
        thread->regions[number].broken |= broken;

    if (action == ACTION_CALIBRATE)
        mark(MARK_COST);
    else if (action != ACTION_NONE)
        act_on_region(thread, action, name);

    prec_meter_leave(&thread->meter);
    errno = errnum;
    thread->is_busy = false;
}

/* Touches as little memory as it can while the simulator counts, since its misses cannot be subtracted. */
static __attribute__((noinline)) void call_library(enum action action, const char *name)
{
    if (!is_simulated()) {
        act(action, name);
        return;
    }
    simulator_toggle_counting();
    act(action, name);
    simulator_toggle_counting();
}

/* Setting up evicts cache lines, so the main thread does it before the program has any to lose. */
static __attribute__((constructor)) void prepare_main_thread(void)
{
    if (is_wanted(PROTOCOL_COUNT_REGIONS))
        call_library(ACTION_NONE, NULL);
}

void prec_region_begin(const char *name)
{
    if (known_flags() & PROTOCOL_COUNT_REGIONS)
        call_library(ACTION_BEGIN, name);
}

void prec_region_end(const char *name)
{
    if (known_flags() & PROTOCOL_COUNT_REGIONS)
        call_library(ACTION_END, name);
}

static void set_paused(bool paused)
{
    if (!(known_flags() & PROTOCOL_OBEY_PAUSES) || !is_wanted(PROTOCOL_OBEY_PAUSES))
        return;
    if (is_simulated())
        simulator_send_text(REQUEST_MONITOR_COMMAND, paused ? "dump " MARK_PAUSE : "dump " MARK_RESUME);
    else
        prec_segment_set_paused(segment, paused);
}

void prec_pause(void)
{
    set_paused(true);
}

void prec_resume(void)
{
    set_paused(false);
}
