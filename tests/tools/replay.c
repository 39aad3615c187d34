/* replay CPUS RATE_HZ COMMAND...: samples the command's user code with stacks, at that rate. Then it plays
 * those samples through the recorder as if that many busy CPUs had taken them at 997 Hz: once as a small
 * machine records, into serial.prec, and once with the helpers that such a machine gets, into spread.prec.
 * For each it prints a line of JSON with the CPU time that a sample took in each stage.
 *
 * Each CPU gets its own stretch of the samples, and its own copies of the processes in that stretch. So no
 * sample is played twice, and a process starts on every CPU. */
#include "base/clock.h"
#include "base/system.h"
#include "format/payload.h"
#include "recorder/events/event.h"
#include "recorder/output/recording.h"
#include "recorder/perf/attr.h"
#include "recorder/perf/backlog.h"
#include "recorder/perf/drain.h"
#include "recorder/perf/feeder.h"
#include "recorder/pipeline/prewalk.h"

#include <err.h>
#include <poll.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORD sizeof(uint64_t)
#define STACK_BYTES (32U << 10)
#define PERIOD_NS (NS_PER_S / 997)
/* On a large machine the rings have 1 MiB, and are emptied when a quarter is full. Here they need no spare
 * room. */
#define SAMPLES_PER_PASS 8
#define RING_BYTES (512U << 10)
#define EVENT_ID 1
/* Above any that Linux gives out, so that the recorder finds none of them in /proc. */
#define FIRST_PID 5000000

typedef VECTOR(struct queued *) record_vector;

struct capture {
    record_vector samples, side_band;
    struct perf_event_attr attr;
    bool has_build_ids;
};

/* CPU time, of all threads and of the main one. */
struct cost {
    uint64_t all_ns, main_ns;
};

static struct stages {
    struct cost drain, feed, sort, unwind_ahead;
    _Atomic uint64_t compress_ns, main_compress_ns;
    size_t unwound_ahead;
} stages;

static struct cost cost_now(void)
{
    return (struct cost){clock_ns(CLOCK_PROCESS_CPUTIME_ID), clock_ns(CLOCK_THREAD_CPUTIME_ID)};
}

static void charge(struct cost *stage, struct cost before)
{
    const struct cost now = cost_now();
    stage->all_ns += now.all_ns - before.all_ns;
    stage->main_ns += now.main_ns - before.main_ns;
}

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker gives these names */
__typeof__(order_sort) __real_order_sort;
__typeof__(prewalk_run) __real_prewalk_run;
__typeof__(prewalk_take) __real_prewalk_take;
__typeof__(payload_compress) __real_payload_compress;

void __wrap_order_sort(struct order *order, struct queue *queues, size_t count)
{
    const struct cost before = cost_now();
    __real_order_sort(order, queues, count);
    charge(&stages.sort, before);
}

void __wrap_prewalk_run(struct prewalk *prewalk, const struct sample_batch *batch)
{
    const struct cost before = cost_now();
    __real_prewalk_run(prewalk, batch);
    charge(&stages.unwind_ahead, before);
}

bool __wrap_prewalk_take(const struct prewalk *prewalk, size_t index, const struct process *process,
                         struct unwound_stack *stack)
{
    const bool is_taken = __real_prewalk_take(prewalk, index, process, stack);
    stages.unwound_ahead += is_taken;
    return is_taken;
}

void __wrap_payload_compress(struct payload *payload, byte_buffer *out)
{
    const uint64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    __real_payload_compress(payload, out);
    const uint64_t used_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    stages.compress_ns += used_ns;
    stages.main_compress_ns += system_thread_id() == getpid() ? used_ns : 0;
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

static void check(struct error *error)
{
    if (error)
        errx(1, "%s", error->message);
}

static uint64_t *words_of(struct queued *record)
{
    return (uint64_t *)(record + 1);
}

static struct perf_event_header header_of(const struct queued *record)
{
    return *(const struct perf_event_header *)(record + 1);
}

/* The pid, and then the tid. */
static uint32_t *task_of(struct queued *record)
{
    return (uint32_t *)(words_of(record) + (record->is_side_band ? 1 : 3));
}

static void keep_records(struct capture *capture, struct drain *drain, queue_vector *queues,
                         struct order *order)
{
    if (!drain_take(drain, queues))
        return;
    order_sort(order, queues->items, queues->count);
    vector_each(entry, &order->entries) {
        const uint32_t type = header_of(entry->record).type;
        if (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_COMM || type == PERF_RECORD_MMAP2)
            vector_push(type == PERF_RECORD_SAMPLE ? &capture->samples : &capture->side_band,
                        memory_copy(entry->record, sizeof *entry->record + entry->record->size));
    }
}

static void connect_event(const struct drain *drain, const struct perf_event_attr *attr, pid_t command,
                          const id_vector *cpus)
{
    for (size_t i = 0; i < cpus->count; i++) {
        const int fd =
            event_open_attr(attr, (struct event_target){.tid = command, .cpu = (int)cpus->items[i]});
        if (fd < 0 || !drain_connect(drain, fd, i, attr->task))
            err(1, "cannot open an event");
    }
}

static struct drain *open_events(struct capture *capture, pid_t command, uint64_t rate_hz)
{
    CLEANUP(id_vector_free) id_vector cpus = {0};
    cpu_set_t allowed = {0};
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (uint32_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &allowed))
            vector_push(&cpus, cpu);
    const struct perf_event_attr ring_attr = attr_for_rings();
    struct drain *drain;
    size_t ring_bytes = 8 * MIB;
    check(drain_open(&ring_attr, &cpus, &ring_bytes, &drain));
    check(drain_start(drain, STACK_BYTES, ring_bytes * 1000 / STACK_BYTES / rate_hz));

    struct perf_event_attr side_band = attr_for_side_band(true, true);
    capture->has_build_ids = perf_attr_flags(&side_band)->build_id;
    capture->attr = attr_for_samples(&side_band, STACKS_DWARF, STACK_BYTES);
    capture->attr.config = PERF_COUNT_SW_CPU_CLOCK;
    capture->attr.sample_period = NS_PER_S / rate_hz;
    capture->attr.enable_on_exec = true;
    connect_event(drain, &side_band, command, &cpus);
    connect_event(drain, &capture->attr, command, &cpus);
    return drain;
}

static struct capture capture_command(char **words, uint64_t rate_hz)
{
    const pid_t command = fork();
    if (command == 0) {
        raise(SIGSTOP);
        execvp(words[0], words);
        err(127, "%s", words[0]);
    }
    int status;
    if (command < 0 || waitpid(command, &status, WUNTRACED) != command)
        err(1, "cannot start the command");
    struct capture capture = {0};
    struct drain *drain = open_events(&capture, command, rate_hz);
    CLEANUP(queue_vector_free) queue_vector queues = {0};
    CLEANUP(order_free) struct order order = {0};
    kill(command, SIGCONT);
    while (waitpid(command, &status, WNOHANG) == 0) {
        poll(&(struct pollfd){.fd = drain_fd(drain), .events = POLLIN}, 1, 50);
        keep_records(&capture, drain, &queues, &order);
    }
    drain_stop(drain);
    keep_records(&capture, drain, &queues, &order);
    drain_close(drain);
    if (status || !capture.samples.count)
        errx(1, "the command failed, or gave no sample");
    return capture;
}

/* A made-up CPU. */
struct player {
    struct ring *samples, *side_band;
    struct id_map pids;     /* from the captured processes to their copies */
    struct id_map unplayed; /* by captured process: the index in side_band before which all has been played */
};

static void put_bytes(const struct ring *ring, uint64_t position, const void *bytes, size_t size)
{
    const size_t start = (size_t)(position % ring->size), first = MIN(size, ring->size - start);
    memcpy((uint8_t *)ring->data + start, bytes, first);
    memcpy((uint8_t *)ring->data, (const uint8_t *)bytes + first, size - first);
}

/* Writes the record as the kernel did, with the unfilled part of its stack, for another task and time. */
static void play(const struct ring *ring, const struct queued *captured, uint32_t pid, uint64_t time_ns)
{
    AUTO_FREE struct queued *record = memory_copy(captured, sizeof *captured + captured->size);
    uint64_t *words = words_of(record);
    const size_t count = record->size / WORD, whole_bytes = header_of(record).size;
    task_of(record)[0] = task_of(record)[1] = pid;
    words[record->is_side_band ? count - 2 : 4] = time_ns;
    if (!record->is_side_band)
        words[1] = EVENT_ID;
    const uint64_t head = ring->control->data_head;
    if (head + whole_bytes - ring->control->data_tail > ring->size)
        errx(1, "the command overflows a ring");
    put_bytes(ring, head, words, record->size - WORD);
    put_bytes(ring, head + whole_bytes - WORD, &words[count - 1], WORD);
    ring->control->data_head = head + whole_bytes;
}

static void play_sample(struct player *player, const struct capture *capture, struct queued *sample,
                        uint64_t time_ns, uint32_t *last_pid)
{
    const uint32_t captured_pid = task_of(sample)[0];
    const uint32_t pid = id_map_intern(&player->pids, captured_pid, *last_pid + 1);
    *last_pid = MAX(*last_pid, pid);
    uint32_t next = id_map_intern(&player->unplayed, captured_pid, 0);
    for (; next < capture->side_band.count && capture->side_band.items[next]->time_ns < sample->time_ns;
         next++)
        if (task_of(capture->side_band.items[next])[0] == captured_pid)
            play(player->side_band, capture->side_band.items[next], pid, time_ns - 1);
    id_map_put(&player->unplayed, captured_pid, next);
    play(player->samples, sample, pid, time_ns);
}

static void drain_and_feed(struct backlog *backlog, queue_vector *queues, struct feeder *feeder,
                           uint64_t now_ns)
{
    struct cost before = cost_now();
    backlog_fill(backlog, 0, now_ns);
    charge(&stages.drain, before);
    before = cost_now();
    /* The offset puts the present at time 0, so that no pass seems to have begun before the last taking. */
    if (!backlog_take(backlog, queues, clock_ns(CLOCK_MONOTONIC)))
        errx(1, "the backlog has nothing to take");
    feeder_feed(feeder, queues->items, queues->count);
    charge(&stages.feed, before);
}

/* The run starts late enough for any delay within backlog_take to be before it. */
#define START_NS (1000 * NS_PER_S)

static void play_all(const struct capture *capture, size_t cpu_count, struct feeder *feeder)
{
    AUTO_FREE struct ring *rings = memory_new(2 * cpu_count, sizeof *rings);
    AUTO_FREE struct player *players = memory_new(cpu_count, sizeof *players);
    for (size_t i = 0; i < 2 * cpu_count; i++)
        rings[i] = (struct ring){memory_new(1, sizeof *rings->control),
                                 memory_new(1, RING_BYTES),
                                 RING_BYTES,
                                 (uint32_t)(i % cpu_count),
                                 i >= cpu_count,
                                 STACK_BYTES};
    for (size_t cpu = 0; cpu < cpu_count; cpu++)
        players[cpu] = (struct player){&rings[cpu], &rings[cpu_count + cpu]};
    struct backlog *backlog = backlog_new(rings, 2 * cpu_count, cpu_count);
    CLEANUP(queue_vector_free) queue_vector queues = {0};
    const size_t each = howmany(capture->samples.count, cpu_count);
    uint32_t last_pid = FIRST_PID;
    for (size_t turn = 1; turn <= each; turn++) {
        for (size_t cpu = 0; cpu < cpu_count && cpu * each + turn <= capture->samples.count; cpu++)
            play_sample(&players[cpu], capture, capture->samples.items[cpu * each + turn - 1],
                        START_NS + turn * PERIOD_NS + cpu * (PERIOD_NS / cpu_count), &last_pid);
        if (turn % SAMPLES_PER_PASS == 0 || turn == each)
            drain_and_feed(backlog, &queues, feeder, START_NS + (turn + 1) * PERIOD_NS);
    }
    backlog_free(backlog);
    for (size_t i = 0; i < 2 * cpu_count; i++) {
        free(rings[i].control);
        free((void *)rings[i].data);
        id_map_free(i < cpu_count ? &players[i].pids : &players[i - cpu_count].unplayed);
    }
}

static void print_stages(const char *name, const struct pipeline_counts *counts)
{
    const double per_us = (double)counts->samples * (double)NS_PER_US;
    const uint64_t rest_ns =
        stages.feed.main_ns - stages.sort.main_ns - stages.unwind_ahead.main_ns - stages.main_compress_ns;
    printf("{\"name\": \"%s\", \"samples\": %llu, \"unwound_ahead\": %zu, \"drain_us\": %.3f, \"sort_us\": "
           "%.3f, "
           "\"unwind_ahead_us\": %.3f, \"in_turn_us\": %.3f, \"compress_us\": %.3f}\n",
           name, (unsigned long long)counts->samples, stages.unwound_ahead,
           (double)stages.drain.all_ns / per_us, (double)stages.sort.main_ns / per_us,
           (double)stages.unwind_ahead.all_ns / per_us, (double)rest_ns / per_us,
           (double)stages.compress_ns / per_us);
}

static void replay(const struct capture *capture, size_t cpu_count, bool is_spread)
{
    const struct recording_options options = {.host = &this_host,
                                              .session.output = is_spread ? "spread.prec" : "serial.prec",
                                              .ring_bytes = 1024 * MIB};
    struct recording recording;
    check(recording_open(&recording, &options));
    struct feeder feeder = {
        .pipeline = pipeline_new(&recording, STACKS_DWARF),
        .events[0].layout = {capture->attr.sample_type, PERIOD_NS,
                             (unsigned)__builtin_popcountll(capture->attr.sample_regs_user)},
        .event_count = 1,
        .chain_limit = PERF_MAX_STACK_DEPTH,
        .has_build_ids = capture->has_build_ids};
    feeder_add_counter(&feeder, EVENT_ID, (struct fed_counter){0});
    if (is_spread)
        pipeline_expect_cpus(feeder.pipeline, cpu_count);
    const struct run_record run = {.stacks = STACKS_DWARF,
                                   .stack_size = STACK_BYTES,
                                   .cpu_count = (uint32_t)cpu_count,
                                   .event_count = 1,
                                   .events[0] = {"cpu-clock", .period = PERIOD_NS, .flags = EVENT_USER,
                                                 UNIT_NANOSECONDS, MEASURE_CPU_TIME}};
    check(pipeline_begin_run(feeder.pipeline, &run, START_NS));
    stages = (struct stages){0};
    play_all(capture, cpu_count, &feeder);
    const struct cost before = cost_now();
    check(pipeline_flush(feeder.pipeline, &(struct run_status){0}, true));
    charge(&stages.feed, before);
    const struct pipeline_counts counts = *pipeline_counts(feeder.pipeline);
    pipeline_free(feeder.pipeline);
    feeder_free(&feeder);
    check(recording_close(&recording));
    print_stages(is_spread ? "spread" : "serial", &counts);
}

static void free_records(record_vector *records)
{
    vector_each(record, records)
        free(*record);
    vector_free(records);
}

int main(int argc, char **argv)
{
    const size_t cpu_count = argc > 3 ? strtoul(argv[1], NULL, 10) : 0;
    const uint64_t rate_hz = argc > 3 ? strtoul(argv[2], NULL, 10) : 0;
    if (!cpu_count || !rate_hz)
        errx(2, "usage: replay CPUS RATE_HZ COMMAND...");
    struct capture capture = capture_command(argv + 3, rate_hz);
    replay(&capture, cpu_count, false);
    replay(&capture, cpu_count, true);
    free_records(&capture.samples);
    free_records(&capture.side_band);
    return 0;
}
