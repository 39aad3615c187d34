/* Plays the script's program on a clock of its own, and writes the records that a kernel would. */
#include "base/buffer.h"
#include "base/clock.h"
#include "base/text.h"
#include "tests/pmu/kernel.h"

#include <err.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define TICK_NS NS_PER_MS
/* An interrupt takes this long, so no two samples are closer. */
#define INTERRUPT_NS 2500
#define PROGRAM_ADDRESS UINT64_C(0x55550000)
#define KERNEL_ADDRESS UINT64_C(0xffffffff81e00010)
/* No real process has such a number. */
#define FIRST_CHILD_PID 5000000

static struct playback {
    uint64_t now_ns; /* 0 before the start */
    uint64_t round, time, done_ns;
    size_t run;
    uint32_t pid, children;
    uint64_t user_samples;
} playback;

static void put(byte_buffer *record, uint64_t word)
{
    buffer_bytes(record, &word, sizeof word);
}

static void put_pair(byte_buffer *record, uint32_t first, uint32_t second)
{
    buffer_bytes(record, (uint32_t[]){first, second}, 2 * sizeof first);
}

static void put_text(byte_buffer *record, const char *text)
{
    buffer_bytes(record, text, strlen(text));
    buffer_bytes(record, &(uint64_t){0}, sizeof(uint64_t) - record->count % sizeof(uint64_t));
}

static void copy_in(const struct made_up_event *owner, uint64_t position, const void *bytes, size_t size)
{
    uint8_t *data = (uint8_t *)owner->ring + getpagesize();
    const size_t start = (size_t)(position % owner->ring_bytes), first = MIN(size, owner->ring_bytes - start);
    memcpy(data + start, bytes, first);
    memcpy(data, (const uint8_t *)bytes + first, size - first);
}

/* Frees the body. */
static void emit(const struct made_up_event *event, uint32_t type, uint16_t misc, byte_buffer *body)
{
    const struct made_up_event *owner = event->output;
    if (type != PERF_RECORD_SAMPLE) {
        put_pair(body, playback.pid, playback.pid);
        put(body, playback.now_ns);
        if (event->attr.sample_type & PERF_SAMPLE_STREAM_ID)
            put(body, event->id);
        put(body, event->id);
    }
    const struct perf_event_header header = {type, misc, (uint16_t)(sizeof header + body->count)};
    const uint64_t head = owner->ring->data_head;
    if (head + header.size - __atomic_load_n(&owner->ring->data_tail, __ATOMIC_ACQUIRE) > owner->ring_bytes)
        errx(2, "the script overflows a ring");
    copy_in(owner, head, &header, sizeof header);
    copy_in(owner, head + sizeof header, body->items, body->count);
    __atomic_store_n(&owner->ring->data_head, head + header.size, __ATOMIC_RELEASE);
    buffer_free(body);
}

static void emit_side_band(uint32_t type, uint16_t misc, byte_buffer *body)
{
    vector_each(event, &kernel.events)
        if ((*event)->attr.task && (*event)->output &&
            (uint64_t)(*event)->cpu == script.runs.items[playback.run].cpu) {
            emit(*event, type, misc, body);
            return;
        }
    buffer_free(body);
}

static void emit_task(uint32_t type)
{
    byte_buffer body = {0};
    put_pair(&body, playback.pid, (uint32_t)kernel.command);
    put_pair(&body, playback.pid, (uint32_t)kernel.command);
    put(&body, playback.now_ns);
    emit_side_band(type, 0, &body);
}

static void emit_exec(void)
{
    byte_buffer name = {0}, mapping = {0};
    put_pair(&name, playback.pid, playback.pid);
    put_text(&name, text_basename(script.path));
    emit_side_band(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, &name);

    struct stat file;
    if (stat(script.path, &file) != 0)
        err(2, "%s", script.path);
    put_pair(&mapping, playback.pid, playback.pid);
    put(&mapping, PROGRAM_ADDRESS);
    put(&mapping, (uint64_t)file.st_size);
    put(&mapping, 0);
    put_pair(&mapping, major(file.st_dev), minor(file.st_dev));
    put(&mapping, file.st_ino);
    put(&mapping, 0);
    put_pair(&mapping, PROT_READ | PROT_EXEC, MAP_PRIVATE);
    put_text(&mapping, script.path);
    emit_side_band(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &mapping);
}

static void emit_throttling(struct made_up_event *event, bool is_throttled)
{
    byte_buffer body = {0};
    put(&body, playback.now_ns);
    put(&body, event->id);
    put(&body, event->id);
    emit(event, is_throttled ? PERF_RECORD_THROTTLE : PERF_RECORD_UNTHROTTLE, 0, &body);
    event->is_throttled = is_throttled;
}

static void emit_sample(const struct made_up_event *event, const struct stream *stream, uint64_t period)
{
    const uint64_t type = event->attr.sample_type;
    const struct scripted_run *run = &script.runs.items[playback.run];
    const uint64_t address = PROGRAM_ADDRESS + run->at;
    const bool skids = event->is_hardware && script.skid && ++playback.user_samples % script.skid == 0;
    byte_buffer body = {0};
    put(&body, event->id);
    put(&body, skids ? KERNEL_ADDRESS : address);
    put_pair(&body, playback.pid, playback.pid);
    put(&body, stream->overflow_ns);
    if (type & PERF_SAMPLE_ADDR)
        put(&body, run->data ? PROGRAM_ADDRESS + run->data : 0);
    if (type & PERF_SAMPLE_STREAM_ID)
        put(&body, stream->id);
    if (type & PERF_SAMPLE_PERIOD)
        put(&body, period);
    if (type & PERF_SAMPLE_CALLCHAIN && skids && script.bare_skid) {
        put(&body, 0);
    } else if (type & PERF_SAMPLE_CALLCHAIN) {
        put(&body, 2);
        put(&body, (uint64_t)PERF_CONTEXT_USER);
        put(&body, address);
    }
    if (type & PERF_SAMPLE_REGS_USER)
        put(&body, PERF_SAMPLE_REGS_ABI_NONE);
    if (type & PERF_SAMPLE_STACK_USER)
        put(&body, 0);
    if (type & PERF_SAMPLE_WEIGHT)
        put(&body, run->latency);
    if (type & PERF_SAMPLE_DATA_SRC)
        put(&body, run->source);
    emit(event, PERF_RECORD_SAMPLE, skids ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER, &body);
}

static struct stream new_stream(uint64_t period)
{
    return (struct stream){++kernel.last_id, period, period, (double)period, 0};
}

/* In frequency mode, each overflow moves the period an eighth of the way to the one that would have given the
 * frequency since the last. The counter has been loaded by then, so the change shows one sample later. */
static void overflow(struct made_up_event *event, struct stream *stream, uint64_t time_ns)
{
    const uint64_t ended = stream->loaded, since_ns = time_ns - stream->overflow_ns + INTERRUPT_NS;
    const bool is_first = !stream->overflow_ns;
    stream->overflow_ns = time_ns;
    stream->loaded = stream->period;
    stream->left = (double)stream->loaded;
    emit_sample(event, stream, script.next_period ? stream->loaded : ended);
    if (event->attr.freq && event->is_hardware && !is_first) {
        const double ideal = (double)ended * 1e9 / (double)since_ns / (double)event->attr.sample_freq;
        stream->period = (uint64_t)MAX(1, (double)stream->period + (ideal - (double)stream->period) / 8);
    }
    if (++event->samples_in_tick > kernel_rate_limit() * TICK_NS / NS_PER_S)
        emit_throttling(event, true);
}

static void count(struct made_up_event *event, const struct scripted_run *run, uint64_t length_ns)
{
    event->running_ns += length_ns;
    if (event->tick != playback.now_ns / TICK_NS) {
        event->tick = playback.now_ns / TICK_NS;
        event->samples_in_tick = 0;
        if (event->is_throttled)
            emit_throttling(event, false);
    }
    const bool is_clock = !event->is_hardware && event->attr.config <= PERF_COUNT_SW_TASK_CLOCK;
    const bool counts =
        event->is_hardware && event->kind < PLAYED_EVENTS && !(run->guest && event->attr.exclude_guest);
    const double per_ns = counts ? (double)run->per_us[event->kind] / 1000 : is_clock;
    const double all = per_ns * (double)length_ns;
    event->count += all;
    struct stream *stream = &event->streams[run->child != 0];
    double used = 0;
    while (event->attr.sample_period && !event->is_throttled && stream->left <= all - used) {
        used += stream->left;
        overflow(event, stream, playback.now_ns + (uint64_t)(used / per_ns));
    }
    if (!event->is_throttled)
        stream->left -= all - used;
}

static bool is_on_cpu(const struct made_up_event *event, uint64_t cpu)
{
    return event->pid == kernel.command && event->is_enabled &&
           (event->cpu < 0 || (uint64_t)event->cpu == cpu) &&
           (!event->core_type || event->core_type == kernel_core_type(cpu));
}

/* When the counters are too few, the events take turns, and the first in line changes at each tick. */
static void count_all(const struct scripted_run *run, uint64_t length_ns)
{
    uint64_t competing = 0, place = playback.now_ns / TICK_NS;
    vector_each(event, &kernel.events)
        competing += (*event)->is_hardware && is_on_cpu(*event, run->cpu);
    vector_each(event, &kernel.events) {
        if ((*event)->pid == kernel.command && (*event)->is_enabled)
            (*event)->enabled_ns += length_ns;
        if (is_on_cpu(*event, run->cpu) &&
            (!(*event)->is_hardware || place++ % MAX(competing, 1) < script.counters))
            count(*event, run, length_ns);
    }
    kernel.guest_ns += run->guest ? length_ns : 0;
}

static void start(void)
{
    /* It starts on a tick, so that every playing is the same. */
    playback = (struct playback){.now_ns = roundup(clock_ns(CLOCK_MONOTONIC), TICK_NS),
                                 .pid = (uint32_t)kernel.command};
    vector_each(each, &kernel.events) {
        struct made_up_event *event = *each;
        const uint64_t asked = event->attr.sample_period;
        event->is_enabled |= event->attr.enable_on_exec;
        event->streams[0] = new_stream(!event->attr.freq ? asked : event->is_hardware ? 1 : NS_PER_S / asked);
    }
    emit_exec();
}

/* A child starts a whole period away from its first sample. */
static void fork_child(void)
{
    playback.pid = FIRST_CHILD_PID + playback.children++;
    vector_each(event, &kernel.events)
        (*event)->streams[1] = new_stream((*event)->streams[0].period);
    emit_task(PERF_RECORD_FORK);
}

/* Returns false after the last run of the last round. */
static bool end_run(const struct scripted_run *run)
{
    if (run->child)
        emit_task(PERF_RECORD_EXIT);
    playback.pid = (uint32_t)kernel.command;
    playback.done_ns = 0;
    if (++playback.time < run->times)
        return true;
    playback.time = 0;
    playback.run = (playback.run + 1) % script.runs.count;
    return playback.run || ++playback.round < script.rounds;
}

bool playback_step(void)
{
    if (!playback.now_ns)
        start();
    const uint64_t end_ns = playback.now_ns + TICK_NS;
    while (playback.now_ns < end_ns) {
        const struct scripted_run *run = &script.runs.items[playback.run];
        if (run->child && !playback.done_ns)
            fork_child();
        const uint64_t length_ns = MIN(run->us * NS_PER_US - playback.done_ns, end_ns - playback.now_ns);
        count_all(run, length_ns);
        playback.now_ns += length_ns;
        playback.done_ns += length_ns;
        if (playback.done_ns == run->us * NS_PER_US && !end_run(run)) {
            emit_task(PERF_RECORD_EXIT);
            playback.now_ns = 0;
            return false;
        }
    }
    return true;
}
