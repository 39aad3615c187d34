#include "recorder/ptrace/tracees.h"

#include "base/quantity.h"
#include "base/text.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

struct tracee *tracees_find(const struct tracees *tracees, pid_t tid)
{
    const uint32_t id = id_map_get(&tracees->by_tid, (uint32_t)tid);
    return id == NO_ID ? NULL : tracees->all.items[id];
}

static struct traced_process *find_process(const struct tracees *tracees, uint32_t pid)
{
    vector_each(tracee, &tracees->all)
        if ((*tracee)->task.pid == pid)
            return (*tracee)->process;
    struct traced_process *process = memory_new(1, sizeof *process);
    process->maps.pid = pid;
    return process;
}

static int open_task_file(struct task_id task, const char *name)
{
    return host_open(&this_host, O_RDONLY, "/proc/%" PRIu32 "/task/%" PRIu32 "/%s", task.pid, task.tid, name);
}

struct tracee *tracees_add(struct tracees *tracees, struct task_id task)
{
    struct tracee *tracee = memory_new(1, sizeof *tracee);
    tracee->task = task;
    tracee->process = find_process(tracees, task.pid);
    tracee->process->thread_count++;
    tracee->times_fd = open_task_file(task, "schedstat");
    tracee->status_fd = open_task_file(task, "stat");
    id_map_put(&tracees->by_tid, task.tid, (uint32_t)tracees->all.count);
    vector_push(&tracees->all, tracee);
    return tracee;
}

void tracees_remove(struct tracees *tracees, struct tracee *tracee)
{
    const uint32_t id = id_map_get(&tracees->by_tid, tracee->task.tid);
    struct tracee *last = tracees->all.items[--tracees->all.count];
    tracees->all.items[id] = last;
    id_map_put(&tracees->by_tid, last->task.tid, id);
    id_map_remove(&tracees->by_tid, tracee->task.tid);

    if (--tracee->process->thread_count == 0) {
        maps_forget(&tracee->process->maps);
        free(tracee->process);
    }
    descriptor_release(&tracee->status_fd);
    descriptor_release(&tracee->times_fd);
    free(tracee);
}

void tracees_free(struct tracees *tracees)
{
    while (tracees->all.count)
        tracees_remove(tracees, *vector_last(&tracees->all));
    vector_free(&tracees->all);
    id_map_free(&tracees->by_tid);
}

static bool read_text(int fd, char *text, size_t size)
{
    const ssize_t length = pread(fd, text, size - 1, 0);
    text[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool tracee_read_status(const struct tracee *tracee, struct procfs_stat *status)
{
    char text[1200];
    return read_text(tracee->status_fd, text, sizeof text) && procfs_parse_stat(text, status);
}

struct thread_times tracee_read_times(const struct tracee *tracee)
{
    char text[80];
    struct thread_times times = {0};
    /* The time on a CPU, the time spent waiting for one, and the turns. */
    const char *last = read_text(tracee->times_fd, text, sizeof text) ? strrchr(text, ' ') : NULL;
    if (last)
        times = (struct thread_times){strtoull(text, NULL, 10), strtoull(last, NULL, 10)};
    /* A kernel without scheduler statistics has only its clock ticks. */
    struct procfs_stat status;
    if (!times.turns && tracee_read_status(tracee, &status))
        times.cpu_ns = status.user_ns + status.system_ns;
    return times;
}
