#include "recorder/interpreters/preempter.h"

#include "base/clock.h"
#include "base/system.h"
#include "base/text.h"
#include "recorder/events/event.h"
#include "recorder/host/procfs.h"
#include "recorder/interpreters/switch_log.h"
#include "recorder/target/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* However deep the stacks are, a reader takes at most this fraction of its CPU, in bursts of the length
 * below. */
#define CPU_SHARE_DIVISOR 10
#define LONGEST_BURST_NS (10 * NS_PER_MS)
/* Asking for a thread's CPU time costs about as much as a reading, so it is done only this often. */
#define READINGS_PER_ACCOUNT 8
/* If this many signals come and no interpreter is sampled, other programs are paying for nothing. The next
 * sweep then turns the signals off, until an interpreter starts or is sampled again. */
#define MOST_FUTILE_SIGNALS 200

struct cpu_reader {
    struct preempter *preempter;
    uint32_t cpu;
    int log_fd;
    struct switch_log log;
    pthread_t thread;
    pid_t tid; /* 0 if it could not be started */
    int schedstat_fd;
    struct run_times times; /* its own, as of its last reading */
};

/* The switch events on one process. Its later threads and children inherit them, so they stay open for as
 * long as an interpreter depends on them. */
struct switch_events {
    VECTOR(int) fds;
    uint64_t opened_boot_ns;
    size_t process_count;
};

struct sampling_event {
    int fd;
    uint32_t cpu;
};

struct preempter {
    struct interpreter_listener listener;
    struct interpreters *interpreters;
    const id_vector *cpus;
    uint64_t clock_offset_ns;
    VECTOR(struct sampling_event) sampling_events;
    VECTOR(struct cpu_reader) readers;
    sem_t reader_started;
    atomic_bool is_stopping;
    atomic_uint signal_count; /* since an interpreter last started or was sampled */
    bool is_broken, is_signalling;
    _Atomic uint64_t signalling_since_ns;
    VECTOR(struct switch_events) events;
    struct id_map events_by_pid;
};

static void ask_to_run_first(void)
{
    if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1}) != 0)
        scheduler_ask_for_short_slice();
}

/* Call it once after each signal. */
static uint64_t longest_span_ns(struct cpu_reader *reader)
{
    const struct run_times before = reader->times;
    reader->times = scheduler_read_times(reader->schedstat_fd);
    return readings_longest_span_ns(before, reader->times);
}

static void read_preempted_thread(struct cpu_reader *reader, script_frames *frames)
{
    const struct preempter *preempter = reader->preempter;
    struct switch_record departure;
    uint64_t since_ns;
    if (!switch_log_last_preemption(&reader->log, longest_span_ns(reader), &departure, &since_ns) ||
        !interpreters_read(preempter->interpreters, departure.task, frames))
        return;
    vector_each(other, &preempter->readers)
        if (!switch_log_lacks_arrival(&other->log, &departure))
            return;
    /* A sample from before the signals began has woken no reader. */
    const uint64_t earliest_ns = MAX(since_ns + preempter->clock_offset_ns, preempter->signalling_since_ns);
    interpreters_keep(preempter->interpreters,
                      (struct reading_span){departure.task.tid, earliest_ns,
                                            departure.time_ns + preempter->clock_offset_ns},
                      frames);
}

static void *run_reader(void *argument)
{
    struct cpu_reader *reader = argument;
    sigset_t signals;
    sigfillset(&signals);
    pthread_sigmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGIO);
    scheduler_pin(reader->cpu);
    reader->schedstat_fd = host_open(&this_host, O_RDONLY, "/proc/thread-self/schedstat");
    ask_to_run_first();
    reader->tid = system_thread_id();
    sem_post(&reader->preempter->reader_started);

    /* Each nanosecond of CPU time is paid for by CPU_SHARE_DIVISOR on the clock. paid_up_ns is when all that
     * has been used will be paid for, and signals are ignored while that is too far off. */
    script_frames frames = {0};
    for (uint64_t used_ns = 0, paid_up_ns = 0, count = 0; !reader->preempter->is_stopping;) {
        sigwaitinfo(&signals, NULL);
        reader->preempter->signal_count++;
        const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);
        if (paid_up_ns > start_ns + CPU_SHARE_DIVISOR * LONGEST_BURST_NS)
            continue;
        read_preempted_thread(reader, &frames);
        if (++count % READINGS_PER_ACCOUNT)
            continue;
        const uint64_t before_ns = used_ns;
        used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
        paid_up_ns =
            (paid_up_ns > start_ns ? paid_up_ns : start_ns) + (used_ns - before_ns) * CPU_SHARE_DIVISOR;
    }
    vector_free(&frames);
    descriptor_release(&reader->schedstat_fd);
    return NULL;
}

static int open_switch_event(pid_t tid, uint32_t cpu, bool is_on)
{
    const struct perf_event_attr attr = {.size = sizeof attr,
                                         .type = PERF_TYPE_SOFTWARE,
                                         .config = PERF_COUNT_SW_DUMMY,
                                         .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
                                         .sample_id_all = true,
                                         .disabled = !is_on,
                                         .inherit = is_on,
                                         .context_switch = is_on,
                                         .exclude_kernel = true,
                                         .exclude_hv = true,
                                         .use_clockid = true,
                                         .clockid = CLOCK_MONOTONIC};
    return event_open_attr(&attr, (struct event_target){.tid = tid, .cpu = (int)cpu});
}

/* A ring that is mapped read-only is one that the kernel overwrites. */
static bool open_log(struct cpu_reader *reader)
{
    const size_t page = (size_t)getpagesize();
    reader->log_fd = open_switch_event(0, reader->cpu, false);
    const uint8_t *ring = mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, reader->log_fd, 0);
    if (ring != MAP_FAILED)
        reader->log = (struct switch_log){(const struct perf_event_mmap_page *)ring, ring + page, page};
    return ring != MAP_FAILED;
}

static void note_failure(struct preempter *preempter)
{
    AUTO_FREE char *note =
        text_format("Some script frames were not read, because context switches could not be "
                    "watched: %s. Raise ulimit -n and ulimit -l, or record with sudo.",
                    strerror(errno));
    interpreters_note(preempter->interpreters, note);
}

static bool start_readers(struct preempter *preempter)
{
    vector_each(cpu, preempter->cpus) {
        vector_push(&preempter->readers, (struct cpu_reader){.preempter = preempter, .cpu = *cpu});
        if (!open_log(vector_last(&preempter->readers))) {
            note_failure(preempter);
            return false;
        }
    }
    size_t started = 0;
    vector_each(reader, &preempter->readers)
        started += pthread_create(&reader->thread, NULL, run_reader, reader) == 0;
    while (started)
        started -= sem_wait(&preempter->reader_started) == 0;
    return true;
}

/* A thread that was watched on only some CPUs could run unseen on the others, so it is all or nothing. */
static void watch_thread(struct preempter *preempter, struct switch_events *events, uint32_t tid)
{
    const size_t first = events->fds.count;
    vector_each(reader, &preempter->readers) {
        const int fd = open_switch_event((pid_t)tid, reader->cpu, true);
        vector_push(&events->fds, fd);
        if (fd >= 0 && ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, reader->log_fd) == 0)
            continue;
        if (errno != ESRCH)
            note_failure(preempter);
        while (events->fds.count > first)
            descriptor_release(&events->fds.items[--events->fds.count]);
        return;
    }
}

static uint32_t watch_process(struct preempter *preempter, uint32_t pid)
{
    uint32_t id = 0;
    while (id < preempter->events.count && preempter->events.items[id].process_count)
        id++;
    if (id == preempter->events.count)
        vector_resize(&preempter->events, id + 1);
    struct switch_events *events = &preempter->events.items[id];
    CLEANUP(id_vector_free) id_vector tids = {0};
    CLEANUP(id_map_free) struct id_map watched = {0};
    /* The second round finds threads that were born during the first, of one that had no events yet. */
    for (int round = 0; round < 2; round++) {
        procfs_list_threads(&this_host, pid, &tids);
        vector_each(tid, &tids) {
            if (id_map_get(&watched, *tid) == NO_ID)
                watch_thread(preempter, events, *tid);
            id_map_put(&watched, *tid, 0);
        }
    }
    events->opened_boot_ns = clock_ns(CLOCK_BOOTTIME);
    return id;
}

static bool has_inherited(const struct switch_events *events, uint32_t pid)
{
    struct procfs_stat status;
    return !procfs_stat(&this_host, pid, &status) || status.started_boot_ns > events->opened_boot_ns;
}

static void set_signal(const struct preempter *preempter, const struct sampling_event *event)
{
    struct f_owner_ex owner = {.type = F_OWNER_TID};
    vector_each(reader, &preempter->readers)
        if (reader->cpu == event->cpu)
            owner.pid = reader->tid;
    const bool is_wanted =
        preempter->is_signalling && owner.pid && fcntl(event->fd, F_SETOWN_EX, &owner) == 0;
    fcntl(event->fd, F_SETFL, is_wanted ? O_ASYNC : 0);
}

static void set_signalling(struct preempter *preempter, bool on)
{
    preempter->signal_count = 0;
    if (preempter->is_signalling == on)
        return;
    preempter->is_signalling = on;
    vector_each(event, &preempter->sampling_events)
        set_signal(preempter, event);
    preempter->signalling_since_ns = clock_ns(CLOCK_MONOTONIC);
}

static void interpreter_sampled(struct interpreter_listener *listener)
{
    struct preempter *preempter = (struct preempter *)listener;
    set_signalling(preempter, !preempter->is_broken);
}

static void interpreters_swept(struct interpreter_listener *listener)
{
    struct preempter *preempter = (struct preempter *)listener;
    if (preempter->signal_count > MOST_FUTILE_SIGNALS)
        set_signalling(preempter, false);
}

static void interpreter_started(struct interpreter_listener *listener, uint32_t pid, uint32_t parent_pid)
{
    struct preempter *preempter = (struct preempter *)listener;
    if (!preempter->readers.count)
        preempter->is_broken = !start_readers(preempter);
    if (preempter->is_broken)
        return;
    uint32_t id = id_map_get(&preempter->events_by_pid, parent_pid);
    if (id == NO_ID || !has_inherited(&preempter->events.items[id], pid))
        id = watch_process(preempter, pid);
    preempter->events.items[id].process_count++;
    id_map_put(&preempter->events_by_pid, pid, id);
    set_signalling(preempter, true);
}

static void close_events(struct switch_events *events)
{
    vector_each(fd, &events->fds)
        close(*fd);
    vector_free(&events->fds);
}

static void interpreter_ended(struct interpreter_listener *listener, uint32_t pid)
{
    struct preempter *preempter = (struct preempter *)listener;
    const uint32_t id = id_map_get(&preempter->events_by_pid, pid);
    if (id == NO_ID)
        return;
    id_map_remove(&preempter->events_by_pid, pid);
    if (!--preempter->events.items[id].process_count)
        close_events(&preempter->events.items[id]);
    if (!preempter->events_by_pid.count)
        set_signalling(preempter, false);
}

struct preempter *preempter_new(struct interpreters *interpreters, const id_vector *cpus,
                                uint64_t clock_offset_ns)
{
    if (!interpreters)
        return NULL;
    struct preempter *preempter = memory_new(1, sizeof *preempter);
    preempter->listener = (struct interpreter_listener){interpreter_started, interpreter_ended,
                                                        interpreter_sampled, interpreters_swept};
    preempter->interpreters = interpreters;
    preempter->cpus = cpus;
    preempter->clock_offset_ns = clock_offset_ns;
    sem_init(&preempter->reader_started, 0, 0);
    interpreters_listen(interpreters, &preempter->listener);
    return preempter;
}

void preempter_add_event(struct preempter *preempter, int event_fd, uint32_t cpu)
{
    if (!preempter)
        return;
    vector_push(&preempter->sampling_events, (struct sampling_event){event_fd, cpu});
    if (preempter->is_signalling)
        set_signal(preempter, vector_last(&preempter->sampling_events));
}

void preempter_remove_cpu(struct preempter *preempter, uint32_t cpu)
{
    if (!preempter)
        return;
    size_t kept = 0;
    vector_each(event, &preempter->sampling_events)
        if (event->cpu != cpu)
            preempter->sampling_events.items[kept++] = *event;
    preempter->sampling_events.count = kept;
}

bool preempter_is_reading(const struct preempter *preempter)
{
    return preempter && preempter->is_signalling;
}

void preempter_free(struct preempter *preempter)
{
    if (!preempter)
        return;
    interpreters_listen(preempter->interpreters, NULL);
    set_signalling(preempter, false);
    preempter->is_stopping = true;
    vector_each(reader, &preempter->readers)
        if (reader->tid)
            pthread_kill(reader->thread, SIGIO);
    vector_each(reader, &preempter->readers)
        if (reader->tid)
            pthread_join(reader->thread, NULL);
    vector_each(events, &preempter->events)
        close_events(events);
    vector_each(reader, &preempter->readers) {
        if (reader->log.control)
            munmap((void *)reader->log.control, 2 * reader->log.size);
        descriptor_release(&reader->log_fd);
    }
    vector_free(&preempter->readers);
    vector_free(&preempter->events);
    vector_free(&preempter->sampling_events);
    id_map_free(&preempter->events_by_pid);
    sem_destroy(&preempter->reader_started);
    free(preempter);
}
