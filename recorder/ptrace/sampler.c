#include "recorder/ptrace/sampler.h"

#include "base/clock.h"
#include "recorder/host/procfs.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

/* Where there are many threads, those that have slept for long are looked at in turns. */
#define SLEEPERS_PER_TICK 32
#define LONG_SLEEP_NS (100 * NS_PER_MS)
/* For how many periods time is carried past a thread that is just waking, and past any doubtful place. */
#define WAKING_CARRIED_PERIODS 4
#define MOST_CARRIED_PERIODS 50
/* The stops themselves count as system time: up to about this part of the user time. */
#define STOPS_SHARE_DIVISOR 25
#define MOST_FRAME_BYTES (64 * MIB)

void sampler_init(struct ptrace_sampler *sampler, const struct ptrace_options *options, struct feed *feed)
{
    *sampler = (struct ptrace_sampler){.options = *options, .feed = feed};
    if (options->stacks == STACKS_DWARF && HAS_DWARF_WALKER)
        sampler->stack = memory_new(options->stack_size, 1);
}

void sampler_free(struct ptrace_sampler *sampler)
{
    memory_release(&sampler->stack);
}

void sampler_start(struct tracees *tracees)
{
    vector_each(tracee, &tracees->all) {
        struct procfs_stat status;
        (*tracee)->charged_ns = tracee_read_times(*tracee).cpu_ns;
        (*tracee)->calls_ns = tracee_read_status(*tracee, &status) ? status.system_ns : 0;
    }
}

static void update_status(struct ptrace_sampler *sampler, struct tracee *tracee,
                          const struct procfs_stat *status)
{
    tracee->process->maps.may_be_stale |= status->faults != tracee->status.faults;
    if (strcmp(status->name, tracee->status.name) != 0)
        feed_rename(sampler->feed, tracee->task, status->name);
    tracee->status = *status;
}

static bool interrupt_if_running(struct ptrace_sampler *sampler, struct tracee *tracee, uint64_t now_ns)
{
    const uint64_t turns = tracee_read_times(tracee).turns;
    struct procfs_stat status;
    if ((turns && turns == tracee->resting_turns) || !tracee_read_status(tracee, &status))
        return false;
    tracee->asleep_since_ns = status.state == 'R' ? 0 : now_ns;
    if (status.state == 'R') {
        tracee->turns_at_interrupt = turns;
        tracee->is_interrupted = ptrace(PTRACE_INTERRUPT, tracee->task.tid, NULL, NULL) == 0;
    } else {
        tracee->resting_turns = turns;
    }
    update_status(sampler, tracee, &status);
    return tracee->is_interrupted;
}

size_t sampler_tick(struct ptrace_sampler *sampler, struct tracees *tracees)
{
    const uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
    const size_t stride = 1 + tracees->all.count / SLEEPERS_PER_TICK;
    size_t interrupted = 0;
    sampler->ticks++;
    for (size_t i = 0; i < tracees->all.count; i++) {
        struct tracee *tracee = tracees->all.items[i];
        const bool sleeps_long = tracee->asleep_since_ns && now_ns - tracee->asleep_since_ns > LONG_SLEEP_NS;
        if (!tracee->is_interrupted && !tracee->is_ours && tracee->repair.stage == REPAIR_NONE &&
            (!sleeps_long || (sampler->ticks + i) % stride == 0))
            interrupted += interrupt_if_running(sampler, tracee, now_ns);
    }
    return interrupted;
}

uint64_t sampler_slept_ns(const struct tracee *tracee)
{
    return tracee->asleep_since_ns && tracee_read_times(tracee).turns == tracee->resting_turns + 1
               ? clock_ns(CLOCK_MONOTONIC) - tracee->asleep_since_ns
               : 0;
}

static bool has_slept_lately(struct tracee *tracee)
{
    const uint64_t before = tracee->sleeps;
    tracee->sleeps =
        procfs_status_number(&this_host, tracee->task.tid, "voluntary_ctxt_switches:", 0) - tracee->stops;
    return (int64_t)(tracee->sleeps - before) > 0;
}

/* Whether the thread is here for a reason other than that its time goes here. One that waits for a CPU does
 * so mostly at the end of a call, where sleepers wake and the scheduler likes to switch. There it is believed
 * only while the kernel's own count of its system time leaves room. */
static bool is_misleading(struct tracee *tracee, const struct cpu_state *state, struct thread_times times,
                          uint64_t period_ns)
{
    if (state->will_restart || (state->after_call && state->call.result == -EINTR))
        return true;
    if (!state->after_call || times.turns == tracee->turns_at_interrupt)
        return false;
    const uint64_t weight = times.cpu_ns - tracee->charged_ns;
    return tracee->calls_ns + weight + tracee->status.user_ns / STOPS_SHARE_DIVISOR >
               tracee->status.system_ns ||
           (weight / WAKING_CARRIED_PERIODS < period_ns && has_slept_lately(tracee));
}

static size_t read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's */
    const struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)address, size};
    const ssize_t count = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

/* The caller's frame pointer, then the return address. */
static bool read_record(const struct ptrace_sampler *sampler, uint64_t address, uint64_t record[2])
{
    const struct raw_sample *sample = &sampler->sample;
    const size_t word = sampler->state.is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    const uint64_t offset = address - sampler->state.stack_pointer;
    uint8_t bytes[2 * sizeof(uint64_t)];
    if (sampler->stack && offset + 2 * word <= sample->stack_size)
        memcpy(bytes, sampler->stack + offset, 2 * word);
    else if (read_memory(sample->task.tid, address, bytes, 2 * word) != 2 * word)
        return false;
    record[0] = record[1] = 0;
    memcpy(&record[0], bytes, word);
    memcpy(&record[1], bytes + word, word);
    return true;
}

/* What the kernel does for perf_event_open. */
static void follow_frame_pointers(struct ptrace_sampler *sampler)
{
    size_t count = 0;
    sampler->chain[count++] = (uint64_t)PERF_CONTEXT_USER;
    sampler->chain[count++] = sampler->state.ip;
    uint64_t floor = sampler->state.stack_pointer, record[2] = {sampler->state.frame_pointer};
    while (count < COUNT_OF(sampler->chain) && record[0] >= floor && record[0] - floor < MOST_FRAME_BYTES) {
        floor = record[0] + 1;
        if (!read_record(sampler, record[0], record))
            break;
        sampler->chain[count++] = record[1];
    }
    sampler->sample.chain = sampler->chain;
    sampler->sample.chain_count = count;
    sampler->sample.chain_limit = CHAIN_MOST_ADDRESSES;
}

static void capture_stack(struct ptrace_sampler *sampler)
{
    struct raw_sample *sample = &sampler->sample;
    const struct cpu_state *state = &sampler->state;
    sample->register_abi = state->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
    if (sampler->stack && !state->is_32_bit) {
        sample->registers = state->sampled;
        sample->stack = sampler->stack;
        sample->stack_requested = sampler->options.stack_size;
        sample->stack_size =
            read_memory(sample->task.tid, state->stack_pointer, sampler->stack, sample->stack_requested);
    }
    follow_frame_pointers(sampler);
}

bool sampler_capture(struct ptrace_sampler *sampler, struct tracee *tracee, const struct cpu_state *state)
{
    const struct thread_times times = tracee_read_times(tracee);
    const uint64_t period_ns = sampler->options.period_ns;
    const uint64_t weight = times.cpu_ns > tracee->charged_ns ? times.cpu_ns - tracee->charged_ns : 0;
    tracee->resting_turns = times.turns;
    /* What is not charged here is carried to the thread's next sample. */
    if (weight <= period_ns / 2 ||
        (is_misleading(tracee, state, times, period_ns) && weight / MOST_CARRIED_PERIODS < period_ns))
        return false;
    tracee->charged_ns = times.cpu_ns;
    tracee->calls_ns += state->after_call ? weight : 0;
    if (!target_has_cpu(sampler->options.target, tracee->status.cpu))
        return false;

    sampler->state = *state;
    sampler->sample = (struct raw_sample){.time_ns = clock_ns(CLOCK_MONOTONIC),
                                          .task = tracee->task,
                                          .cpu = tracee->status.cpu,
                                          .weight = weight,
                                          .ip = state->ip};
    maps_check(&tracee->process->maps, (pid_t)tracee->task.tid, state->ip, sampler->feed);
    if (sampler->options.stacks != STACKS_NONE)
        capture_stack(sampler);
    return true;
}

void sampler_submit(struct ptrace_sampler *sampler, struct tracee *tracee)
{
    maps_refresh(&tracee->process->maps, (pid_t)tracee->task.tid, sampler->sample.ip, sampler->feed);
    feed_sample(sampler->feed, &sampler->sample);
}
