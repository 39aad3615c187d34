#include "recorder/pipeline/tasks.h"

#include "base/text.h"
#include "recorder/host/procfs.h"

#include <inttypes.h>
#include <stdio.h>

#define SWEEPS_AFTER_EXIT 2
/* Now and then every thread is looked for, in case its exit was never heard of. */
#define SWEEPS_BETWEEN_CHECKS 30
/* The kernel never reports an unmapping, so stale mappings pile up in a process that keeps making new ones.
 * Its maps are read again once they have doubled and grown by this many. */
#define MAPPINGS_BEFORE_RESCAN 512

static void set_name(char to[TASK_NAME_BYTES], const char *name)
{
    snprintf(to, TASK_NAME_BYTES, "%s", name);
}

static struct process *known_process(const struct tasks *tasks, uint32_t pid)
{
    const uint32_t id = id_map_get(&tasks->by_pid, pid);
    return id == NO_ID ? NULL : tasks->processes.items[id];
}

static struct thread *known_thread(const struct tasks *tasks, struct task_id task)
{
    const uint32_t id = id_map_get(&tasks->by_tid, task.tid);
    return id == NO_ID || tasks->threads.items[id]->process->pid != task.pid ? NULL
                                                                             : tasks->threads.items[id];
}

const struct process *tasks_peek(const struct tasks *tasks, uint32_t pid)
{
    const struct process *process = known_process(tasks, pid);
    return process && !process->is_stale ? process : NULL;
}

void tasks_note_change(struct tasks *tasks, struct process *process)
{
    process->last_change = ++tasks->change_count;
}

static struct process *add_process(struct tasks *tasks, uint32_t pid)
{
    struct process *process = memory_new(1, sizeof *process);
    *process =
        (struct process){.pid = pid, .own_pid = pid, .name = "[unknown]", .version = 1, .is_stale = true};
    process->lineage.record.pid = pid;
    tasks_note_change(tasks, process);
    id_map_put(&tasks->by_pid, pid, (uint32_t)tasks->processes.count);
    vector_push(&tasks->processes, process);
    return process;
}

static void end_thread(struct thread *thread)
{
    if (!thread->sweeps_ended)
        thread->sweeps_ended = 1;
}

static struct thread *add_thread(struct tasks *tasks, struct process *process, uint32_t tid, const char *name)
{
    const uint32_t earlier = id_map_get(&tasks->by_tid, tid);
    if (earlier != NO_ID)
        end_thread(tasks->threads.items[earlier]);
    struct thread *thread = memory_new(1, sizeof *thread);
    *thread = (struct thread){.record = {.pid = process->pid, .tid = tid}, .process = process};
    set_name(thread->name, name);
    process->thread_count++;
    id_map_put(&tasks->by_tid, tid, (uint32_t)tasks->threads.count);
    vector_push(&tasks->threads, thread);
    return thread;
}

static struct thread *thread_in(struct tasks *tasks, struct process *process, uint32_t tid)
{
    struct thread *thread = known_thread(tasks, (struct task_id){process->pid, tid});
    return thread && thread->process == process ? thread : NULL;
}

static void name_thread(struct thread *thread, const char *name)
{
    if (strcmp(thread->name, name) != 0) {
        set_name(thread->name, name);
        thread->version = 0;
    }
    if (thread->record.tid == thread->record.pid && strcmp(thread->process->name, name) != 0) {
        set_name(thread->process->name, name);
        thread->process->version++;
    }
}

static struct thread *read_thread(struct tasks *tasks, struct process *process, uint32_t tid)
{
    AUTO_FREE char *name =
        host_read_text(tasks->host, "/proc/%" PRIu32 "/task/%" PRIu32 "/comm", process->pid, tid);
    struct thread *thread = thread_in(tasks, process, tid);
    if (!thread)
        thread = add_thread(tasks, process, tid, process->name);
    if (name)
        name_thread(thread, name);
    else if (!host_is_absent(tasks->host))
        end_thread(thread);
    return thread;
}

static void place(const struct tasks *tasks, struct process *process)
{
    process->is_placed = true;
    AUTO_FREE char *cgroup = procfs_cgroup(tasks->host, process->pid);
    if (cgroup && (!process->cgroup || strcmp(cgroup, process->cgroup) != 0)) {
        free(process->cgroup);
        process->cgroup = text_copy(cgroup);
        process->version++;
    }
    if (cgroup && !process->knows_own_pid) {
        process->own_pid = procfs_status_number(tasks->host, process->pid, "NSpid:", process->own_pid);
        process->knows_own_pid = true;
        process->version++;
    }
}

struct jit *tasks_jit(struct tasks *tasks, struct process *process)
{
    if (!process->jit)
        process->jit = jits_add(tasks->jits, process->pid);
    return process->jit;
}

static struct image *add_mapping(struct tasks *tasks, struct process *process, uint32_t tid,
                                 const struct mapping_report *mapping)
{
    struct image *image = images_find(tasks->images, tid, mapping);
    address_space_add(&process->space, (struct mapping){mapping->start, mapping->start + mapping->size,
                                                        mapping->offset, image});
    tasks_note_change(tasks, process);
    /* JIT names are in the process's own /tmp, which can only be opened while the process lives. */
    if (!image && strcmp(mapping->path, "[vsyscall]") != 0)
        jit_note_mapping(tasks_jit(tasks, process), mapping);
    return image;
}

/* Reads the process's maps through one of its threads. False if that thread shows none, which is so for a
 * main thread that has exited before the others. */
static bool read_maps(struct tasks *tasks, struct process *process, uint32_t tid)
{
    AUTO_FREE char *maps = host_read_text(tasks->host, "/proc/%" PRIu32 "/maps", tid);
    if (!maps || !*maps)
        return false;
    AUTO_FREE char *executable = procfs_executable(tasks->host, tid);
    process->space.mappings.count = 0;
    struct mapping_report mapping;
    for (char *rest = maps; mapping_next(&rest, &mapping);) {
        struct image *image = add_mapping(tasks, process, tid, &mapping);
        interpreters_map(tasks->interpreters, process->pid, image, &mapping,
                         executable && strcmp(mapping.path, executable) == 0);
        if (executable && strcmp(mapping.path, executable) == 0 && process->application != image) {
            process->application = image;
            process->version++;
        }
    }
    process->scanned_mappings = process->space.mappings.count;
    process->awaits_executable = false;
    return true;
}

static void scan(struct tasks *tasks, struct process *process)
{
    process->is_stale = false;
    struct procfs_stat status;
    if (!procfs_stat(tasks->host, process->pid, &status))
        return;
    process->is_kernel = status.is_kernel;
    tasks_note_change(tasks, process);
    lineage_learn(&process->lineage, &status);
    CLEANUP(id_vector_free) id_vector tids = {0};
    procfs_list_threads(tasks->host, process->pid, &tids);
    bool has_maps = process->is_kernel;
    vector_each(tid, &tids) {
        has_maps = has_maps || read_maps(tasks, process, *tid);
        read_thread(tasks, process, *tid);
    }
}

static struct process *process_for(struct tasks *tasks, uint32_t pid)
{
    struct process *process = known_process(tasks, pid);
    return process ? process : add_process(tasks, pid);
}

void tasks_scan(struct tasks *tasks, uint32_t pid)
{
    struct process *process = process_for(tasks, pid);
    scan(tasks, process);
    if (!process->knows_own_pid)
        place(tasks, process);
}

struct process *tasks_process(struct tasks *tasks, uint32_t pid)
{
    struct process *process = process_for(tasks, pid);
    if (process->is_stale)
        scan(tasks, process);
    return process;
}

struct thread *tasks_thread(struct tasks *tasks, struct task_id task)
{
    struct thread *thread = known_thread(tasks, task);
    if (!thread || thread->process->is_stale) {
        struct process *process = tasks_process(tasks, task.pid);
        thread = thread_in(tasks, process, task.tid);
        if (!thread)
            thread = read_thread(tasks, process, task.tid);
    }
    struct process *process = thread->process;
    if (!process->is_placed)
        place(tasks, process);
    if (thread->version != process->version) {
        thread->version = process->version;
        thread->record = (struct thread_record){
            .pid = task.pid,
            .tid = task.tid,
            .own_pid = process->own_pid,
            .flags = process->is_kernel ? THREAD_KERNEL : 0,
            .name = thread->name,
            .process_name = process->name,
            .cgroup = process->cgroup,
            .application = process->application ? &process->application->record : NULL};
    }
    thread->record.process = lineage_record(&process->lineage, tasks);
    return thread;
}

static struct process *copy_process(struct tasks *tasks, const struct process *parent, uint32_t pid,
                                    const char *name)
{
    struct process *child = add_process(tasks, pid);
    set_name(child->name, name);
    child->own_pid = parent->own_pid == parent->pid ? pid : 0;
    child->cgroup = text_copy(parent->cgroup);
    child->application = parent->application;
    child->is_kernel = parent->is_kernel;
    child->is_stale = !parent->is_kernel && !parent->space.mappings.count;
    address_space_copy(&child->space, &parent->space);
    interpreters_fork(tasks->interpreters, parent->pid, pid);
    lineage_fork(&child->lineage, &parent->lineage, tasks->now_ns);
    return child;
}

void tasks_fork(struct tasks *tasks, struct task_id parent, struct task_id child)
{
    struct process *process = tasks_process(tasks, parent.pid);
    const struct thread *creator = thread_in(tasks, process, parent.tid);
    const char *name = creator ? creator->name : process->name;
    if (child.pid != parent.pid)
        process = copy_process(tasks, process, child.pid, name);
    add_thread(tasks, process, child.tid, name);
}

void tasks_exec(struct tasks *tasks, uint32_t pid, const char *name)
{
    struct process *process = process_for(tasks, pid);
    if (process->thread_count > 1)
        vector_each(thread, &tasks->threads)
            if ((*thread)->process == process)
                end_thread(*thread);
    struct thread *leader = name ? thread_in(tasks, process, pid) : read_thread(tasks, process, pid);
    if (!leader)
        leader = add_thread(tasks, process, pid, name);
    if (name)
        name_thread(leader, name);
    leader->sweeps_ended = 0;
    interpreters_forget(tasks->interpreters, pid);
    jit_release(process->jit);
    process->jit = NULL;
    process->space.mappings.count = 0;
    process->application = NULL;
    process->is_kernel = process->is_stale = false;
    process->awaits_executable = true;
    tasks_note_change(tasks, process);
    lineage_exec(&process->lineage, tasks);
    process->version++;
    place(tasks, process);
}

void tasks_rename(struct tasks *tasks, struct task_id task, const char *name)
{
    struct process *process = tasks_process(tasks, task.pid);
    struct thread *thread = thread_in(tasks, process, task.tid);
    name_thread(thread ? thread : add_thread(tasks, process, task.tid, name), name);
}

void tasks_map(struct tasks *tasks, uint32_t pid, const struct mapping_report *mapping)
{
    struct process *process = tasks_process(tasks, pid);
    struct image *image = add_mapping(tasks, process, pid, mapping);
    interpreters_map(tasks->interpreters, pid, image, mapping, process->awaits_executable);
    /* A process with no thread would be swept away, with maps that cannot be read again. */
    if (!process->thread_count && host_is_absent(tasks->host))
        add_thread(tasks, process, pid, process->name);
    if (!process->awaits_executable || !image || image->record.kind != IMAGE_FILE)
        return;
    process->application = image;
    process->awaits_executable = false;
    process->version++;
    /* At a setuid exec the kernel reports an exit, although the program runs on. A mapping proves it alive.
     */
    struct thread *leader = thread_in(tasks, process, pid);
    if (leader)
        leader->sweeps_ended = 0;
}

const struct process *tasks_exit(struct tasks *tasks, struct task_id task)
{
    struct thread *thread = known_thread(tasks, task);
    if (thread)
        end_thread(thread);
    if (thread)
        thread->process->lineage.last_exit_ns = tasks->now_ns;
    return thread ? thread->process : NULL;
}

void tasks_describe(struct tasks *tasks, uint32_t pid, const struct process_facts *facts)
{
    if (facts->name)
        tasks_rename(tasks, (struct task_id){pid, pid}, facts->name);
    struct process *process = tasks_process(tasks, pid);
    if (facts->cgroup && (!process->cgroup || strcmp(facts->cgroup, process->cgroup) != 0)) {
        free(process->cgroup);
        process->cgroup = text_copy(facts->cgroup);
        process->version++;
    }
    const struct mapping *mapping =
        facts->executable_address ? address_space_find(&process->space, facts->executable_address) : NULL;
    if (mapping)
        process->application = mapping->image;
    if (mapping || facts->is_kernel) {
        process->is_kernel = facts->is_kernel;
        tasks_note_change(tasks, process);
        process->version++;
    }
}

void tasks_distrust(struct tasks *tasks)
{
    vector_each(process, &tasks->processes)
        (*process)->is_stale = true;
    tasks->sweeps = 0;
}

bool tasks_any_alive(const struct tasks *tasks, bool must_be_runnable)
{
    struct procfs_stat status;
    vector_each(thread, &tasks->threads)
        if (!(*thread)->sweeps_ended &&
            (!must_be_runnable ||
             (procfs_stat(tasks->host, (*thread)->record.tid, &status) && status.state == 'R')))
            return true;
    return false;
}

static bool has_vanished(const struct tasks *tasks, const struct thread *thread)
{
    struct stat status;
    return !host_is_absent(tasks->host) && !host_stat(tasks->host, &status, "/proc/%" PRIu32 "/task/%" PRIu32,
                                                      thread->record.pid, thread->record.tid);
}

static void sweep_threads(struct tasks *tasks)
{
    const bool checks = tasks->sweeps++ % SWEEPS_BETWEEN_CHECKS == 1;
    id_map_clear(&tasks->by_tid);
    uint32_t kept = 0;
    vector_each(each, &tasks->threads) {
        struct thread *thread = *each;
        if (thread->sweeps_ended && thread->sweeps_ended++ >= SWEEPS_AFTER_EXIT) {
            thread->process->thread_count--;
            free(thread);
            continue;
        }
        if (checks && !thread->sweeps_ended && has_vanished(tasks, thread))
            end_thread(thread);
        id_map_put(&tasks->by_tid, thread->record.tid, kept);
        tasks->threads.items[kept++] = thread;
    }
    tasks->threads.count = kept;
}

static void process_free(struct process *process)
{
    jit_release(process->jit);
    address_space_free(&process->space);
    lineage_free(&process->lineage);
    free(process->cgroup);
    free(process);
}

void tasks_sweep(struct tasks *tasks)
{
    sweep_threads(tasks);
    id_map_clear(&tasks->by_pid);
    uint32_t kept = 0;
    vector_each(each, &tasks->processes) {
        struct process *process = *each;
        if (!process->thread_count) {
            process_free(process);
            continue;
        }
        process->is_placed = false;
        process->is_stale |=
            process->space.mappings.count > 2 * process->scanned_mappings + MAPPINGS_BEFORE_RESCAN;
        if (process->application)
            process->application->is_marked = true;
        vector_each(mapping, &process->space.mappings)
            if (mapping->image)
                mapping->image->is_marked = true;
        id_map_put(&tasks->by_pid, process->pid, kept);
        tasks->processes.items[kept++] = process;
    }
    tasks->processes.count = kept;
}

void tasks_free(struct tasks *tasks)
{
    vector_each(thread, &tasks->threads)
        free(*thread);
    vector_each(process, &tasks->processes)
        process_free(*process);
    vector_free(&tasks->threads);
    vector_free(&tasks->processes);
    id_map_free(&tasks->by_pid);
    id_map_free(&tasks->by_tid);
}
