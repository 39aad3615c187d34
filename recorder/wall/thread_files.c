#include "recorder/wall/thread_files.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

#define MOST_SLOTS 1024
/* Each slot holds two descriptors, so the slots use at most a quarter of what the process may open. */
#define DESCRIPTORS_PER_SLOT 8
#define MOST_TEXT_BYTES 256

static const struct open_thread empty_slot = {.call_fd = -1, .totals_fd = -1};

void thread_files_init(struct thread_files *files, const struct host *host)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    *files = (struct thread_files){.host = host};
    while (files->slots.count <= MIN(limit.rlim_cur / DESCRIPTORS_PER_SLOT, MOST_SLOTS - 1))
        vector_push(&files->slots, empty_slot);
}

static void clear_slot(struct open_thread *slot)
{
    descriptor_release(&slot->call_fd);
    descriptor_release(&slot->totals_fd);
    *slot = empty_slot;
}

void thread_files_free(struct thread_files *files)
{
    vector_each(slot, &files->slots)
        clear_slot(slot);
    vector_free(&files->slots);
}

struct open_thread *thread_files_slot(struct thread_files *files, uint32_t tid)
{
    struct open_thread *slot = &files->slots.items[tid % files->slots.count];
    if (slot->tid != tid)
        clear_slot(slot);
    slot->tid = tid;
    return slot;
}

/* A descriptor that was kept open may belong to an earlier thread with this id, so a failed read is tried
 * once more with a new one. False with errno. */
static bool read_text(const struct host *host, struct task_id task, const char *name, int *fd,
                      char text[MOST_TEXT_BYTES])
{
    ssize_t length = *fd < 0 ? -1 : pread(*fd, text, MOST_TEXT_BYTES - 1, 0);
    if (length < 0) {
        descriptor_release(fd);
        *fd = host_open(host, O_RDONLY, "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", task.pid, task.tid, name);
        length = *fd < 0 ? -1 : pread(*fd, text, MOST_TEXT_BYTES - 1, 0);
    }
    text[MAX(length, 0)] = 0;
    return length >= 0;
}

bool thread_files_totals(struct thread_files *files, struct task_id task, struct schedule_totals *totals)
{
    char text[MOST_TEXT_BYTES], *at = text;
    if (!read_text(files->host, task, "schedstat", &thread_files_slot(files, task.tid)->totals_fd, text))
        return false;
    totals->cpu_ns = strtoull(at, &at, 10);
    totals->delay_ns = strtoull(at, &at, 10);
    totals->turns = strtoull(at, &at, 10);
    return true;
}

enum thread_finding blocked_call_parse(const char *text, struct blocked_call *call)
{
    if (text_starts_with(text, "running"))
        return FOUND_RUNNABLE;
    char *at;
    const long number = strtol(text, &at, 10);
    uint64_t words[CALL_ARGUMENT_COUNT + 2] = {0};
    for (size_t i = number < 0 ? CALL_ARGUMENT_COUNT : 0; i < COUNT_OF(words); i++) {
        if (!text_starts_with(at, " 0x"))
            return FOUND_FORBIDDEN;
        words[i] = strtoull(at, &at, 16);
    }
    *call = (struct blocked_call){.number = MAX(number, NO_CALL),
                                  .sp = words[CALL_ARGUMENT_COUNT],
                                  .pc = words[CALL_ARGUMENT_COUNT + 1]};
    memcpy(call->arguments, words, sizeof call->arguments);
    return FOUND_BLOCKED;
}

enum thread_finding thread_files_call(struct thread_files *files, struct task_id task,
                                      struct blocked_call *call)
{
    char text[MOST_TEXT_BYTES];
    if (read_text(files->host, task, "syscall", &thread_files_slot(files, task.tid)->call_fd, text))
        return blocked_call_parse(text, call);
    /* The kernel answers EAGAIN for a thread that was being scheduled just then. */
    return errno == EAGAIN ? FOUND_RUNNABLE : errno == ESRCH ? FOUND_GONE : FOUND_FORBIDDEN;
}

size_t thread_read_memory(uint32_t tid, uint64_t address, void *bytes, size_t size)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is in the other process */
    const struct iovec local = {bytes, size}, remote = {(void *)(uintptr_t)address, size};
    const ssize_t count = process_vm_readv((pid_t)tid, &local, 1, &remote, 1, 0);
    return count > 0 ? (size_t)count : 0;
}
