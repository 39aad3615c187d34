#include "recorder/wall/reading.h"

#include "base/clock.h"
#include "base/text.h"
#include "recorder/host/procfs.h"

#include <inttypes.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Where a stack's top was not found, as in Go, it is not sought again for this long. */
#define SEEK_INTERVAL_NS (100 * NS_PER_MS)
/* An unwinder may look a little beyond the outermost frame. */
#define TOP_MARGIN_BYTES 64

void thread_reader_init(struct thread_reader *reader, const struct host *host, size_t unknown_stack_bytes)
{
    *reader = (struct thread_reader){.unknown_stack_bytes = unknown_stack_bytes,
                                     .buffer = memory_new(READING_MOST_STACK_BYTES, 1)};
    thread_files_init(&reader->files, host);
}

void thread_reader_free(struct thread_reader *reader)
{
    thread_files_free(&reader->files);
    memory_release(&reader->buffer);
}

static bool is_near_above(uint64_t top, uint64_t sp)
{
    return top > sp && top - sp <= READING_MOST_STACK_BYTES - TOP_MARGIN_BYTES;
}

/* The kernel knows where a process's first stack starts. For any other thread it knows the list of robust
 * mutexes, whose head glibc keeps in the thread's descriptor, at the top of its stack. 0 if neither is near.
 */
static uint64_t seek_stack_top(const struct host *host, struct task_id task, uint64_t sp)
{
    struct procfs_stat status;
    if (task.tid == task.pid && procfs_thread_stat(host, task.pid, task.tid, &status) &&
        is_near_above(status.stack_start, sp))
        return status.stack_start;
    uintptr_t head = 0;
    size_t size;
    syscall(SYS_get_robust_list, (pid_t)task.tid, &head, &size);
    return is_near_above(head, sp) ? head : 0;
}

static size_t stack_bytes_to_copy(struct thread_reader *reader, struct task_id task, uint64_t sp,
                                  uint64_t now_ns)
{
    struct open_thread *thread = thread_files_slot(&reader->files, task.tid);
    if (!is_near_above(thread->stack_top, sp) &&
        (thread->stack_top || now_ns - thread->stack_sought_ns > SEEK_INTERVAL_NS)) {
        thread->stack_top = seek_stack_top(reader->files.host, task, sp);
        thread->stack_sought_ns = now_ns;
    }
    return thread->stack_top ? (size_t)(thread->stack_top - sp) + TOP_MARGIN_BYTES
                             : reader->unknown_stack_bytes;
}

static struct reading *read_with_stack(struct thread_reader *reader, struct task_id task,
                                       const struct blocked_call *call, uint64_t began_ns)
{
    const size_t requested = stack_bytes_to_copy(reader, task, call->sp, began_ns);
    const size_t size = thread_read_memory(task.tid, call->sp, reader->buffer, requested);
    struct reading *reading = memory_resize(NULL, 1, sizeof *reading + size);
    *reading = (struct reading){.began_ns = began_ns,
                                .awaited = awaited_read(reader->files.host, task, call),
                                .call = *call,
                                .stack_size = size,
                                .stack_requested = requested};
    memcpy(reading->stack, reader->buffer, size);
    reading->has_script = interpreters_read_blocked(reader->interpreters, task, &reading->script);
    return reading;
}

/* What anybody may see of a thread. A kernel thread's wait is named by the function that it sleeps in. */
static enum thread_finding read_state(const struct host *host, struct task_id task, struct reading *reading)
{
    struct procfs_stat status;
    if (!procfs_thread_stat(host, task.pid, task.tid, &status) || status.state == 'Z' || status.state == 'X')
        return FOUND_GONE;
    if (status.state == 'R')
        return FOUND_RUNNABLE;
    reading->awaited = awaited_by_state(status.state);
    if (status.is_kernel) {
        reading->is_forbidden = false;
        reading->awaited.may_be_idle = status.state != 'D';
        free(reading->awaited.name);
        reading->awaited.name = host_read_text(host, "/proc/%" PRIu32 "/wchan", task.tid);
    }
    return FOUND_BLOCKED;
}

enum thread_finding reading_take(struct thread_reader *reader, struct task_id task, struct reading **reading)
{
    const uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
    struct blocked_call call = {0};
    enum thread_finding finding = thread_files_call(&reader->files, task, &call);
    if (finding == FOUND_RUNNABLE || finding == FOUND_GONE)
        return finding;
    const bool is_32_bit = UINTPTR_MAX > UINT32_MAX && call.pc && MAX(call.sp, call.pc) <= UINT32_MAX;
    if (call.pc && !is_32_bit) {
        *reading = read_with_stack(reader, task, &call, began_ns);
        return FOUND_BLOCKED;
    }
    struct reading rough = {.began_ns = began_ns,
                            .is_forbidden = finding == FOUND_FORBIDDEN,
                            .is_32_bit = is_32_bit,
                            .call = call};
    finding = read_state(reader->files.host, task, &rough);
    if (finding == FOUND_BLOCKED)
        *reading = memory_copy(&rough, sizeof rough);
    return finding;
}

void reading_free(struct reading *reading)
{
    if (!reading)
        return;
    free(reading->awaited.name);
    vector_free(&reading->script);
    free(reading);
}
