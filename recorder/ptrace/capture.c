#include "recorder/ptrace/capture.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/host/perf_abi.h"
#include "recorder/interpreters/interpreters.h"
#include "recorder/ptrace/member.h"
#include "recorder/ptrace/standstill.h"

#include <errno.h>
#include <inttypes.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_FRAME_BYTES (64 * MIB)

void capture_init(struct capture *capture, struct family *family)
{
    *capture = (struct capture){.family = family};
    if (family->options.stacks == STACKS_DWARF && HAS_DWARF_WALKER)
        capture->stack = memory_new(family->options.stack_size, 1);
}

void capture_free(struct capture *capture)
{
    memory_release(&capture->stack);
}

static size_t read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's */
    const struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)address, size};
    const ssize_t count = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
    return count > 0 ? (size_t)count : 0;
}

/* Reads a frame record: the caller's frame pointer, then the return address. */
static bool read_record(const struct capture *capture, uint64_t address, uint64_t record[2])
{
    const struct raw_sample *sample = &capture->sample;
    const size_t word = capture->state.is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
    const uint64_t offset = address - capture->state.stack_pointer;
    uint8_t bytes[2 * sizeof(uint64_t)];
    if (capture->stack && offset + 2 * word <= sample->stack_size)
        memcpy(bytes, capture->stack + offset, 2 * word);
    else if (read_memory(sample->task.tid, address, bytes, 2 * word) != 2 * word)
        return false;
    record[0] = record[1] = 0;
    memcpy(&record[0], bytes, word);
    memcpy(&record[1], bytes + word, word);
    return true;
}

/* Builds the chain that the kernel would give with a sample of perf_event_open. */
static void follow_frame_pointers(struct capture *capture)
{
    size_t count = 0;
    capture->chain[count++] = (uint64_t)PERF_CONTEXT_USER;
    capture->chain[count++] = capture->state.ip;
    uint64_t floor = capture->state.stack_pointer, record[2] = {capture->state.frame_pointer};
    while (count < COUNT_OF(capture->chain) && record[0] >= floor && record[0] - floor < MOST_FRAME_BYTES) {
        floor = record[0] + 1;
        if (!read_record(capture, record[0], record))
            break;
        capture->chain[count++] = record[1];
    }
    capture->sample.chain = capture->chain;
    capture->sample.chain_count = count;
    capture->sample.chain_limit = CHAIN_MOST_ADDRESSES;
}

static void copy_stack(struct capture *capture)
{
    struct raw_sample *sample = &capture->sample;
    const struct cpu_state *state = &capture->state;
    sample->register_abi = state->is_32_bit ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
    if (capture->stack && !state->is_32_bit) {
        sample->registers = state->sampled;
        sample->stack = capture->stack;
        sample->stack_requested = capture->family->options.stack_size;
        sample->stack_size =
            read_memory(sample->task.tid, state->stack_pointer, capture->stack, sample->stack_requested);
    }
    follow_frame_pointers(capture);
}

static void explain_refusal(struct family *family, struct member *member)
{
    if (member->was_refused)
        return;
    member->was_refused = true;
    const bool is_traced = procfs_status_number(&this_host, member->task.tid, "TracerPid:", 0);
    AUTO_FREE char *note =
        text_format(family->options.visitor
                        ? "No burst could be taken of %s: %s."
                        : "The time of %s is under [not sampled] where ptrace-clock could not stop it: %s.",
                    member->status.name,
                    is_traced ? "another program traces it, and there can be only one tracer"
                              : "it is setuid or hides its memory. Record it with sudo prec");
    feed_note(family->feed, note);
}

static void explain_harm(struct family *family, const struct member *member, const struct system_call *call)
{
    AUTO_FREE char *note = text_format(
        "%s stopped thread %" PRIu32 " (%s) as it entered system call %ld, which may have ended "
        "early for that reason: it returned %ld. Unless the program retries such a call, check its results.",
        family->options.visitor ? "A burst" : "ptrace-clock", member->task.tid, member->status.name,
        call->number, call->result);
    feed_warning(family->feed, note);
}

/* Returns the signal that the thread stopped to take, which is 0 at a stop of our making; -1 if it was
 * killed. The stop is only looked at, because taking it would lose that signal if we were killed before
 * detaching. */
static int await_stop(pid_t tid)
{
    siginfo_t info = {0};
    if (TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)tid, &info, WEXITED | WSTOPPED | WNOWAIT | __WALL)) != 0 ||
        info.si_code != CLD_TRAPPED)
        return -1;
    return info.si_status >> 8 ? 0 : info.si_status;
}

/* While the thread is stopped. False if its code cannot be named just now. */
static bool copy_sample(struct capture *capture, struct member *member)
{
    struct family_process *process = member->process;
    capture->sample = (struct raw_sample){
        .time_ns = clock_ns(CLOCK_MONOTONIC), .task = member->task, .ip = capture->state.ip};
    struct ptrace_visitor *visitor = capture->family->options.visitor;
    const pid_t tid = (pid_t)member->task.tid;
    pthread_mutex_lock(&process->lock);
    const bool is_mapped = visitor
                               ? maps_read(&process->maps, tid, capture->family->feed)
                               : maps_check(&process->maps, tid, capture->state.ip, capture->family->feed);
    pthread_mutex_unlock(&process->lock);
    if (is_mapped && capture->family->options.stacks != STACKS_NONE)
        copy_stack(capture);
    interpreters_capture(capture->family->interpreters, member->task, capture->sample.time_ns);
    if (is_mapped && visitor)
        visitor->visit(visitor, member->task);
    return is_mapped;
}

static void submit_sample(struct capture *capture, struct member *member)
{
    struct family_process *process = member->process;
    struct ptrace_visitor *visitor = capture->family->options.visitor;
    if (visitor) {
        capture->sample.cpu = member->status.cpu;
        capture->sample.data.stack_pointer = capture->state.stack_pointer;
        visitor->follow(visitor, &capture->sample, member_charge_visit(member), capture->family->feed);
        return;
    }
    if (capture->family->options.stacks != STACKS_NONE) {
        pthread_mutex_lock(&process->lock);
        maps_refresh(&process->maps, (pid_t)member->task.tid, capture->sample.ip, capture->family->feed);
        pthread_mutex_unlock(&process->lock);
    }
    member_charge_sample(capture->family, member, &capture->sample);
}

static enum capture_result sample_attached(struct capture *capture, struct member *member,
                                           struct standstill_watch *watch)
{
    const pid_t tid = (pid_t)member->task.tid;
    /* Nothing may come between this last look and the interrupt. */
    if (!standstill_confirm(watch) || ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) != 0)
        return CAPTURE_ABANDONED;
    const int signal = await_stop(tid);
    if (signal < 0 || !cpu_read(tid, &capture->state))
        return CAPTURE_ABANDONED;
    const bool has_sample = copy_sample(capture, member);
    if (ptrace(PTRACE_DETACH, tid, NULL, (long)signal) != 0)
        return CAPTURE_ABANDONED;

    if (has_sample)
        submit_sample(capture, member);
    else
        member_charge_unsampled(capture->family, member);
    const struct system_call *call = &capture->state.call;
    if (system_call_may_be_cut(call) && !member->was_cut) {
        member->was_cut = true;
        explain_harm(capture->family, member, call);
        member->is_spared = call->presence == CALL_CERTAIN;
    }
    return call->presence == CALL_CERTAIN ? CAPTURE_IN_CALL : CAPTURE_DONE;
}

static struct standstill_look look_at_thread(int schedstat_fd)
{
    const uint64_t start_ns = clock_ns(CLOCK_MONOTONIC), turns = scheduler_read_times(schedstat_fd).turns;
    return (struct standstill_look){turns, clock_ns(CLOCK_MONOTONIC) - start_ns};
}

static uint64_t read_signal_set(const char *status, const char *key)
{
    const char *field = procfs_status_field(status, key);
    return field ? strtoull(field, NULL, 16) : 0;
}

/* The signals that are known to be coming for this thread, as a set. We share the job's, which go to first
 * threads. A child's exit is too unlikely to matter in a brief stop, but a visit is long. */
static uint64_t expected_signals(const struct family *family, struct task_id task)
{
    AUTO_FREE char *children =
        family->options.visitor
            ? host_read_text(&this_host, "/proc/%" PRIu32 "/task/%" PRIu32 "/children", task.pid, task.tid)
            : NULL;
    return (task.tid == task.pid ? signals_recent() : 0) |
           (children && *children ? UINT64_C(1) << (SIGCHLD - 1) : 0);
}

/* The kernel discards a signal that a process ignores, unless the thread that it is meant for has a tracer.
 * It then wakes another thread for that signal, which can end that thread's system call. So a thread is left
 * alone while such signals are coming. */
static bool would_expose_others(struct family *family, struct member *member)
{
    const uint64_t expected = expected_signals(family, member->task);
    if (!expected)
        return false;
    AUTO_FREE char *status = host_read_text(&this_host, "/proc/%" PRIu32 "/status", member->task.tid);
    const uint64_t kept = read_signal_set(status, "SigCgt:") | read_signal_set(status, "SigBlk:");
    const char *threads = procfs_status_field(status, "Threads:");
    if (!(expected & ~kept) || (threads && strtoul(threads, NULL, 10) == 1))
        return false;
    if (!member->was_left_alone) {
        AUTO_FREE char *note = text_format(
            family->options.visitor
                ? "No burst was taken of a thread of %s while it had children, or was being sent signals "
                  "that it ignores, since such a signal during a pause could interrupt its other threads."
                : "The first thread of %s was not stopped while the job was being sent signals that it "
                  "ignores, since that could interrupt its other threads. That time is under [not sampled].",
            member->status.name);
        feed_note(family->feed, note);
    }
    member->was_left_alone = true;
    return true;
}

enum capture_result capture_take(struct capture *capture, struct member *member, int schedstat_fd,
                                 uint64_t turns)
{
    enum capture_result result = CAPTURE_DONE;
    if (would_expose_others(capture->family, member)) {
        member_charge_unsampled(capture->family, member);
        return result;
    }
    struct ptrace_visitor *visitor = capture->family->options.visitor;
    if (visitor && !visitor->claim(visitor, member_uncharged(member).user_ns))
        return result;
    signals_defer_suspension();
    struct standstill_watch watch = {.look = look_at_thread, .schedstat_fd = schedstat_fd, .turns = turns};
    /* This look spares nearly all threads that have run again from being attached to while they run. */
    if (standstill_confirm(&watch)) {
        if (ptrace(PTRACE_SEIZE, member->task.tid, NULL, NULL) == 0)
            result = sample_attached(capture, member, &watch);
        else if (errno == EPERM && member_read_status(capture->family, member))
            explain_refusal(capture->family, member);
    }
    signals_allow_suspension();
    if (visitor)
        visitor->release(visitor);
    return result;
}
